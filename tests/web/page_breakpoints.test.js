// Breakpoints in the source: their looks, their form, and clicks with only some ranks in focus.
const assert = require("node:assert/strict");
const { lineOf } = require("../support/scratch");
const { buildExample, mpirun, pageTest, slowPageTest, visit } = require("./harness");

const diffuse = buildExample("diffuse");
const line = lineOf(diffuse, "heat[i] += 0.1");

/** Waits until the notes under the source's lines are exactly `texts`. */
function seesDetails(user, texts) {
  return user.seesThat(
    user.find(".editor"),
    (editor, wanted) =>
      [...editor.querySelectorAll(".detail")].map((one) => one.textContent).join("|") === wanted,
    texts.join("|"),
  );
}

async function focusOn(user, ranks) {
  await user.type("Focus", ranks);
  await user.sees(".command", `focus ${ranks}`);
  await user.misses("[role=status]", "focus");
}

async function enterInForm(user, text) {
  await user.clickLine(line, ["Shift"]);
  await user.keys(`${text}\n`);
  await user.misses(".line-form");
}

pageTest("a condition is shown as typed, edited in place, and deleted rank by rank", async (t) => {
  const user = await visit(t, mpirun(2, "./diffuse"));
  await enterInForm(user, "isnan(flow)");
  await user.sees(".dots .dot.conditional:not(.partial)");
  await seesDetails(user, ["if isnan(flow)"]);
  await user.click("Breakpoints", "tab");
  await user.seesInField("Condition", "isnan(flow)");
  await user.click("Prompt", "tab");

  await user.clickLine(line, ["Shift"]);
  await user.seesInField("Break if", "isnan(flow)");
  await user.keys("nothing > 1\n");
  await user.sees(".editor .below", "nothing");
  await user.seesInField("Break if", "nothing > 1");
  await user.type("Break if", "i == 2");
  await seesDetails(user, ["if i == 2"]);

  await user.clickLine(line, ["Shift"]);
  await user.type("Trace these values", "i, flow");
  await seesDetails(user, ["if i == 2", "trace i, flow"]);

  // One click never takes two.
  await focusOn(user, "0");
  await user.clickLine(line);
  await user.seesInField("Trace these values", "i, flow");
  await user.shoot("breakpoint-form");
  await user.click("Delete 2");
  await seesDetails(user, ["if i == 2", "trace i, flow1"]);
  await user.clickLine(line);
  await seesDetails(user, ["if i == 21", "trace i, flow1"]);
  await user.sees(".dots .dot.conditional.partial");
  await user.click("All");
  await user.click("Continue");
  await user.sees(".group", /^1Breakpoint 1/);
  await user.seesValue("i", /^2$/);
});

slowPageTest("diffuse.c's NaN, and changes for some ranks", async (t) => {
  const user = await visit(t, mpirun(4, "./diffuse"));
  await enterInForm(user, "i == 1");
  for (const command of ["commands 1", "print i", "end"]) await user.type("Command", command);
  await seesDetails(user, ["if i == 1 with commands"]);
  await focusOn(user, "2");
  await enterInForm(user, "isnan(flow)");
  await seesDetails(user, ["if i == 1 with commands0-1,3", "if isnan(flow) with commands2"]);
  await user.click("Breakpoints", "tab");
  await user.shoot("breakpoints");
  await user.clickOn(".breakpoint button", "Delete");
  await seesDetails(user, ["if isnan(flow) with commands2"]);
  await user.type("Condition", "no such");
  await user.sees(".notices", /no/i);
  await user.seesInField("Condition", "isnan(flow)");
  await user.click("All");
  await user.click("Continue");
  await user.sees(".group", /^2Breakpoint 2/);
  await user.seesValue("flow", /nan/);
  await user.type("Stop when this changes", "nothing");
  await user.seesInField("Stop when this changes", "nothing");
  await user.click("Prompt", "tab");
  await user.type("Command", "info break");
  await user.sees("[role=log] .line", /isnan\(flow\).*hit|hit.*isnan\(flow\)/s);
  assert.doesNotMatch(await user.page.innerText("body"), /\(flow\)==/);
});

slowPageTest("a tracepoint's values, a moved breakpoint, and a double click", async (t) => {
  const user = await visit(t, mpirun(1, "./diffuse"));
  await user.clickLine(line, ["Shift"]);
  await user.type("Trace these values", "i + 1, if i < 3");
  await seesDetails(user, ["trace i + 1, if i < 3"]);
  await enterInForm(user, "flow");
  await seesDetails(user, ["trace flow"]);
  await user.clickLine(line, ["Shift"]);
  await user.press("Backspace");
  await user.press("Enter");
  await user.misses(".dots .dot");

  const declaration = lineOf(diffuse, "double total;");
  await user.clickLine(declaration);
  await user.sees(".dots .dot");
  await user.clickLine(declaration);
  await user.misses(".dots .dot");

  await user.find(".cm-lineNumbers .cm-gutterElement", String(declaration + 1)).dblclick();
  await user.sees(".command", "delete 4");
  await user.misses(".dots .dot");

  await user.type("Command", `tbreak diffuse.c:${line} thread 1`);
  await seesDetails(user, ["once thread 1"]);
  await user.sees(".dots .dot.partial");
});

slowPageTest(
  "a temporary breakpoint's mark goes with it, and an edit keeps the counts",
  async (t) => {
    const user = await visit(t, ["-ex", `tbreak diffuse.c:${line}`, ...mpirun(2, "./diffuse")]);
    await seesDetails(user, ["once"]);
    await user.type("Command", "continue $a{0}::");
    await user.sees(".group", /^0Running/);
    await user.type("Command", "advance $a{1}::advance");
    await user.sees(".group", /^0Breakpoint 1/);
    await seesDetails(user, ["once1"]);
    await user.type("Command", "continue $a{1}::");
    await user.sees(".group", /^0-1Breakpoint 1/);
    await user.misses(".dots .dot");

    await user.clickLine(line);
    await user.sees(".dots .dot");
    await user.click("Continue");
    await user.seesValue("i", /^2$/);
    await user.type("Command", "ignore 2 3");
    await focusOn(user, "1");
    await enterInForm(user, "i > 0");
    await user.click("All");
    await user.click("Continue");
    await user.seesValue("i", /^6$/);
    await user.click("Breakpoints", "tab");
    await user.sees(".breakpoint", /^3 break.*1 hit 5 times/);
    await user.click("Restart");
    await seesDetails(user, ["once", "break0", "if i > 01"]);
  },
);
