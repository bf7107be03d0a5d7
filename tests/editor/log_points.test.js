// A log point logs its message as it is written, with values in place of the expressions.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
require("../support/scratch");

// Runs `program` to its end with `points`, and returns the lines that rank 0 has logged.
async function log(t, launch, source, ...edits) {
  const editor = await Editor.open(t);
  await editor.launchRequest(launch);
  for (const points of edits) await editor.breakAt(path.resolve(source), ...points);
  await Promise.all([editor.waitForEvent("terminated"), editor.configurationDoneRequest()]);
  const lines = editor.output.split("\n").filter((line) => line.startsWith("[0] "));
  return lines.map((line) => line.slice(4)).slice(1, -1);
}

test("C", options, async (t) => {
  const cases = [
    ["no values", "no values"],
    ["i={i}, twice {2 * i}{ i }!", "i=3, twice 63!"],
    ['100% %d %s %n "quoted" \\n it\'s é', '100% %d %s %n "quoted" \\n it\'s é'],
    ["{{i}} \\{i\\} {{{i}}} {} } {i", "{i} {i} {3} {} } {i"],
    ["{i % 2} {'}' == 125} {(int[2]){i, 4}} if i", "1 1 {3, 4} if i"],
    ["{missing} and {i}", '<error: No symbol "missing" in current context.> and 3'],
  ];
  const body = cases.map(() => "    i += 0 * n++;\n").join("");
  fs.writeFileSync(
    "count.c",
    `int main(void)\n{\n    int i = 3, n = 0;\n${body}` +
      "    for (i = 0; i < 3000; i++)\n        n += i;\n    return 0;\n}\n",
  );
  execFileSync("cc", ["-g", "count.c", "-o", "count"]);
  const points = cases.map(([logMessage], i) => ({ line: 4 + i, logMessage }));
  const loop = { line: 5 + cases.length, logMessage: "old {i}", condition: "i % 2 == 1" };
  const lines = await log(
    t,
    { program: "./count" },
    "count.c",
    [...points, loop],
    [...points, { ...loop, logMessage: "odd {i}%" }],
  );
  assert.deepEqual(lines, [
    ...cases.map(([, expected]) => expected),
    ...Array.from({ length: 1500 }, (_, i) => `odd ${2 * i + 1}%`),
  ]);
});

test("Python", options, async (t) => {
  fs.writeFileSync("count.py", "d = {'a}': 1}\nfor i in range(3):\n    pass\n");
  const logMessage = "%s {d['a}']}, { {i: 2} } {'%d' % i}";
  const launch = { program: "/usr/bin/python3", args: ["count.py"] };
  assert.deepEqual(
    await log(t, launch, "count.py", [{ line: 3, logMessage, condition: "i > 1" }]),
    ["%s 1, {2: 2} '2'"],
  );
});
