// Watches and locals: they change nothing, are shared by all tabs, and can be read and edited.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { fixture, lineOf } = require("../support/scratch");
const { pageTest, slowPageTest, visit, buildExample, mpirun } = require("./harness");

const rowOf = (user, name) => user.find(`.variables [data-name="${name}"] > .row`);

async function press(user, name, button) {
  await rowOf(user, name).hover();
  await rowOf(user, name).getByRole("button", { name: button }).click();
}

// Returns the words of a row that a button lies over, and the ranks whose value is on another line.
function findFlaws(row) {
  const buttons = row.querySelector(".actions").getBoundingClientRect();
  const flaws = [];
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    for (const { 0: words, index } of node.data.matchAll(/\[[\d,-]+\] \S|\S/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + words.length);
      const { right, top, height } = range.getBoundingClientRect();
      if (height > 25 || (right > buttons.left + 1 && top < buttons.bottom - 3)) flaws.push(words);
    }
  }
  return flaws;
}

pageTest("watches, editing, and a second tab", async (t) => {
  const source = buildExample("heat");
  const stop = ["-ex", `break ${lineOf(source, "return total")}`, "-ex", "continue"];
  const user = await visit(t, [...stop, ...mpirun(3, "./heat")], { tunnel: true });
  await user.seesValue("total", /^\d/);
  const total = await rowOf(user, "total").locator(".value").innerText();
  for (const watch of ["total++", "total = 0", "relax()"]) {
    await user.type("Watch an expression", watch);
    await user.seesValue(watch, "Looking must not change the program");
  }
  await user.type("Watch an expression", "rod[1] / (rank + 3)");
  await user.seesValue("rod[1] / (rank + 3)", /^\[0\] 11\.1+\d* +\[1\] 8\.3+\d* +\[2\] 6\.6+/);
  assert.equal(await rowOf(user, "total").locator(".value").innerText(), total);
  for (const name of ["total++", "rod[1] / (rank + 3)", "total"]) {
    await rowOf(user, name).hover();
    assert.deepEqual(await rowOf(user, name).evaluate(findFlaws), []);
  }

  // A letter that missed the field would move the program.
  await press(user, "total", "Edit");
  await user.keys("sizes");
  await user.press("Enter");
  await user.sees(".notices", 'No symbol "sizes"');
  await user.press("Backspace");
  await user.press("Enter");
  await user.seesValue("total", /^3$/);
  await user.misses(".edit");
  await press(user, "total", "Edit");
  await user.seesInField("New value of total", "3");
  await user.keys("nf");
  await user.press("Escape");
  await user.misses(".edit");
  const moves = (await user.commands()).filter((line) => /^(step|next|fin|cont)/.test(line));
  assert.deepEqual(moves, ["continue"]);

  const other = await user.openTab();
  await other.seesValue("total++", "must not");
  await other.type("Watch an expression", "size * 2");
  await press(other, "relax()", "Remove");
  await other.misses('[data-name="relax()"]');
  await user.page.bringToFront();
  await user.seesValue("size * 2", /^6$/);
  await user.type("Watch an expression", "rod[3..5]");
  await user.click("Open rod[3..5]");
  await user.sees('[data-name="[5]"]');
  await user.page.reload();
  await user.sees('[data-name="[5]"]');
  assert.deepEqual(
    await user.page
      .locator(".variables .body .variable:has(> .row [aria-label=Remove])")
      .evaluateAll((rows) => rows.map((row) => row.dataset.name)),
    ["total++", "total = 0", "rod[1] / (rank + 3)", "size * 2", "rod[3..5]"],
  );

  // The variables are asked for during a cut, and come after it.
  user.tunnel.cut();
  await user.click("Open rod[1] / (rank + 3)");
  await user.sees(".variables [aria-busy=true]");
  user.tunnel.mend();
  await user.seesValue("rank 2", /^6\.6/);
  await user.misses(".variables .error");
});

// Adds watches, has them read again, and points at `word` in the source.
async function watchAndHover(user, watches, line, word) {
  for (const watch of watches) {
    await user.type("Watch an expression", watch);
    await user.seesValue(watch, "Looking must not change the program");
  }
  await user.type("Command", "frame");
  const { x, y } = await user.find(".cm-line", line).evaluate((element, wanted) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !walker.currentNode.data.includes(wanted));
    const range = new Range();
    range.setStart(walker.currentNode, walker.currentNode.data.indexOf(wanted) + 1);
    range.collapse(true);
    return range.getBoundingClientRect().toJSON();
  }, word);
  await user.page.mouse.move(x, y + 6, { steps: 3 });
}

slowPageTest("Fortran's watches change nothing", async (t) => {
  const source = fixture("watched.f90");
  execFileSync("gfortran", ["-g", source, "-o", "watched"]);
  const stop = ["-ex", `break ${lineOf(source, "at: values")}`, "-ex", "continue"];
  const user = await visit(t, [...stop, "--", "./watched"]);
  await user.sees(".group", "Breakpoint 1");
  await watchAndHover(user, ["bump(1)", "total = 9"], "at: values", "cells");
  await user.sees(".hover", "(1, 2, 3, 4)");
  await user.type("Watch an expression", "total");
  await user.seesValue("total", /^5$/);
});

slowPageTest("Python's watches and hovers change nothing", async (t) => {
  const script = fixture("watched.py");
  const stop = ["-ex", `break watched.py:${lineOf(script, "at: values")}`, "-ex", "continue"];
  const user = await visit(t, [...stop, "--", "/usr/bin/python3", script]);
  await user.sees(".group", "Breakpoint 1");
  // A refused hover shows nothing, so its response is read. Firefox hands none to Playwright.
  await user.page.evaluate(() => {
    const { fetch } = window;
    window.hovered = new Promise((resolve) => {
      window.fetch = async (address, options) => {
        const response = await fetch(address, options);
        if (options.body.includes('["loud.size"]')) resolve(response.clone().json());
        return response;
      };
    });
  });
  await watchAndHover(user, ["items.pop()", "next(stream)", "loud + 1"], "loud.size", "size");
  assert.match(
    (await user.page.evaluate(() => window.hovered)).watches[0].text,
    /the property Loud.size/,
  );
  await user.type("Watch an expression", "calls, items");
  await user.seesValue("calls, items", "([], [3, 1, 2])");
});
