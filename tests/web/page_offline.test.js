// The page of `rankle debug --batch -o FILE.html`, opened as a file.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { fixture, lineOf } = require("../support/scratch");
const { measureContrast } = require("./contrast");
const { slowPageTest, open, mpirun } = require("./harness");

function writePage() {
  const source = fixture("unattended.c");
  execFileSync("mpicc.openmpi", ["-g", source, "-o", "unattended"]);
  const commands = [
    `trace ${lineOf(source, "at: step")} level, total, 1e-3 / (1L << 4 * i)`,
    `trace ${lineOf(source, "at: finish")} label, span, total, total / 3, total / 7, total / 9`,
    "continue",
  ];
  const words = commands.flatMap((command) => ["-ex", command]);
  const launch = mpirun(2, "./unattended", "7", "2", "crash");
  execFileSync(process.env.RANKLE, ["debug", "--batch", "-o", "page.html", ...words, ...launch]);
  return pathToFileURL("page.html");
}

// Runs in the page. Returns the values that begin on a later line than their ranks.
function listWrappedValues() {
  return [...document.querySelectorAll(".values span > b:first-child")]
    .filter((ranks) => ranks.nextSibling && ranks.checkVisibility())
    .filter((ranks) => {
      const value = new Range();
      value.selectNode(ranks.nextSibling);
      return value.getClientRects()[0].top > ranks.getBoundingClientRect().top + 10;
    })
    .map((ranks) => ranks.parentElement.textContent);
}

slowPageTest("an offline page in light and dark", async (t) => {
  const user = await open(t, writePage());
  const { page } = user;
  await user.seesOnScreen(".origin dd", "mpirun.openmpi -n 2 ./unattended 7 2 crash");
  await user.seesOnScreen("h1", "Failure in rank 1: SIGSEGV");
  await user.seesOnScreen(".variables td", '"<b>bold</b>"');

  const folded = page.locator("details.stop:not([open])").first();
  const stacks = (await folded.locator("h2").elementHandles())[0];
  assert.equal(await stacks.isVisible(), false);
  await folded.locator("summary").first().click();
  assert.equal(await stacks.isVisible(), true);

  await user.click("Traces", "link");
  await user.seesOnScreen("figcaption", "level across ranks");
  await user.sees("figcaption", "from hit to hit (log scale)");
  await user.click("Output", "link");
  await user.seesOnScreen(".output", "line 1 </pre><script>alert(1)</script> \\x1b[31m");
  assert.equal(await page.locator("script").count(), 0);
  assert.deepEqual(await page.evaluate(listWrappedValues), []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

  // Playwright cannot ask a stock Firefox for a colour scheme, so the style sheet's test is changed.
  const colours = new Set();
  for (const medium of ["not all", "all"]) {
    await page.evaluate((text) => {
      const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
      window.darkRules ??= rules.filter((rule) => rule.media?.mediaText.includes("dark"));
      for (const rule of window.darkRules) rule.media.mediaText = text;
    }, medium);
    const { measured, failures } = await page.evaluate(measureContrast);
    assert.deepEqual([...new Set(failures)], []);
    assert.ok(measured > 100);
    colours.add(await user.find("h1").evaluate((title) => getComputedStyle(title).color));
    await user.shoot(`offline-${medium === "all" ? "dark" : "light"}`);
  }
  assert.equal(colours.size, 2);
});
