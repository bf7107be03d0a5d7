// `catch nan` as an editor's exception breakpoint.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf } = require("../support/scratch");

const source = fixture("nans.f90");

test("a NaN is an exception at its line", options, async (t) => {
  execFileSync("gfortran", ["-g", source, "-o", "nans"]);
  const editor = await Editor.open(t);
  await editor.launchRequest({ launcher: "mpirun.openmpi -n 1", program: "./nans" });
  await editor.ask("setExceptionBreakpoints", { filters: ["nan"] });
  const stop = await editor.move("configurationDone", {}, "rank 0");
  assert.equal(stop.reason, "exception");
  assert.match(JSON.stringify(stop), /NaN from sqrt\(-1\)/);
  const [frame] = await editor.frames(stop.threadId);
  assert.equal(frame.line, lineOf(source, "at: root"));
});
