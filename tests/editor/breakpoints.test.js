// The editor's breakpoints are data, and are never read as a line at the prompt.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
require("../support/scratch");

const program = `int main(void)
{
    int sum = 0;
    for (int i = 0; i < 5; i++) {
        sum += i;
    }
    return sum != 10;
}
`;

test("a path may have the word `if` in it", options, async (t) => {
  fs.mkdirSync("what if not");
  const source = path.resolve("what if not", "sum.c");
  fs.writeFileSync(source, program);
  execFileSync("cc", ["-g", source, "-o", "sum"]);
  const editor = await Editor.open(t);
  await editor.launchRequest({ program: "./sum" });

  const conditional = { line: 5, condition: "i == 3" };
  const [placed] = await editor.breakAt(source, conditional);
  assert.deepEqual([placed.verified, placed.line], [true, 5]);
  const [logging, kept] = await editor.breakAt(
    source,
    { line: 7, logMessage: "twice is { sum * 2 }" },
    conditional,
  );
  assert.deepEqual([logging.verified, kept.id], [true, placed.id]);

  const { threadId, hitBreakpointIds } = await editor.move("configurationDone", {}, "rank 0");
  assert.deepEqual(hitBreakpointIds, [placed.id]);
  const [frame] = await editor.frames(threadId);
  assert.equal((await editor.watch(frame, "i")).result, "3");

  await Promise.all([editor.waitForEvent("terminated"), editor.continueRequest({ threadId })]);
  assert.match(editor.output, /^\[0\] twice is 20$/m);
});
