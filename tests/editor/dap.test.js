// Microsoft's test client drives real jobs through `rankle dap`. $RANKLE is the program.
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf, root, scratch } = require("../support/scratch");

const heat = path.join(root, "examples", "heat.c");
const compared = fixture("compared.cpp");

execFileSync("mpicc.openmpi", ["-g", heat, "-o", "heat"]);

test("eight ranks: breakpoint, step, values and a deadlock", options, async (t) => {
  const editor = await Editor.open(t);
  const line = lineOf(heat, "= relax()");
  await editor.launchRequest({ launcher: "mpirun.openmpi -n 8", program: "./heat" });
  const [placed] = await editor.breakAt(heat, { line });
  assert.deepEqual([placed.verified, placed.line], [true, line]);
  const stop = await editor.move("configurationDone", {}, "ranks 0-7");
  assert.deepEqual([stop.reason, stop.hitBreakpointIds], ["breakpoint", [placed.id]]);
  const { threadId } = stop;

  const [main] = await editor.frames(threadId);
  assert.equal(main.source.path, heat);
  const { targets } = await editor.ask("stepInTargets", { frameId: main.id });
  assert.deepEqual(
    targets.map(({ label }) => label),
    ["relax()"],
  );
  await editor.move("stepIn", { threadId, targetId: targets[0].id }, "ranks 0-7");
  await assert.rejects(editor.locals(main), /frame is gone/);
  const [, caller] = await editor.frames(threadId);
  assert.equal((await editor.locals(caller)).step.value, "0");
  await editor.move("next", { threadId }, "ranks 0-7");
  assert.deepEqual(await editor.places(threadId), [
    `relax:${lineOf(heat, "i <= CELLS")}`,
    `main:${line}`,
  ]);

  const [relax] = await editor.frames(threadId);
  const halves = await editor.watch(relax, "rank / 4");
  assert.equal(halves.result, "[0-3] 0  [4-7] 1");
  assert.equal((await editor.open(halves.variablesReference))["ranks 4-7"].value, "1");
  await assert.rejects(editor.watch(relax, "nothing"), /No symbol "nothing"/);
  await editor.move("stepOut", { threadId }, "ranks 0-7");

  await editor.breakAt(heat);
  assert.equal(
    (await editor.move("continue", { threadId }, "ranks 0-2,4-7; rank 3")).reason,
    "deadlock",
  );
  assert.match(editor.output, /Deadlock \(proven\).*Rank 3 has not called MPI_Allreduce/);
  assert.equal((await editor.places(4))[0], `refine, in MPI_Recv:${lineOf(heat, "MPI_Recv(")}`);
  await editor.ask("evaluate", { expression: "print size", context: "repl" });
  await editor.ask("threads");
  assert.match(editor.output, /\[0-7\] 8\n$/);
  await editor.disconnectRequest();
});

test("breakpoints before the launch, nested values, and the end", options, async (t) => {
  execFileSync("c++", ["-g", compared, "-o", "compared"]);
  const editor = await Editor.open(t);
  const line = lineOf(compared, "at: values");
  const [early] = await editor.breakAt(
    compared,
    { line },
    { line: line - 1, logMessage: "is {real}" },
  );
  assert.equal(early.verified, false);
  const changed = once(editor, "breakpoint");
  await editor.launchRequest({ program: "./compared", args: ["other"] });
  assert.equal((await changed)[0].body.breakpoint.verified, true);
  const [elsewhere] = await editor.breakAt(heat, { line: 20 });
  assert.equal(elsewhere.verified, false);
  assert.match(elsewhere.message, /Nothing that is loaded .*heat.c/);

  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  assert.match(editor.output, /\[0\] is 0.1/);
  const [frame] = await editor.frames(threadId);
  const locals = await editor.locals(frame);
  assert.ok(!locals.word.value.includes("\x1b"));
  assert.equal((await editor.open(locals.pointer.variablesReference))["*(pointer)"].value, "0.5");
  assert.equal((await editor.open(locals.vector.variablesReference))["[2]"].value, "3.5");
  const { variablesReference } = (await editor.open(locals.table.variablesReference))["[1]"];
  assert.equal((await editor.open(variablesReference))["[2]"].evaluateName, "table[1][2]");
  assert.equal(
    (await editor.ask("setVariable", { variablesReference, name: "[2]", value: "42" })).value,
    "42",
  );
  assert.equal((await editor.watch(frame, "table[1]")).result, "{4, 6, 42}");
  assert.equal((await editor.open(variablesReference))["[2]"].value, "42");

  const ending = Promise.all([once(editor, "exited"), once(editor, "terminated")]);
  await editor.continueRequest({ threadId });
  assert.equal((await ending)[0].pop().body.exitCode, 0);
});

test("Python's frames and values", options, async (t) => {
  const script = path.join(scratch, "café au lait.py");
  fs.writeFileSync(
    script,
    "def f(sizes):\n    return sizes\n\n\nname = 'a, b'\nf([1, {'x': 2}])\n",
  );
  const editor = await Editor.open(t);
  await editor.launchRequest({ launcher: "/usr/bin/python3", program: script });
  await editor.breakAt(script, { line: 2 });
  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  assert.deepEqual(await editor.places(threadId), ["f:2", "<module>:6"]);
  const [inner, outer] = await editor.frames(threadId);
  assert.equal((await editor.locals(outer)).name.value, "'a, b'");
  const { sizes } = await editor.locals(inner);
  assert.equal((await editor.open(sizes.variablesReference))["[1]"].value, "{'x': 2}");
});

test("Python's exceptions", options, async (t) => {
  const script = fixture("python_fails.py");
  const editor = await Editor.open(t);
  await editor.launchRequest({ launcher: "/usr/bin/python3", program: script, args: ["chained"] });
  const filter = (condition) => ({
    filters: [],
    filterOptions: [{ filterId: "exception", condition }],
  });
  await assert.rejects(editor.ask("setExceptionBreakpoints", filter("1 +")), /one class/);
  await editor.ask("setExceptionBreakpoints", filter("KeyError"));
  const { threadId, reason } = await editor.move("configurationDone", {}, "rank 0");
  const caught = await editor.ask("exceptionInfo", { threadId });
  assert.deepEqual(
    [reason, caught.exceptionId, caught.breakMode],
    ["exception", "KeyError", "always"],
  );

  const stop = await editor.move("continue", { threadId }, "rank 0");
  assert.equal(stop.reason, "exception");
  assert.match(stop.text, /ValueError: no setting; It follows from KeyError/);
  assert.deepEqual(await editor.places(threadId), [
    "configure:32",
    "main:76",
    "<module>:113",
    "look_up, of an earlier exception:23",
    "configure, of an earlier exception:28",
  ]);
  const [inner, , outer, earlier] = await editor.frames(threadId);
  assert.equal((await editor.locals(earlier)).key.value, "'depth'");
  assert.equal((await editor.locals(outer)).mode.value, "'chained'");
  assert.equal((await editor.locals(inner)).name.value, "'depth'");
  const uncaught = await editor.ask("exceptionInfo", { threadId });
  assert.deepEqual([uncaught.exceptionId, uncaught.breakMode], ["ValueError", "unhandled"]);
});

test("attaching, pausing, and leaving the job as it was", options, async (t) => {
  const job = spawn("mpirun.openmpi", ["-n", "5", "./heat"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  t.after(() => job.kill());
  await once(job.stdout, "data");
  const editor = await Editor.open(t);
  await editor.attachRequest({ target: job.pid, stopOnEntry: false });
  await editor.configurationDoneRequest();
  assert.equal(
    (await editor.move("pause", { threadId: 1 }, "ranks 0-2,4; rank 3")).reason,
    "pause",
  );
  await editor.disconnectRequest();
  const report = JSON.parse(
    execFileSync(process.env.RANKLE, ["stacks", "--format", "json", `${job.pid}`]),
  );
  assert.deepEqual([report.size, report.unreached], [5, []]);
});

test("a command file can run another", options, async (t) => {
  fs.writeFileSync("outer.gdb", "source inner.gdb\nprint 2\n");
  fs.writeFileSync("inner.gdb", "print 1\n");
  const editor = await Editor.open(t);
  await editor.launchRequest({ program: "./heat", stopOnEntry: true });
  await editor.move("configurationDone", {}, "rank 0");
  await editor.ask("evaluate", { expression: "source outer.gdb", context: "repl" });
  await editor.ask("threads");
  assert.match(editor.output, /\[0\] 1\n\[0\] 2\n$/);
});

test("bad requests get reasons", options, async (t) => {
  const editor = await Editor.open(t);
  await assert.rejects(editor.launchRequest({}), /give "program"/);
  await assert.rejects(editor.launchRequest({ program: "./absent" }), /absent/);
  await assert.rejects(editor.nextRequest({ threadId: 7 }), /have ended/);
  await assert.rejects(editor.ask("fly"), /no request 'fly'/);
  await editor.launchRequest({ program: "./heat", stopOnEntry: true });
  assert.equal((await editor.move("configurationDone", {}, "rank 0")).reason, "entry");
  for (const input of ["help\r\n\r\n", "Content-Length: 2\r\n\r\n{]"]) {
    const { status, stderr } = spawnSync(process.env.RANKLE, ["dap"], { input, encoding: "utf8" });
    assert.equal(status, 2);
    assert.match(stderr, /Content-Length|not JSON/);
  }
});

test("a kernel's fault is a frame above those of its warp", options, async (t) => {
  const source = fixture("waves.c");
  fs.symlinkSync(path.join(root, "tests", "gpu", "standin_cuda_gdb.py"), "cuda-gdb");
  execFileSync("cc", ["-g", "-pthread", source, "-o", "waves"]);
  const editor = await Editor.open(t);
  const launch = { program: "./waves", args: ["wild"], debugger: `${scratch}/cuda-gdb` };
  await editor.launchRequest(launch);
  const { threadId, reason, text } = await editor.move("configurationDone", {}, "rank 0");
  assert.equal(reason, "exception");
  assert.match(text, /scale at waves.c:\d+; The warp ran on to smooth/);
  assert.deepEqual(await editor.places(threadId), [
    `scale, at the GPU's fault:${lineOf(source, "at: scale")}`,
    `smooth, where the warp stopped:${lineOf(source, "at: store")}`,
  ]);
  for (const frame of await editor.frames(threadId)) {
    assert.equal((await editor.locals(frame)).value.value, "42");
  }
});
