// Typing never moves the program, and the keys that do are never lost.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { lineOf } = require("../support/scratch");
const { mpirun, pageTest, slowPageTest, visit } = require("./harness");

// A step over hold() lasts until the test makes the file.
fs.writeFileSync(
  "held.c",
  `#include <unistd.h>
static void hold(const char *file)
{
    while (access(file, F_OK) != 0) usleep(10000);
}
int main(void)
{
    hold("first");
    double flow = 1;
    flow = 2;
    hold("second");
    flow = 3;
    hold("third");
    flow = *(volatile double *)0;
    return flow;
}
`,
);
execFileSync("gcc", ["-g", "held.c", "-o", "held"]);

const at = (code) => `held.c:${lineOf("held.c", code)}`;
const release = (file) => fs.writeFileSync(file, "");

// The page's clock stands still meanwhile, so that a busy machine does not make a slow typist. After
// that it leaps, so that a letter which waits to act has done so.
async function typeWord(user, text) {
  const { clock } = user.page;
  await clock.pauseAt((await user.page.evaluate(() => Date.now())) + 5000);
  await user.keys(text);
  await clock.runFor(1000);
  await clock.resume();
}

async function visitWithClock(t) {
  const user = await visit(t, ["--", "./held"]);
  await user.page.clock.install();
  await user.sees(".cm-line.tint", 'hold("first")');
  return user;
}

pageTest("typing moves nothing, and keys wait for a step", async (t) => {
  const user = await visitWithClock(t);
  await typeWord(user, "s");
  await user.sees("[role=status]", "Press Escape, then s again");
  await user.clickLine(lineOf("held.c", "return flow"), ["Shift"]);
  await user.keys("isnan(flow)");
  await user.seesInField("Break if", "isnan(flow)");
  await user.press("Enter");
  await user.misses(".line-form");
  // The field has closed under the user's hands.
  await user.keys("n");
  await user.sees("[role=status]", "Press Escape, then n again");
  await user.keys("x");
  await user.sees("[role=status]", "No field has the keyboard");
  for (const text of ["sum", "count + 1\n", "c\n", "fn x"]) {
    await user.press("Escape");
    await typeWord(user, text);
  }
  // A slow typist's first letter comes alone.
  await user.clickOn(".cm-line", "double flow");
  await typeWord(user, "f");
  await user.click("Prompt", "tab");
  await typeWord(user, "c");
  assert.match((await user.commands()).join("; "), /^break \S+ if isnan\(flow\)$/);

  await user.press("Escape");
  await user.keys("nnn");
  await user.sees("[role=status]", "Then next, next;");
  release("first");
  await user.sees(".group", at('hold("second")'));

  // A click leaves the button without the keyboard, and a second one waits as a key does.
  await user.click("Next");
  await user.sees(".group", "Running");
  await user.press("Space");
  await user.click("Next");
  await user.sees("[role=status]", "Then next;");
  await user.press("Escape");
  release("second");
  await user.sees(".group", at("flow = 3"));
  assert.deepEqual((await user.commands()).slice(1), ["next", "next", "next", "next"]);
});

slowPageTest("a halt or a fault drops the keys that wait, and says so", async (t) => {
  for (const file of ["first", "second"]) release(file);
  const user = await visit(t, ["-ex", `advance ${at('hold("third")')}`, "--", "./held"]);
  await user.sees(".group", at('hold("third")'));
  await user.press("Escape");
  await user.keys("nn");
  await user.sees("[role=status]", "Then next;");
  await user.type("Command", "halt");
  await user.sees("[role=status]", "Not run: next");
  release("third");
  await user.press("Escape");
  await user.keys("cc");
  await user.sees(".group", "SIGSEGV");
  await user.sees("[role=status]", "Not run: continue");
  assert.deepEqual((await user.commands()).slice(1), ["next", "halt", "continue"]);
});

slowPageTest(
  "the form takes the keyboard from the right button, and Escape closes it",
  async (t) => {
    const user = await visitWithClock(t);
    await user.clickLine(9, [], "right");
    await user.keys("flow > 0");
    await user.seesInField("Break if", "flow > 0");
    await user.press("Escape");
    await user.misses(".line-form");
    await typeWord(user, "finish");
    await user.clickOn(".cm-line", "double flow");
    await user.press("Control+f");
    await user.keys("second");
    await user.click("Breakpoints", "tab");
    await user.type("Break at FUNCTION or FILE:LINE", "hold");
    // Tab puts the keyboard on a button, which the space in a text must not press.
    await user.field("Condition").click();
    await user.press("Tab");
    await typeWord(user, "no more\n");
    assert.deepEqual(await user.commands(), ["break hold"]);
  },
);

slowPageTest("a key waits for the slowest rank, unless that is blocked", async (t) => {
  fs.writeFileSync(
    "uneven.c",
    `#include <mpi.h>
#include <unistd.h>
static void hold(int rank) { while (rank == 1 && access("go", F_OK) != 0) usleep(10000); }
int main(void)
{
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hold(rank);
    int data = rank;
    if (rank == 1) MPI_Recv(&data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    data++;
    MPI_Finalize();
}
`,
  );
  execFileSync("mpicc.openmpi", ["-g", "uneven.c", "-o", "uneven"]);
  const user = await visit(t, ["-ex", "advance uneven.c:9", ...mpirun(2, "./uneven")]);
  await user.sees(".group", /^0-1.*uneven.c:9/);
  await user.press("Escape");
  await user.keys("nn");
  await user.sees(".group", /^0main at uneven.c:10/);
  await user.sees("[role=status]", "Then next;");
  release("go");
  await user.sees(".group", /^0-1main at uneven.c:11/);
  await user.keys("nn");
  await user.sees(".group", /^0main at uneven.c:13/);
  await user.sees(".group", /^1Running/);
});
