// Blocks and a breakpoint's commands at the page's prompt.
const { execFileSync } = require("node:child_process");
const { fixture, lineOf } = require("../support/scratch");
const { slowPageTest, visit, mpirun } = require("./harness");

slowPageTest("blocks at the prompt, and commands at a breakpoint", async (t) => {
  const source = fixture("rounds.c");
  execFileSync("mpicc.openmpi", ["-g", source, "-o", "rounds"]);
  const user = await visit(t, mpirun(2, "./rounds", "forever"));
  await user.sees(".frame", /^main/);
  await user.click("Prompt", "tab");
  const type = async (...lines) => {
    for (const line of lines) await user.type("Command", line);
  };
  await type("define side", "if $rank", "output 500 + 1", "else", "output 600 + 1", "end", "end");
  await type("side");
  await user.sees("[role=log]", /501.*601/s);

  await type("while 1");
  await user.sees("[role=log]", /while 1\s*Type its lines/);
  await user.click("Breakpoints", "tab");
  await user.type("Break at FUNCTION or FILE:LINE", "nowhere");
  await user.click("Prompt", "tab");
  await user.sees("[role=log]", "Breakpoint 1");
  await user.clickOn('[aria-label="Command"]');
  await user.press("Control+c");
  await user.sees("[role=log]", "is dropped");

  await type(`break rounds.c:${lineOf(source, "at: spin")}`, "commands", "silent", "if i == 5");
  await type("output 700 + i", "end", "continue", "end");
  await user.sees("[role=log]", /continue\s*\S*\s*end\s*$/);
  await user.click("Continue");
  await user.sees("[role=log]", "705");
  await user.click("Halt");
  await user.sees(".frame", /^main/);
  await type("output 800 + (i >= 5)");
  await user.sees("[role=log]", /0-1\]?\s*801/);
});
