// Jobs that Rankle has not launched: running ones, and cores.
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { restartInOwnNamespaces } = require("../support/namespaces");

// One session begins without a target, and must not find another test's job, or the user's.
if (process.env.RANKLE_TEST_MODE === "slow") restartInOwnNamespaces();
const { buildExample, slowPageTest, visit } = require("./harness");

buildExample("heat");

slowPageTest("attaching, and cores", async (t) => {
  const job = spawn("mpirun.openmpi", ["-n", "5", "./heat"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  // The next test would find this job while it ends.
  t.after(() => job.kill() && once(job, "exit"));
  await once(job.stdout, "data");
  const user = await visit(t, [String(job.pid)]);
  await user.sees(".frame", /^main/);
  await user.click("Continue");
  await user.sees(".group", /^0-4Running/);
  await user.click("Verdict", "tab");
  // The job may not have come to its hang yet.
  await user.sees(".verdict [aria-busy=false] h1");
  while ((await user.find(".verdict code", "MPI_Recv(edge").count()) === 0) {
    await user.click("Look again");
    await user.sees(".verdict [aria-busy=false] h1");
  }
  await user.clickOn(".verdict .ranks", /^rank 3$/);
  await user.seesOnScreen(".cm-line.marked", "MPI_Recv(edge");
  await user.sees("header button:disabled", "Restart");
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
  const reader = await visit(t, ["cores"]);
  await reader.sees(".below", "This file may have changed");
  await reader.sees(".cm-line.tint", "return *null");
  await reader.seesValue("kept", "7");
  await reader.sees("[role=status]", "core files");
  await reader.sees("header button:disabled", "Continue");
  await reader.press("c");
  await reader.sees(".notices", /core/);
  await reader.click("Verdict", "tab");
  await reader.clickOn(".verdict .place", "crash.c:4");
  await reader.seesOnScreen(".cm-line.marked", "return *null");
});

slowPageTest("attaching from the page, and Quit leaves the job running", async (t) => {
  fs.writeFileSync(
    "tick.c",
    `#include <stdio.h>
#include <sys/prctl.h>
int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int c = 0; c != EOF; c = getchar())
        putchar(c), fflush(stdout);
}
`,
  );
  execFileSync("gcc", ["-g", "tick.c", "-o", "tick"]);
  const job = spawn("./tick", { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => job.kill());
  await once(job.stdout, "data");
  const user = await visit(t, []);
  await user.type("Attach: PID, cores or --job ID", String(job.pid));
  await user.clickLine(7, ["Shift"]);
  await user.keys("c == 'n'\n");
  await user.sees(".dots .dot.conditional");
  await user.click("Continue");
  job.stdin.write("sn");
  await user.sees(".group", "Breakpoint 1");
  await user.seesValue("c", /^110$/);
  await user.click("Quit");
  await user.sees(".notices", "The session is over.");
  await user.ended;
  job.stdin.end("nn");
  assert.deepEqual(await once(job, "exit"), [0, null]);
});
