// Blocks and a breakpoint's commands in the editor's console.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture } = require("../support/scratch");

execFileSync("gcc", ["-g", "-DALONE", fixture("rounds.c"), "-o", "rounds"]);

test("the editor stops only where a breakpoint's commands leave the rank", options, async (t) => {
  const editor = await Editor.open(t);
  const type = (expression) => editor.ask("evaluate", { expression, context: "repl" });
  await editor.launchRequest({ program: "./rounds", stopOnEntry: true });
  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  await type("define say\noutput $arg0\nend\n");
  for (const line of ["break work", "commands", "silent", "say round", "if round < 2", "c"]) {
    await type(line);
  }
  await type("end\nend");
  let count = 0;
  editor.on("stopped", () => count++);
  const stop = await editor.move("continue", { threadId }, "rank 0");
  assert.deepEqual([stop.reason, count], ["breakpoint", 1]);
  assert.match(editor.output, /\[0\] 0\n\[0\] 1\n\[0\] 2\n$/);
  const [work] = await editor.frames(threadId);
  assert.equal((await editor.locals(work)).round.value, "2");
  await editor.disconnectRequest();
});
