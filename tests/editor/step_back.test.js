// The editor's buttons for going back in a replay.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf } = require("../support/scratch");

const source = fixture("reverse.c");
execFileSync("gcc", ["-g", "-pthread", source, "-o", "app"]);

test("step back and reverse continue, from a crash", options, async (t) => {
  const record = "record --ranks 0 --dir logs -- ./app crash 1000";
  spawnSync(process.env.RANKLE, record.split(" "));
  const editor = await Editor.open(t);
  await editor.launchRequest({ replay: "logs" });
  const { threadId, reason } = await editor.move("configurationDone", {}, "rank 0");
  assert.equal(reason, "exception");

  const line = lineOf(source, "at: round");
  await editor.breakAt(source, { line, condition: "round_number == 7" });
  assert.equal((await editor.move("reverseContinue", { threadId }, "rank 0")).reason, "breakpoint");
  const [frame] = await editor.frames(threadId);
  assert.equal((await editor.watch(frame, "round_number")).result, "7");
  assert.equal((await editor.move("stepBack", { threadId }, "rank 0")).reason, "step");
  assert.equal((await editor.places(threadId))[0], `crash:${line - 1}`);
});

test("a live job withdraws the buttons", options, async (t) => {
  const editor = await Editor.open(t);
  const withdrawal = editor.waitForEvent("capabilities");
  await editor.launchRequest({ program: "./app", args: "recursion", stopOnEntry: true });
  assert.equal((await withdrawal).body.capabilities.supportsStepBack, false);
  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  await assert.rejects(editor.ask("stepBack", { threadId }), /Only a replay can run backwards/);
});
