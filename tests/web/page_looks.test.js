// Contrast in light and dark, and columns that are in line.
const assert = require("node:assert/strict");
const { lineOf } = require("../support/scratch");
const { addAllBadges, measureCell, measureContrast } = require("./contrast");
const { slowPageTest, visit, buildExample, mpirun } = require("./harness");

async function checkContrast(user, name) {
  await user.misses("[aria-busy=true]");
  for (const next of ["Dark", "Light"]) {
    const { measured, failures } = await user.page.evaluate(measureContrast);
    assert.deepEqual([...new Set(failures)], [], `${name}, before ${next}`);
    assert.ok(measured > 30);
    await user.shoot(`${name}-${next === "Dark" ? "light" : "dark"}`);
    await user.click(next);
    await user.sees(`html.${next.toLowerCase()}`);
  }
}

// Returns how far apart the left edges, and the first lines, are of what should be in line.
function measureColumns(table) {
  const spread = (numbers) => Math.max(...numbers) - Math.min(...numbers);
  const start = (cell) =>
    cell.querySelector("select, .piece, .name, .faint").getBoundingClientRect();
  const rows = [...table.rows].map((row) => [...row.cells]);
  return Math.max(
    ...[1, 2].map((side) => spread(rows.map((cells) => start(cells[side]).left))),
    ...rows.slice(1).map((cells) => spread(cells.map((cell) => start(cell).top))),
  );
}

slowPageTest("contrast, and Compare's columns", async (t) => {
  const source = buildExample("diffuse");
  const stop = ["-ex", `break ${lineOf(source, "heat[i] +=")}`, "-ex", "continue"];
  const user = await visit(t, [...stop, ...mpirun(2, "./diffuse")]);
  await user.seesValue("i", /^1$/);
  await user.type("Watch an expression", "heat");
  await user.type("Focus", "0");
  await user.click("Next");
  await user.sees(".group.out");
  await checkContrast(user, "source");
  for (const rank of [0, 1])
    assert.ok((await user.field("Ranks of a").evaluate(measureCell, rank)) >= 4.5, `rank ${rank}`);
  await user.page.evaluate(addAllBadges);
  await checkContrast(user, "badges");
  await user.page.reload();

  await user.click("All");
  await user.click("Compare", "tab");
  await user.type("Launch line of the other run", "mpirun.openmpi -n 2 ./diffuse");
  await user.sees(".sides", "At the start");
  await user.sees(".sides", "not here");
  const offset = await user.find(".sides").evaluate(measureColumns);
  // Firefox places boxes at fractions of a pixel.
  assert.ok(Math.round(offset) <= 2, `the columns are ${offset} pixels out of line`);
  await user.type("Compare every element of", "heat");
  await user.sees(".table .differs");
  await checkContrast(user, "compare");
});

slowPageTest("the contrast of every view", async (t) => {
  const source = buildExample("diffuse");
  const stop = ["-ex", `break ${lineOf(source, "MPI_Reduce")}`, "-ex", "continue"];
  const user = await visit(t, [...stop, ...mpirun(4, "./diffuse")]);
  await user.sees(".group", /^0-3Breakpoint/);
  for (const watch of ["heat[1]", "heat", "step++"]) await user.type("Watch an expression", watch);
  await user.click("Array", "tab");
  await user.type("Array", "heat");
  await user.sees(".gaps");
  await checkContrast(user, "plot");
  for (const [form, dock] of [
    ["Heat map", "Breakpoints"],
    ["Table", "Output"],
  ]) {
    await user.click(form, "tab");
    await user.click(dock, "tab");
    await checkContrast(user, form);
  }
  await user.click("Prompt", "tab");
  await user.type("Command", "continue $a{0-2}::");
  await user.sees(".view .limits");
  await checkContrast(user, "partial");
  await user.click("Verdict", "tab");
  await user.sees(".verdict h1");
  await checkContrast(user, "verdict");
});
