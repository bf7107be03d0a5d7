// Arrays and comparisons, in C++, Fortran and Python.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const path = require("node:path");
const { fixture, lineOf, root } = require("../support/scratch");
const { slowPageTest, visit } = require("./harness");

slowPageTest("NumPy's arrays", async (t) => {
  const script = fixture("long_values.py");
  const user = await visit(t, [
    ...["-ex", `break long_values.py:${lineOf(script, "at: step")}`, "-ex", "continue"],
    ...["--", "mpirun.openmpi", "-n", "2", "/usr/bin/python3", script],
  ]);
  await user.seesValue("w", "first at [2500]: nan against 0");
  await user.click("Array", "tab");
  await user.type("Array", "turned[:2, :3]");
  await user.click("Table", "tab");
  await user.sees(".table", "012[0]99199299[1]98198298");
  await user.type("Array", "w");
  await user.sees(".statistics", "NaN1");
  await user.type("Array", "state");
  await user.sees(".empty.error", "holds no numbers");
});

slowPageTest("PyTorch's tensors", async (t) => {
  const script = fixture("tensor_values.py");
  const python = path.join(root, "build-tools", "torch", "bin", "python");
  const user = await visit(t, [
    ...["-ex", `break tensor_values.py:${lineOf(script, "at: ready")}`, "-ex", "continue"],
    ...["--", "mpirun.openmpi", "-n", "2", python, script],
  ]);
  await user.seesValue("w", "first at [2500]: nan against 0");
  await user.click("Array", "tab");
  await user.type("Array", "turned");
  await user.sees("canvas");
  await user.shoot("tensor");
  await user.type("Array", "turned[:2, :3]");
  await user.click("Table", "tab");
  await user.sees(".table", "012[0]0100200[1]1101201");
  await user.type("Array", "negated");
  await user.sees(".table", "01[0]-24[1]-24[2]-24");
  await user.type("Array", "brain");
  await user.sees(".table", "01.51.51-2-22NaNNaN");
  await user.type("Array", "w");
  await user.sees(".statistics", "NaN1");
  await user.type("Array", "meta");
  await user.sees(".empty.error", "the tensor has no data");
});

slowPageTest("members, arrays, and two runs", async (t) => {
  const source = fixture("compared.cpp");
  execFileSync("g++", ["-g", source, "-o", "compared"]);
  const user = await visit(t, [
    "-ex",
    "launch ./compared",
    "-ex",
    `break ${lineOf(source, "at: values")}`,
    "-ex",
    "continue",
  ]);
  await user.sees(".group", "Breakpoint 1");
  await user.click("Open bodies");
  await user.click("Open [1]");
  await user.seesValue("name", '"sun');
  await user.click("Array", "tab");
  await user.type("Array", "table");
  await user.click("Table", "tab");
  await user.sees(".table", "012[0]123[1]456");
  await user.sees(".statistics", "min1max6mean3.5deviation1.70783NaN0");
  assert.equal(await user.exportCsv(), "table,0,1,2\n[0],1,2,3\n[1],4,5,6\n");
  await user.type("Array", "+big");
  await user.sees(".table", "1152921504606846976");
  assert.equal(await user.exportCsv(), "'+big,value\n0,1152921504606846976\n");
  await user.type("Array", "narrow");
  await user.sees(".table td", /^0.1$/);
  await user.type("Array", "bodies");
  await user.choose("Field", ".spin #3");
  await user.sees(".table", "rank 00616");
  await user.type("Array", "empty");
  await user.sees(".empty", "It is empty.");
  await user.type("Array", "word");
  await user.sees(".empty.error", "holds no numbers");

  await user.click("Compare", "tab");
  await user.type("Launch line of the other run", "./compared other");
  await user.sees(".sides", "At the start");
  await user.type("Command", "continue $b::");
  await user.sees('.sides .differs[data-name="point"]', "{x = 1, y = 2}{x = 1, y = 3}");
  await user.sees('.sides tr:not(.differs)[data-name="real"]');
  await user.sees('.sides tr:not(.differs)[data-name="pointer"]');
  await user.sees('.sides .incomplete[data-name="grid"]', "not compared in full");
  await user.type("Compare every element of", "grid");
  await user.sees(".elements", "grid.index is not compared");
  await user.type("Compare every element of", "table");
  await user.sees(".elements", "Different: ");
  await user.sees(".table .differs");
  assert.deepEqual(await user.page.locator(".table .differs").allTextContents(), [
    "5",
    "6",
    "6",
    "8",
  ]);
  await user.shoot("compare");
  await user.type("Compare every element of", "table[1..1][2..2]");
  await user.sees(".elements", "element [1][2] of table[1..1][2..2] is 6");
});

slowPageTest("Fortran's bounds and order", async (t) => {
  const source = fixture("compared.f90");
  execFileSync("gfortran", ["-g", source, "-o", "fortran"]);
  const user = await visit(t, [
    "-ex",
    `break ${lineOf(source, "at: values")}`,
    "-ex",
    "continue",
    "--",
    "./fortran",
  ]);
  await user.sees(".group", "Breakpoint 1");
  await user.sees(".source nav", /^comparedscale$/);
  await user.click("Array", "tab");
  await user.type("Array", "stored");
  await user.click("Table", "tab");
  for (const [name, cells] of [
    ["table", "(:,1)(:,2)(:,3)11232456"],
    ["vector", "-10.501.512.5"],
    ["strided", "10.521.532.5"],
  ]) {
    await user.type("Array", name);
    await user.sees(".table", cells);
  }
});
