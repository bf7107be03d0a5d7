// The editor is heard during a command that keeps gdb busy.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
require("../support/scratch");
const { buildSlowCall } = require("../support/slow_call");

// A watch cannot call the program, so this one is held by a function of gdb's own.
const watch = { expression: "$held()", context: "watch" };
const DEFINE =
  "python import os; type('Held', (gdb.Function,), {'invoke': lambda self: " +
  "open('entered', 'w').close() or any(os.path.exists('released') for _ in iter(int, 1))})('held')";

// Returns once the request is inside the function, which has yet to return.
async function beginSlowCommand(t, request = { expression: "print held()", context: "repl" }) {
  const call = buildSlowCall();
  const editor = await Editor.open(t);
  await editor.launchRequest({ program: "./slow", stopOnEntry: true });
  await editor.move("configurationDone", {}, "rank 0");
  if (request === watch) await editor.ask("evaluate", { expression: DEFINE, context: "repl" });
  const printing = editor.ask("evaluate", request);
  await call.entered();
  return { editor, call, printing };
}

test("pause is heard while gdb is busy", options, async (t) => {
  const { editor, call, printing } = await beginSlowCommand(t);
  await editor.pauseRequest({ threadId: 1 });
  await printing;
  call.release();
  const result = await editor.ask("evaluate", { expression: "6 * 7", context: "watch" });
  assert.equal(result.result, "42");
  assert.deepEqual((await editor.ask("threads")).threads, [{ id: 1, name: "rank 0" }]);
  assert.match(editor.output, /\[0\] Had not answered when you interrupted/);
});

test("disconnect is heard while gdb is busy", options, async (t) => {
  const { editor, printing } = await beginSlowCommand(t);
  await Promise.all([editor.disconnectRequest(), printing]);
  assert.deepEqual(await editor.ended, [0, null]);
});

test("pause is heard during a slow watch", options, async (t) => {
  const { editor, call, printing } = await beginSlowCommand(t, watch);
  await Promise.all([editor.pauseRequest({ threadId: 1 }), assert.rejects(printing)]);
  // The function is still held, so gdb answers only if it has been interrupted.
  const result = await editor.ask("evaluate", { expression: "6 * 7", context: "watch" });
  assert.equal(result.result, "42");
  call.release();
});

test("disconnect is heard during a slow watch", options, async (t) => {
  const { editor, printing } = await beginSlowCommand(t, watch);
  await Promise.all([editor.disconnectRequest(), assert.rejects(printing)]);
  assert.deepEqual(await editor.ended, [0, null]);
});
