// The reason that an editor is given for a stop must not depend on the name of the function.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf } = require("../support/scratch");

const source = fixture("misleading_names.c");
const names = [
  "FaultSlip",
  "DiedAt",
  "SIGMA",
  "CalledBy",
  "UncaughtFish",
  "CatchpointCount",
  "BreakpointTable",
  "WatchpointList",
  "HaltedCells",
];

test("a step is a step in any function", options, async (t) => {
  execFileSync("mpicc.openmpi", ["-g", source, "-o", "names"]);
  const editor = await Editor.open(t);
  await editor.launchRequest({ launcher: "mpirun.openmpi -n 1", program: "./names" });
  await editor.breakAt(source, { line: lineOf(source, "at: first call") });
  const { reason, threadId } = await editor.move("configurationDone", {}, "rank 0");
  assert.equal(reason, "breakpoint");

  async function move(command) {
    const stop = await editor.move(command, { threadId }, "rank 0");
    const [frame] = await editor.frames(threadId);
    return `${stop.reason} in ${frame.name}`;
  }

  for (const name of names) {
    assert.equal(await move("stepIn"), `step in ${name}`);
    assert.equal(await move("next"), `step in ${name}`);
    assert.equal(await move("next"), "step in main");
  }
  assert.equal(await move("stepIn"), "step in StoppedClock");
  assert.match(await move("next"), /^exception in StoppedClock/);
});
