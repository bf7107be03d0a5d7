// Jobs that Rankle has not launched: running ones, and cores.
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { buildExample, pageTest, visit } = require("./harness");

buildExample("heat");

pageTest("attaching, and cores", async (t) => {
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
  const reader = await visit(t, ["cores"]);
  await reader.sees(".below", "This file may have changed");
  await reader.sees(".cm-line.tint", "return *null");
  await reader.seesValue("kept", "7");
  await reader.click("Continue");
  await reader.sees(".notices", /core/);
});
