// A replay's page has buttons and keys that go backwards.
const { execFileSync, spawnSync } = require("node:child_process");
const { fixture, lineOf } = require("../support/scratch");
const { slowPageTest, visit } = require("./harness");

const source = fixture("reverse.c");
const at = (mark, offset = 0) => `reverse.c:${lineOf(source, `at: ${mark}`) + offset}`;

slowPageTest("from a crash back to the write", async (t) => {
  execFileSync("gcc", ["-g", "-pthread", source, "-o", "app"]);
  spawnSync(process.env.RANKLE, "record --ranks 0 --dir logs -- ./app crash 1000".split(" "));
  const words = ["replay", "-ex", "continue", "-ex", "watch table.target", "logs"];
  const user = await visit(t, words);
  await user.sees(".group", at("crash"));
  await user.click("Reverse continue");
  await user.sees(".group", at("overrun"));
  await user.shoot("reverse");
  await user.press("Shift+F");
  await user.sees(".group", at("round"));
  await user.press("Shift+N");
  await user.press("Shift+N");
  await user.sees(".group", at("round", -1));
});
