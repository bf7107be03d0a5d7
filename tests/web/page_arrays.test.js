// The array view must not mislead.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { fixture, lineOf } = require("../support/scratch");
const { pageTest, slowPageTest, visit, buildExample, mpirun } = require("./harness");

const stopAt = (...places) => [
  ...places.flatMap((at) => ["-ex", `break ${at}`]),
  "-ex",
  "continue",
];

const readTable = (user) =>
  user.page
    .locator(".table tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

// Types `expression`, and waits for a table of `rows`, whose cells are parted by "|".
async function seesTable(user, expression, ...rows) {
  await user.type("Array", expression);
  await user.seesThat(
    user.find(".view"),
    (view, wanted) =>
      [...view.querySelectorAll(".table tr")]
        .map((row) => [...row.cells].map((cell) => cell.textContent).join("|"))
        .join("\n") === wanted,
    rows.join("\n"),
  );
}

// Returns the texts that do not fit their cells, and the number of columns that are wholly in view.
function inspectTable(frame) {
  const edge = frame.getBoundingClientRect().left + frame.clientWidth;
  const cells = [...frame.querySelectorAll("td, th")];
  const heads = [...frame.querySelector("tr").cells].slice(1);
  return {
    cut: cells
      .filter((cell) => cell.scrollWidth > cell.clientWidth)
      .map((cell) => cell.textContent),
    columns: heads.filter((head) => head.getBoundingClientRect().right <= edge + 1).length,
  };
}

// Counts the pixels that have the colour of what is not finite.
function countRed(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let at = 0; at < data.length; at += 4)
    count += data[at] > 180 && data[at + 1] < 70 && data[at + 2] < 70 && data[at + 3] > 200;
  return count;
}

async function drawn(t, size) {
  const source = fixture("drawn.c");
  execFileSync("cc", ["-g", source, "-o", "drawn"]);
  const places = ["at: values", "at: apart"].map((mark) => lineOf(source, mark));
  const user = await visit(t, [...stopAt(...places), ...mpirun(size, "./drawn")]);
  await user.sees(".group", "Breakpoint 1");
  await user.click("Array", "tab");
  return user;
}

slowPageTest("four ranks fit, and no number loses its exponent", async (t) => {
  const source = buildExample("diffuse");
  const user = await visit(t, [
    ...stopAt(`${lineOf(source, "heat[i] +=")} if i == 1`),
    ...mpirun(4, "./diffuse"),
  ]);
  await user.sees(".group", /^0-3Breakpoint 1/);
  await user.type("Command", "set var heat[4] = -3.1750744535303204e-17 * (1 + $rank)");
  await user.click("Array", "tab");
  await user.type("Array", "heat");
  await user.click("Table", "tab");
  await user.sees(".table td[title='-3.1750744535303204e-17']", /^-3\.175074\d+…e-17$/);
  assert.deepEqual(await user.find(".table").evaluate(inspectTable), { cut: [], columns: 4 });
  await user.shoot("table");
  await user.click("All digits", "checkbox");
  await user.sees(".table td", /^-3\.1750744535303204e-17$/);
  assert.deepEqual((await user.find(".table").evaluate(inspectTable)).cut, []);

  await user.type("Array", "heat[3..5]");
  await user.sees(".statistics", "count12");
  assert.deepEqual(
    (await readTable(user)).map(([label]) => label),
    ["", "3", "4", "5"],
  );
  assert.match(
    await user.exportCsv(),
    /^heat\[3\.\.5\],rank 0,rank 1,rank 2,rank 3\n3,100,0,0,0\n4,/,
  );

  // Rank 0 runs on, until it waits for rank 1.
  await user.type("Command", "delete");
  await user.type("Command", "continue $a{0}::");
  await user.sees(".view .limits", "Without rank 0: running.");
  await user.sees(".variables .limits", "Without rank 0: running.");
  await user.sees(".statistics", /^ofranks 1-3.*count9/);
  assert.match(
    await user.exportCsv(),
    /^heat\[3\.\.5\] \(partial\. Without rank 0: running\.\),rank 1,/,
  );
});

pageTest("ranks that lack an array, slices, and parts", async (t) => {
  const user = await drawn(t, 3);
  await user.sees(".group", "Breakpoint 2");
  await user.click("Source", "tab");
  const row = user.find('[data-name="own"] > .row');
  await row.hover();
  await row.getByRole("button", { name: "Draw" }).click();
  await user.sees(".limits", 'Without rank 2: No symbol "own" in current context.');
  await user.sees(".statistics", /^ofranks 0-1.*count8min0max31/);
  await user.click("Table", "tab");
  await seesTable(user, "mixed", "|rank 0|rank 1", "0|0|0", "1|1|1");
  await user.sees(".limits", "Without rank 2: of another type, int.");
  await seesTable(user, "own[2]@2", "|rank 0|rank 1", "2|20|21", "3|30|31");
  await seesTable(
    user,
    "own[rank..rank+1]",
    "offset|rank 0 from 0|rank 1 from 1",
    "+0|0|11",
    "+1|10|21",
  );
  await seesTable(user, "grid[1..2]", "|0|1|2|3", "[1]|10|11|12|13", "[2]|20|21|22|23");
  await user.sees(".limits", "Without ranks 1-2: the array has rows of its own");
  await user.type("Focus", "0");
  await seesTable(user, "grid[1..2][2..3]", "|2|3", "[1]|12|13", "[2]|22|23");
  await user.misses(".limits");
  await seesTable(user, "grid[2][1..2]", "|rank 0", "1|21", "2|22");
  await seesTable(user, "cells[1..2].mass", "|rank 0", "1|1.5", "2|2.5");
  // A watch has the same elements, under the same subscripts.
  await seesTable(user, "grid[1..2][0]", "|rank 0", "1|10", "2|20");
  await user.type("Watch an expression", "grid[1..2][0]");
  await user.seesValue("grid[1..2][0]", "{10, 20}");
  await user.type("Watch an expression", "grid[1..2][2..3]");
  await user.click("Open grid[1..2][2..3]");
  await user.click("Open [2]");
  await user.seesValue("[3]", /^23$/);
  await user.type("Watch an expression", "grid[0..1]");
  await user.click("Open grid[0..1]");
  await user.seesValue("[0]", "{0, 1, 2, 3}");
  await user.type("Array", "own[0..count()]");
  await user.sees(".empty.error", "must not change the program");
  await user.type("Array", "calls++");
  await user.sees(".empty.error", "this would assign");
  await seesTable(user, "calls", "rank|value", "0|0");
  await user.type("Array", "lengthy");
  await user.sees(".limits", "Only the first 1,048,576 of 1,500,000 numbers");
  await user.click("Heat map", "tab");
  await user.sees(".heat", "each pixel shows the greatest");
  await user.seesThat(user.field("Heat map"), countRed);
});

slowPageTest("plots and statistics of awkward numbers", async (t) => {
  const user = await drawn(t, 1);
  for (const [name, figures, ticks] of [
    ["near", "min1max1.0000005mean1.0000002deviation2.16025e-7", /^1, 1.0000001, .*1.0000004/],
    ["level", "min100max100.00002mean100.00001deviation", /^100, 100.000005, .*100.00002$/],
    ["last_bit", "max1.0000000000000002mean1deviation1.11022e-16", /^1, 1.0000000000000002$/],
    ["faint", "min1e-45", /^0, /],
    ["same", "min0.1max0.1mean0.1deviation0NaN", /^0.1$/],
    ["vast", "mean5.66667e+307deviation1.60278e+308", /^-1(.5)?e\+308, .*0, .*e\+308$/],
    ["slight", "min5e-324max1.5e-323mean1e-323", /^5e-324, .*1.5e-323$/],
    ["large", "min1152921504606846977max1152921504606846979", /^\d+977, \d+978, \d+979$/],
  ]) {
    await user.type("Array", name);
    await user.sees(".statistics", figures);
    await user.seesThat(
      user.find(".plot"),
      (plot, wanted) => new RegExp(wanted).test(plot.getAttribute("aria-label")?.split("at ")[1]),
      ticks.source,
    );
    assert.equal(await user.find(".plot canvas").evaluate(countRed), 0);
    await user.shoot(`plot-${name}`);
  }
  await user.type("Array", "odd");
  await user.sees(
    ".gaps",
    "NaN at index 1 of rank 0; NaN at index 3 to 4 of rank 0; Infinity at index 5",
  );
  await user.seesThat(user.find(".plot canvas"), countRed);
  await user.shoot("plot-odd");
  await user.find(".u-over").hover({ position: { x: 3, y: 40 } });
  await user.sees(".readout", "index 0rank 0: 1");
  await user.type("Array", "none");
  await user.sees(".gaps", "NaN at index 0 to 1");
  await user.seesThat(user.find(".plot canvas"), countRed);
});

slowPageTest("a file of an array's first part says so", async (t) => {
  const user = await drawn(t, 1);
  await user.type("Array", "lengthy");
  await user.sees(".limits", "Only the first");
  assert.match(
    await user.exportCsv(),
    /^"lengthy \(partial\. Only the first 1,048,576 of 1,500,000/,
  );
});

slowPageTest("Fortran's sections have the array's subscripts", async (t) => {
  const source = fixture("drawn.f90");
  execFileSync("gfortran", ["-g", source, "-o", "drawn-f90"]);
  const user = await visit(t, [...stopAt(lineOf(source, "at: values")), "--", "./drawn-f90"]);
  await user.sees(".group", "Breakpoint 1");
  await user.click("Array", "tab");
  await user.type("Array", "line");
  await user.click("Table", "tab");
  await seesTable(user, "line(first:first+1)", "|rank 0", "3|30", "4|40");
  await seesTable(user, "line(:-1)", "|rank 0", "-2|-20", "-1|-10");
  await seesTable(user, "line(1::3)", "|rank 0", "1|10", "4|40", "7|70");
  await seesTable(user, "line(first::3)", "|rank 0", "3|30", "6|60");
  await seesTable(user, "grid(1,6:)", "|rank 0", "6|61", "7|71");
  await seesTable(user, "grid(1:2,5::2)", "|(:,5)|(:,7)", "1|51|71", "2|52|72");
  await seesTable(user, "cells(2:3)%mass", "|rank 0", "2|2.5", "3|3.5");

  await user.type("Command", "set var $a::line(4) = 0");
  await user.type("Command", "set var grid(2, 7) = 0");
  await user.click("Compare", "tab");
  await user.type("Launch line of the other run", "./drawn-f90");
  await user.sees(".sides", "At the start");
  await user.type("Command", "continue $b::");
  for (const [section, element] of [
    ["line", "(4)"],
    ["line(3:5)", "(4)"],
    ["line(1::3)", "(4)"],
    ["grid(1:2,5::2)", "(2,7)"],
  ]) {
    await user.type("Compare every element of", section);
    await user.sees(".elements", `element ${element} of ${section} is 0`);
  }
});

slowPageTest("Python's slices have the array's subscripts", async (t) => {
  fs.writeFileSync(
    "sliced.py",
    "import numpy\nline = numpy.arange(8) * 10\ngrid = numpy.arange(12).reshape(3, 4)\n" +
      "items, first = [0, 10, 20, 30], numpy.int64(2)\nprint(line)\n",
  );
  const user = await visit(t, [...stopAt("sliced.py:5"), "--", "/usr/bin/python3", "sliced.py"]);
  await user.sees(".group", "Breakpoint 1");
  await user.click("Array", "tab");
  await user.type("Array", "line");
  await user.click("Table", "tab");
  await seesTable(user, "line[first:6:2]", "|rank 0", "2|20", "4|40");
  await seesTable(user, "items[-2:]", "|rank 0", "2|20", "3|30");
  await seesTable(user, "line[::-4]", "|rank 0", "7|70", "3|30");
  await seesTable(user, "grid[1:, -2:]", "|2|3", "[1]|6|7", "[2]|10|11");
  await seesTable(user, "grid[first, 1:3]", "|rank 0", "1|9", "2|10");
  await seesTable(user, "grid[..., 3:]", "|3", "[0]|3", "[1]|7", "[2]|11");
  await user.type("Array", "[items.pop()]");
  await user.sees(".empty.error", "this would call pop()");
  await user.type("Watch an expression", "items[1:3]");
  await user.click("Open items[1:3]");
  await user.seesValue("[2]", /^20$/);
});
