// Python's frames and exceptions.
const fs = require("node:fs");
const { fixture } = require("../support/scratch");
const { slowPageTest, visit } = require("./harness");

slowPageTest("Python's frames", async (t) => {
  fs.writeFileSync(
    "train.py",
    "def train(rate):\n    loss = [rate, 2]\n    return loss\n\n\ntrain(0.5)\n" +
      "\n\ndef tune(options):\n    return options['momentum']\n\n\ntune({'rate': 1})\n",
  );
  const user = await visit(t, ["--", "/usr/bin/python3", "train.py"]);
  await user.sees(".source nav", "train");
  await user.clickLine(3);
  await user.click("Continue");
  await user.seesValue("loss", "[0.5, 2]");
  await user.sees(".frame", "pytraintrain.py:3");
  await user.page.locator(".frame", { hasText: "train.py:6" }).click();
  await user.sees(".cm-line.tint", "train(0.5)");
  await user.click("Continue");
  await user.sees("body", "Uncaught exception");
  await user.sees("body", "KeyError: 'momentum'");
  await user.sees(".frame", "pytunetrain.py:10");
  await user.seesValue("options", "{'rate': 1}");
});

slowPageTest("the frames of a chained exception", async (t) => {
  const user = await visit(t, ["--", "/usr/bin/python3", fixture("python_fails.py"), "chained"]);
  await user.sees(".frame", "python_fails.py:1");
  await user.click("Continue");
  await user.seesValue("name", "'depth'");
  await user.page.locator(".frame", { hasText: "python_fails.py:23" }).click();
  await user.seesValue("key", "'depth'");
});
