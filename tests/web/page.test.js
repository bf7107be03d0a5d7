// Headless Chromium drives real jobs through the page.
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { after, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { fixture, lineOf, root, scratch } = require("../support/scratch");
const { launchBrowser, serve, Visitor } = require("./session");

const heat = path.join(root, "examples", "heat.c");
const options = { timeout: 240_000 };
const slowOptions = { ...options, skip: process.env.RANKLE_TEST_MODE !== "slow" };
const browser = launchBrowser();
after(async () => (await browser).close());
execFileSync("mpicc.openmpi", ["-g", heat, "-o", "heat"]);

async function visit(t, words, env) {
  const session = await serve(t, words, env);
  return Object.assign(await Visitor.open(t, await browser, session.url), session);
}

async function exportCsv(user) {
  const [download] = await Promise.all([
    user.page.waitForEvent("download"),
    user.click("Export CSV"),
  ]);
  return fs.readFileSync(await download.path(), "utf8");
}

test("eight ranks: breakpoint, step, values and a deadlock", options, async (t) => {
  const user = await visit(t, ["--", "mpirun.openmpi", "-n", "8", "./heat"]);
  const { page } = user;
  const line = lineOf(heat, "= relax()");
  await user.sees(".group", /^0-7At the start/);
  await user.sees(".source nav", "exchangerefinerelaxmain");
  await user.sees(".cm-line .keyword", "return");
  await user.clickLine(line);
  await user.sees(".dots .dot:not(.pending)");
  await user.click("Continue");
  await user.sees(".cm-line.hit", "relax();");
  await user.sees(".standing .badge.hit", /^0-7$/);
  await user.seesValue("step", /^0$/);

  await user.type("Watch an expression", "rank * rank");
  await user.seesValue("rank * rank", "[0] 0  [1] 1  [2] 4");
  await user.sees('[data-name="rank * rank"] .spark:not(.even)');
  await user.click("Step");
  await user.sees(".frame", /^relaxheat.c:32/);
  await page.keyboard.press("n");
  await user.sees(".group", "relax at heat.c:33");
  await user.type("Watch an expression", "rod");
  const type = await page
    .locator(".cm-line", { hasText: "double heat" })
    .getByText("double")
    .boundingBox();
  await page.mouse.move(type.x + 1.5 * type.width, type.y + type.height / 2);
  await user.sees(".hover", /^heat 0$/);

  // A drag over the grid, and an assignment to only those ranks.
  const grid = await page.getByLabel("Ranks of a").boundingBox();
  await page.mouse.move(grid.x + 2.5 * 36, grid.y + 10);
  await page.mouse.down();
  await page.mouse.move(grid.x + 4.5 * 36, grid.y + 10, { steps: 3 });
  await page.mouse.up();
  await user.seesValue("rank * rank", /^\[2\] 4 +\[3\] 9 +\[4\] 16$/);
  await page.locator('[data-name="heat"] .name').dblclick();
  await user.type("New value of heat", "rank");
  await user.seesValue("heat", /^\[2\] 2/);
  await user.type("Name this focus", "middle");
  await user.click("$middle");
  await user.click("All");
  await user.seesValue("heat", /^\[0-1,5-7\] 0 +\[2\] 2/);
  await user.click("Finish");
  await user.sees("[role=log]", "Value returned is");

  await user.clickLine(line);
  await user.misses(".dots .dot");
  await user.clickLine(lineOf(heat, "if (rank == 0)"), ["Shift"]);
  await user.type("Trace these values", "step");
  await user.sees(".dots .dot.trace");
  await user.click("Continue");
  await user.sees(".notices", "Deadlock (proven)");
  await user.click("Halt");
  await user.sees(".frame", "MPI_Recv");
  await user.sees(".standing .badge", /^3$/);
  await user.sees('[data-name="edge"] .badge', /^3$/);
  await user.shoot("source");
  await user.click("Show why");
  await user.sees(".verdict h1", /^Deadlock \(proven\).*Rank 3 has not called MPI_Allreduce/);
  await user.sees(".verdict .box.blamed", /rank 3MPI_Recv/);
  await user.sees(".verdict .party code", /^edge=0x\w+\s+rank=3$/);
  await user.sees(".verdict pre", "MPI_Recv from rank 4 (tag 7");
  await user.click("Trace", "tab");
  await user.sees("[role=log] .line", /^0-7Trace 2, hit 2: step = 1$/);
  await user.click("Dark");
  await user.shoot("verdict");

  // A node of the tree sets the focus and the frame.
  await page.locator(".frame", { hasText: `heat.c:${line}` }).click();
  await user.seesValue("step", /^2$/);
  assert.equal(await page.getByLabel("Focus", { exact: true }).inputValue(), "0-2,4-7");
  await user.click("Output", "tab");
  await user.sees("[role=log] .line", /^0step 1: heat/);
  await user.type("Focus", "3");
  await user.misses("[role=log] .line", "step 1: heat");
  await user.click("All");
  await user.click("Threads", "tab");
  await user.sees(".threads [aria-current=true]", "refine at heat.c:27");

  await user.click("Array", "tab");
  await user.type("Array", "rod[0..11]");
  await user.sees(".statistics", "count96");
  await user.sees(".u-legend", /ranks 0-2,4-7.*rank 3/);
  await user.shoot("plot");
  await user.click("Heat map", "tab");
  await page.getByLabel("Heat map").hover({ position: { x: 1, y: 1 } });
  await user.sees(".heat", /rank 0, index 0: \d/);
  await user.click("Breakpoints", "tab");
  await user.sees(".breakpoint", /2 trace heat.c:\d+ step0-7 hit 2 times/);
  await user.shoot("heat-map");

  await page.reload();
  await user.sees("html.dark .heat");
  await user.sees('[data-name="rank * rank"]');
  await user.click("Prompt", "tab");
  await user.sees("[role=log]", "At the start");
  await page.context().setOffline(true);
  await user.type("Command", "print 1");
  await user.sees(".notices", "may not have run");
  await page.context().setOffline(false);
  await user.misses(".notices p", "connection is lost");
  await page.getByLabel("Command").fill("viewse");
  await page.keyboard.press("Tab");
  await page.waitForFunction(() => document.activeElement.value === "viewset ");
  await page.keyboard.press("Enter");
  await user.sees("[role=log]", "$middle: $a{2-4}");
  page.on("dialog", (dialog) => dialog.accept());
  await user.click("Quit");
  await user.sees(".notices", "The session is over.");
  assert.deepEqual(await user.ended, [0, null]);
});

test("NumPy's arrays", options, async (t) => {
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

test("PyTorch's tensors", slowOptions, async (t) => {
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

test("members, arrays, and two runs", options, async (t) => {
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
  assert.equal(await exportCsv(user), "table,0,1,2\n[0],1,2,3\n[1],4,5,6\n");
  await user.type("Array", "+big");
  await user.sees(".table", "1152921504606846976");
  assert.equal(await exportCsv(user), "'+big,value\n0,1152921504606846976\n");
  await user.type("Array", "narrow");
  await user.sees(".table td", /^0.1$/);
  await user.type("Array", "bodies");
  await user.page.getByLabel("Field").selectOption(".spin #3");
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
});

test("Fortran's bounds and order", options, async (t) => {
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

test("ranks that pass a tracepoint at different times share its line", options, async (t) => {
  const user = await visit(t, ["--", "mpirun.openmpi", "-n", "2", "./heat"]);
  await user.sees(".group", /^0-1At the start/);
  await user.type("Command", `trace heat.c:${lineOf(heat, "MPI_Init(")} argc`);
  await user.sees(".dots .dot.trace");
  await user.click("Trace", "tab");
  await user.type("Focus", "1");
  await user.click("Next");
  await user.sees("[role=log] .line", /^1Trace 1, hit 1: argc = 1$/);
  await user.type("Focus", "0");
  await user.click("Next");
  await user.sees("[role=log] .line", /^0-1Trace 1, hit 1: argc = 1$/);
});

test("a job's text stays text, and its input and output have ranks", options, async (t) => {
  const markup = "<img src=x onerror=alert(1)>";
  const file = path.join(scratch, "<b>caf\u00e9 1.c");
  fs.writeFileSync(
    file,
    [
      "#include <mpi.h>",
      "#include <stdio.h>",
      "int main(void) {",
      "  char line[99] = {0};",
      "  int rank;",
      "  MPI_Init(0, 0);",
      "  MPI_Comm_rank(MPI_COMM_WORLD, &rank);",
      "  if (rank == 0) fgets(line, 99, stdin);",
      '  printf("\\033[2J%d %s\\n", rank, line); fflush(stdout);',
      `  MPI_Recv(line, 1, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // ${markup}`,
      "}",
      "// The end.",
      "",
    ].join("\r\n"),
  );
  execFileSync("gcc", [
    "-g",
    file,
    "-o",
    "echo",
    ...execFileSync("pkg-config", ["--cflags", "--libs", "mpich"]).toString().trim().split(/ +/),
  ]);
  const user = await visit(t, ["--", "mpirun.mpich", "-n", "2", "./echo"]);
  await user.clickLine(12);
  await user.sees(".editor .below", "Nothing can stop at");
  await user.click("Output", "tab");
  await user.type("A line of input", markup);
  await user.click("Continue");
  await user.sees("[role=log] .line", `0\\x1b[2J0 ${markup}`);
  await user.sees("[role=log] .line", /^1\\x1b\[2J1$/);
  await user.click("Show why");
  await user.sees(".verdict code", markup);
  await user.click("Halt");
  await user.seesValue("line", "<img src=x");
  await user.sees(".frame", "<b>caf\u00e9 1.c:10");
  assert.equal(await user.page.locator("main img, main b").count(), 0);
  await user.click("Breakpoints", "tab");
  await user.type("Break at FUNCTION or FILE:LINE", "absent.c:3");
  await user.sees(".breakpoint .below", "is pending");
  await user.type("Stop when this changes", "rank");
  await user.sees(".breakpoint", "watch rank");
  user.page.on("dialog", (dialog) => dialog.accept());
  await user.click("Restart");
  await user.sees(".group", /^0-1At the start/);
  await user.misses(".notices p", "Deadlock");
});

test("attaching, and cores", options, async (t) => {
  const job = spawn("mpirun.openmpi", ["-n", "5", "./heat"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => job.kill());
  await once(job.stdout, "data");
  const user = await visit(t, [String(job.pid)]);
  await user.sees(".frame", /^main/);
  await user.click("Continue");
  await user.sees(".group", /^0-4Running/);
  user.rankle.kill("SIGINT");
  await user.ended;
  const stacks = execFileSync(process.env.RANKLE, ["stacks", "--format", "json", String(job.pid)]);
  assert.deepEqual([JSON.parse(stacks).size, JSON.parse(stacks).unreached], [5, []]);

  fs.writeFileSync(
    "crash.c",
    "int main(void)\n{\n    int kept = 7, *null = 0;\n    return *null + kept;\n}\n",
  );
  execFileSync("gcc", ["-g", "crash.c", "-o", "crash"]);
  spawnSync(process.env.RANKLE, ["run", "--cores", "1", "--dir", "cores", "--", "./crash"]);
  fs.utimesSync("crash", 1e9, 1e9);
  const coroner = await visit(t, ["cores"]);
  await coroner.sees(".below", "This file may have changed");
  await coroner.sees(".cm-line.tint", "return *null");
  await coroner.seesValue("kept", "7");
  await coroner.click("Continue");
  await coroner.sees(".notices", /core/);
});

test("Python's frames", options, async (t) => {
  fs.writeFileSync(
    "train.py",
    "def train(rate):\n    loss = [rate, 2]\n    return loss\n\n\ntrain(0.5)\n" +
      "\n\ndef tune(options):\n    return options['momentum']\n\n\ntune({'rate': 1})\n",
  );
  const user = await visit(t, ["--", "/usr/bin/python3", "train.py"]);
  await user.sees(".source nav", "train");
  await user.clickLine(3);
  await user.click("Continue");
  await user.seesValue("loss", "[0.5, 2]");
  await user.sees(".frame", "pytraintrain.py:3");
  await user.page.locator(".frame", { hasText: "train.py:6" }).click();
  await user.sees(".cm-line.tint", "train(0.5)");
  await user.click("Continue");
  await user.sees("body", "Uncaught exception");
  await user.sees("body", "KeyError: 'momentum'");
  await user.sees(".frame", "pytunetrain.py:10");
  await user.seesValue("options", "{'rate': 1}");
});

test("the frames of a chained exception", options, async (t) => {
  const user = await visit(t, ["--", "/usr/bin/python3", fixture("python_fails.py"), "chained"]);
  await user.sees(".frame", "python_fails.py:1");
  await user.click("Continue");
  await user.seesValue("name", "'depth'");
  await user.page.locator(".frame", { hasText: "python_fails.py:23" }).click();
  await user.seesValue("key", "'depth'");
});

test("kernels, under a stand-in for ROCgdb", options, async (t) => {
  const source = fixture("waves.c");
  fs.mkdirSync("bin");
  fs.symlinkSync(path.join(root, "tests", "gpu", "standin_rocgdb.py"), "bin/rocgdb");
  execFileSync("cc", ["-g", "-pthread", source, "-o", "waves"]);
  const user = await visit(
    t,
    [
      "-ex",
      `break ${lineOf(source, "at: kernel")} if block == 1`,
      "-ex",
      "continue",
      "--",
      "mpirun.openmpi",
      "-n",
      "2",
      "./waves",
    ],
    { PATH: `${scratch}/bin:${process.env.PATH}` },
  );
  await user.sees(".frame", /^GPUsmooth/);
  await user.click("GPU", "tab");
  await user.sees(".gpu", "GPU 0  Stand-in");
  await user.sees(".gpu .line", "0-1smooth <<<2, 3>>>2 of 2 blocks running");
  await user.shoot("gpu");
  await user.type("Block", "0");
  await user.seesValue("block", /^0$/);
  await user.type("Thread", "2");
  await user.sees(".gpu", "On the GPU in block 0, thread 2");
  await user.page.locator(".gpu button", { hasText: "from block 1" }).click();
  await user.seesValue("block", /^1$/);
});

test("a kernel's fault, under a stand-in for cuda-gdb", options, async (t) => {
  const source = fixture("waves.c");
  fs.symlinkSync(path.join(root, "tests", "gpu", "standin_cuda_gdb.py"), "cuda-gdb");
  execFileSync("cc", ["-g", "-pthread", source, "-o", "wild"]);
  const debug = ["--debugger", `${scratch}/cuda-gdb`, "-ex", "continue"];
  const user = await visit(t, [...debug, "--", "./wild", "wild"]);
  await user.sees(".cm-line.tint", "at: scale");
  await user.sees(".frame", /^GPUscale/);
  await user.click("GPU", "tab");
  await user.sees(".gpu", `The warp ran on to smooth at waves.c:${lineOf(source, "at: store")}`);
  await user.shoot("gpu-fault");
});

test("the HTML report needs nothing else", options, async (t) => {
  spawnSync(process.env.RANKLE, [
    "run",
    "--dir",
    "hung",
    "--",
    "mpirun.openmpi",
    "-n",
    "5",
    "./heat",
  ]);
  const user = await Visitor.open(t, await browser, pathToFileURL("hung/report.html"));
  await user.sees("h1", "Deadlock (proven)");
  await user.sees("svg .box.blamed", "rank 3");
  const frame = user.page.locator(".frame", { hasText: "refine" });
  assert.equal(await frame.isVisible(), true);
  await user.page.locator("summary", { hasText: "refine();" }).click();
  assert.equal(await frame.isVisible(), false);
});

test("no page has failed, or fetched anything", () => assert.deepEqual(Visitor.troubles, []));
