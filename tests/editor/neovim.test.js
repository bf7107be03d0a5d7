// What nvim-dap needs; see src/faces/dap/neovim.h. Microsoft's client stands in for it, since no
// distribution has a package of it.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf } = require("../support/scratch");

// Like nvim-dap, it follows one stopped thread, and would resume the job at another's stop.
async function openNeovim(t) {
  const editor = await Editor.open(t);
  await editor.ask("initialize", { adapterID: "nvim-dap", clientID: "neovim" });
  const neovim = { editor, followed: 0, wouldResume: false };
  editor.on("stopped", ({ body }) => {
    if (body.reason === "pause") return;
    neovim.wouldResume ||= neovim.followed !== 0 && neovim.followed !== body.threadId;
    neovim.followed = body.threadId;
  });
  editor.on("continued", ({ body }) => {
    if (body.allThreadsContinued || body.threadId === neovim.followed) neovim.followed = 0;
  });
  return neovim;
}

test("ranks that stop in two places", options, async (t) => {
  const source = fixture("unattended.c");
  execFileSync("mpicc.openmpi", ["-g", source, "-o", "unattended"]);
  const neovim = await openNeovim(t);
  const { editor } = neovim;
  const launcher = "mpirun.openmpi -n 2";
  await editor.launchRequest({ launcher, program: "./unattended", args: "1 0 never" });
  await editor.breakAt(
    source,
    { line: lineOf(source, "at: step"), condition: "rank == 0" },
    { line: lineOf(source, "finish(rank, rank"), condition: "rank == 1" },
  );
  await editor.move("configurationDone", {}, "rank 0; rank 1");
  const type = async (expression) => {
    await editor.ask("evaluate", { expression, context: "repl" });
    await editor.ask("threads"); // The events of a request follow its response.
  };
  await type("focus 0");
  assert.equal(neovim.followed, 1);
  await type("focus 1");
  assert.equal(neovim.followed, 2);

  neovim.followed = 0;
  await assert.rejects(editor.ask("stepOut", { threadId: 2 }), /outermost frame/);
  await editor.ask("threads");
  assert.equal(neovim.followed, 2);

  await editor.ask("continue", { threadId: 2 });
  while (editor.output.split("sleeps\n").length < 3) await editor.waitForEvent("output");
  const stop = await editor.move("pause", { threadId: 1 }, "ranks 0-1");
  assert.deepEqual([stop.reason, neovim.followed, neovim.wouldResume], ["halt", 1, false]);
});

test("Fortran's elements keep their order when they are sorted by name", options, async (t) => {
  const source = fixture("bounds.f90");
  execFileSync("gfortran", ["-g", source, "-o", "bounds"]);
  const { editor } = await openNeovim(t);
  await editor.launchRequest({ program: "./bounds" });
  await editor.breakAt(source, { line: lineOf(source, "at: inside") });
  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  const [inner, outer] = await editor.frames(threadId);
  const { variablesReference } = await editor.watch(outer, "line");
  const names = Object.keys(await editor.open(variablesReference));
  assert.deepEqual(names, [...names].sort());
  assert.deepEqual([names[0], names.at(-1)], ["#001 (-450)", "…(-250:20)"]);
  await editor.ask("setVariable", { variablesReference, name: names[1], value: "7" });
  assert.equal((await editor.watch(outer, "line(-449)")).result, "7");
  const sized = await editor.open((await editor.watch(inner, "sized")).variablesReference);
  assert.equal(Object.keys(sized)[0], "(0)");
});
