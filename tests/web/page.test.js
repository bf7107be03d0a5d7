// A session from its start to its end, and text from the job.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { lineOf, scratch } = require("../support/scratch");
const { buildExample, mpirun, open, pageTest, slowPageTest, visit } = require("./harness");
const { browserName } = require("./session");

const heat = buildExample("heat");

slowPageTest("eight ranks: breakpoint, step, values and a deadlock", async (t) => {
  const user = await visit(t, mpirun(8, "./heat"), { tunnel: true });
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
  const row = user.find('[data-name="heat"] > .row');
  // Firefox is sent each click by itself, so on a busy machine two make no double click.
  if (browserName === "firefox") {
    await row.hover();
    await row.getByRole("button", { name: "Edit" }).click();
  } else {
    await row.locator(".name").dblclick();
  }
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
  user.tunnel.cut();
  await user.type("Command", "print 1");
  await user.sees(".notices", "may not have run");
  user.tunnel.mend();
  await user.misses(".notices p", "connection is lost");
  await user.field("Command").click();
  await user.keys("viewse");
  await page.keyboard.press("Tab");
  await page.waitForFunction(() => document.activeElement.value === "viewset ");
  await page.keyboard.press("Enter");
  await user.sees("[role=log]", "$middle: $a{2-4}");
  await user.click("Quit");
  await user.sees(".notices", "The session is over.");
  assert.deepEqual(await user.ended, [0, null]);
});

slowPageTest("ranks that pass a tracepoint at different times share its line", async (t) => {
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

pageTest("a job's text stays text, and its input and output have ranks", async (t) => {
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
  await user.click("Restart");
  await user.sees(".group", /^0-1At the start/);
  await user.misses(".notices p", "Deadlock");
});

slowPageTest("the HTML report needs nothing else", async (t) => {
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
  const user = await open(t, pathToFileURL("hung/report.html"));
  await user.sees("h1", "Deadlock (proven)");
  await user.sees("svg .box.blamed", "rank 3");
  const frame = user.page.locator(".frame", { hasText: "refine" });
  assert.equal(await frame.isVisible(), true);
  await user.page.locator("summary", { hasText: "refine();" }).click();
  assert.equal(await frame.isVisible(), false);
});
