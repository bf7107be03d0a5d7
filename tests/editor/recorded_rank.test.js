// An editor launches the replay of a recorded rank.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf } = require("../support/scratch");

const source = fixture("replay_ends.c");

test("a replay stops at a breakpoint, and at the end of its log", options, async (t) => {
  execFileSync("gcc", ["-g", source, "-o", "ends"]);
  const record = "record --ranks 1 --max-size 64K --dir logs -- mpirun.mpich -n 2 ./ends 10000";
  execFileSync(process.env.RANKLE, record.split(" "), { stdio: "ignore" });
  const editor = await Editor.open(t);
  await editor.launchRequest({ replay: "logs", rank: 1 });
  await editor.breakAt(source, { line: lineOf(source, "at: clock") });
  const { reason, threadId } = await editor.move("configurationDone", {}, "rank 1");
  assert.equal(reason, "breakpoint");

  await editor.breakAt(source);
  const end = await editor.move("continue", { threadId }, "rank 1");
  assert.equal(end.reason, "exception");
  assert.match(JSON.stringify(end), /End of the log in clock_gettime.*--max-size/);
  const [frame] = await editor.frames(end.threadId);
  assert.equal(frame.line, lineOf(source, "at: clock"));
});
