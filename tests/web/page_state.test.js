// The page says only what holds: after a refusal, a restart, a cut and the session's end.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { pageTest, slowPageTest, visit } = require("./harness");

fs.writeFileSync(
  "count.c",
  `#include <stdio.h>
static void say(int n)
{
    printf("n is %d\\n", n), fflush(stdout);
    n++;
}${"\n".repeat(120)}int main(void)
{
    for (int i = 0; i < 3; i++)
        say(i);
}
`,
);
execFileSync("gcc", ["-g", "count.c", "-o", "count"]);
const words = ["-ex", "trace count.c:4 n", "-ex", "break count.c:5", "--", "./count"];

function seesLog(user, text) {
  return user.sees("[role=log]", new RegExp(`^${text}$`));
}

async function scrollAway(user, code) {
  await user.seesOnScreen(".cm-line", code);
  await user.scrollSource(5000);
  await user.seesOnScreen(".cm-line", "say(i)");
}

async function seesToolbarOff(user) {
  await user.sees("header button:disabled", "Continue");
  const usable = user.page.locator("header :is(button, input):enabled");
  assert.match((await usable.allTextContents()).join("|"), /^(Dark|Light)$/);
}

pageTest("frames, a refused focus, runs, a cut, and Quit", async (t) => {
  const user = await visit(t, words, { tunnel: true });
  await user.sees(".dock", "Breakpoint 2");
  await user.click("Continue");
  await user.seesValue("n", /^0$/);

  await user.clickOn(".frame", "main");
  await user.seesOnScreen(".cm-line.selected", "say(i)");
  await user.seesValue("i", /^0$/);
  await user.sees(".group:has(.hit)", "Breakpoint 2, say at count.c:5");
  await user.sees(".frame[aria-current=true]", "main");
  await user.clickOn(".frame", "say");
  await user.seesValue("n", /^0$/);
  await user.sees(".cm-line.hit", "n++");
  await scrollAway(user, "n++");
  await user.clickOn(".frame", "say");
  await scrollAway(user, "n++");
  await user.click("Continue");
  await user.seesValue("n", /^1$/);
  await user.seesOnScreen(".cm-line.hit", "n++");

  await user.type("Focus", "7");
  await user.sees(".notices", "7");
  await user.seesInField("Focus", "0");

  await user.click("Restart");
  await user.sees(".group", "At the start");
  await user.click("Output", "tab");
  await seesLog(user, "Run 1n is 0n is 1Run 2");
  await user.click("Continue");
  await seesLog(user, "Run 1n is 0n is 1Run 2n is 0");
  await user.click("Trace", "tab");
  await seesLog(user, "Run 1.*n = 0.*n = 1Run 20Trace 1, hit 1: n = 0");
  await user.shoot("runs");

  user.tunnel.cut();
  await user.sees(".notices", "it has ended, or the connection is lost");
  await seesToolbarOff(user);
  user.tunnel.mend();
  await user.click("Quit");
  await user.sees(".notices", "The session is over.");
  await seesToolbarOff(user);
});

slowPageTest("a request that is lost is sent again", async (t) => {
  const user = await visit(t, words);
  await user.sees(".dock", "Breakpoint 2");
  // The request for updates is not cut, so nothing else tells the page to ask again.
  const lost = new Set();
  await user.page.route(/\/(variables|stacks)\?/, (route) => {
    const url = route.request().url();
    return lost.has(url) ? route.continue() : (lost.add(url), route.abort());
  });
  await user.type("Watch an expression", "6 * 7");
  await user.seesValue("6 * 7", "42");
  await user.clickOn(".option");
  await user.sees(".frame", "__libc_start");
  assert.equal(lost.size, 2);
});

slowPageTest("a Rankle that has died is not said to go on", async (t) => {
  const user = await visit(t, words);
  await user.sees(".dock", "Breakpoint 2");
  await user.killRankle();
  await user.sees(".notices", "Rankle does not answer: it has ended");
  await seesToolbarOff(user);
  assert.doesNotMatch(await user.page.innerText("body"), /goes on|Failed to fetch|NetworkError/);
  await user.shoot("dead");
  await visit(t, ["--port", user.url.port, "--", "./count"]);
  await user.sees(".notices", "The session is over.");
});

slowPageTest("a second tab leaves the first one's views alone", async (t) => {
  const user = await visit(t, words);
  await user.click("Output", "tab");
  const other = await user.openTab();
  await other.sees("[aria-selected=true]", "Output");
  await other.click("Trace", "tab");
  await other.click("Verdict", "tab");
  await other.sees(".verdict h1");
  await user.page.bringToFront();
  await user.page.reload();
  await user.sees("[aria-selected=true]", "Output");
  await user.sees("[aria-selected=true]", "Source");
  await user.click("Quit");
  await other.sees(".notices", /The session is over|Rankle does not answer/);
  await seesToolbarOff(other);
});

slowPageTest("a log that has dropped lines says so", async (t) => {
  fs.writeFileSync(
    "flood.c",
    '#include <stdio.h>\nint main(void) { for (int i = 0; i < 20010; i++) printf("%d\\n", i); }',
  );
  execFileSync("gcc", ["-g", "flood.c", "-o", "flood"]);
  const user = await visit(t, ["-ex", "continue", "--", "./flood"]);
  await user.click("Output", "tab");
  await user.sees("[role=log] .line", /20009$/);
  const earlier = user.page.getByRole("button", { name: "Show earlier lines" });
  while (await earlier.count()) await earlier.evaluate((button) => button.click());
  await user.sees("[role=log] .line:first-child", "Earlier lines are no longer kept");
});
