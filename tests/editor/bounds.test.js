// A Fortran array's elements have their own subscripts, in the array and in any section of it.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf } = require("../support/scratch");

function range(first, last, step = 1) {
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, i) => first + i * step);
}

// Returns "(i,j) VALUE" for each element, as the fixture sets them. The first varies fastest.
function expect(...axes) {
  const tuples = axes.reduce(
    (all, axis) => axis.flatMap((i) => all.map((start) => [...start, i])),
    [[]],
  );
  return tuples.map((tuple) => `(${tuple}) ${tuple.reduce((sum, i) => 1000 * sum + i)}`);
}

async function listElements(editor, variable) {
  const elements = [];
  for (const part of Object.values(await editor.open(variable.variablesReference))) {
    elements.push(...(part.variablesReference ? await listElements(editor, part) : [part]));
  }
  return elements;
}

test("arrays and sections", options, async (t) => {
  const source = fixture("bounds.f90");
  execFileSync("gfortran", ["-g", source, "-o", "bounds"]);
  const editor = await Editor.open(t);
  await editor.launchRequest({ program: "./bounds" });
  await editor.breakAt(source, { line: lineOf(source, "at: inside") });
  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  const [inner, outer] = await editor.frames(threadId);

  for (const [frame, expression, ...axes] of [
    [inner, "shifted", range(-5, 5)],
    [inner, "sized", range(0, 4)],
    [inner, "shifted(-m:m)", range(-3, 3)],
    [inner, "open_ended(3:4)", [3, 4]],
    [outer, "line", range(-450, 20)],
    [outer, "cube", [0, 1], [-3, -2], [7, 8]],
    [outer, "held", range(-300, 0), [4, 5]],
    [outer, "moved", range(-3, 3)],
    [outer, "cells(-1)%links", [5, 6], [-1, 0]],
    [outer, "line(3:5)", [3, 4, 5]],
    [outer, "line(:-448)", [-450, -449, -448]],
    [outer, "line(-440::2)", range(-440, 20, 2)],
    [outer, "line(n + 2:n:-1)", [5, 4, 3]],
    [outer, "plane(0, -4:)", [0], [-4, -3, -2]],
    [outer, "plane(:, -7)", [-1, 0, 1], [-7]],
    [outer, "cube(:, -2, :)", [0, 1], [-2], [7, 8]],
    [outer, "held(-2:-1, :)", [-2, -1], [4, 5]],
    [outer, "cells(-2)%sides(0:1)", [0, 1]],
    [outer, "cells(:)%id", [-2, -1]],
  ]) {
    await t.test(expression, async () => {
      const elements = await listElements(editor, await editor.watch(frame, expression));
      assert.deepEqual(
        elements.map(({ name, value }) => `${name} ${value}`),
        expect(...axes),
      );
      const last = elements.at(-1);
      assert.equal((await editor.watch(frame, last.evaluateName)).result, last.value);
    });
  }

  await t.test("an element of a section is changed in its array", async () => {
    const { variablesReference } = await editor.watch(outer, "line(3:5)");
    await editor.open(variablesReference);
    await editor.ask("setVariable", { variablesReference, name: "(4)", value: "77" });
    assert.equal((await editor.watch(outer, "line(3:5)")).result, "(3, 77, 5)");
  });
});
