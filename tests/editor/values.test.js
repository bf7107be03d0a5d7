// Values that are opened in the editor, through `rankle dap`. $RANKLE is the program.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { DebugClient } = require("@vscode/debugadapter-testsupport");
const { fixture, lineOf, scratch } = require("../support/scratch");

const options = { timeout: 180_000 };

// A job that has stopped at one line, and the innermost frame there.
class Frame {
  static async stopAt(t, launch, file, line = lineOf(file, "at: values")) {
    const frame = new Frame();
    const client = (frame.client = new DebugClient());
    const adapter = spawn(process.env.RANKLE, ["dap"], { stdio: ["pipe", "pipe", "inherit"] });
    const ended = once(adapter, "exit");
    client.defaultTimeout = options.timeout;
    client.connect(adapter.stdout, adapter.stdin);
    t.after(async () => {
      adapter.stdin.end();
      assert.deepEqual(await ended, [0, null]);
    });
    await client.initializeRequest();
    await client.launchRequest(launch);
    await frame.ask("setBreakpoints", { source: { path: file }, breakpoints: [{ line }] });
    const stopped = once(client, "stopped");
    await frame.ask("configurationDone", {});
    const [{ body }] = await stopped;
    frame.id = (await frame.ask("stackTrace", { threadId: body.threadId })).stackFrames[0].id;
    return frame;
  }

  async ask(command, parameters) {
    return (await this.client.send(command, parameters)).body;
  }

  // Opens `variable`, and then each of `names` in turn. Returns the last one's children by name.
  async open({ variablesReference }, ...names) {
    assert.ok(variablesReference, "it does not open");
    const { variables } = await this.ask("variables", { variablesReference });
    const children = Object.fromEntries(variables.map((child) => [child.name, child]));
    assert.equal(Object.keys(children).length, variables.length);
    return names.length ? this.open(children[names[0]], ...names.slice(1)) : children;
  }

  async texts(variable, ...names) {
    const children = Object.values(await this.open(variable, ...names));
    return Object.fromEntries(children.map(({ name, value }) => [name, value]));
  }

  async locals() {
    return this.open((await this.ask("scopes", { frameId: this.id })).scopes[0]);
  }

  watch(expression, context = "watch") {
    return this.ask("evaluate", { expression, frameId: this.id, context });
  }

  async set({ variablesReference }, name, value) {
    await this.open({ variablesReference });
    return (await this.ask("setVariable", { variablesReference, name, value })).value;
  }

  // Checks that each child's expression, where it has one, selects what is shown for it.
  async checkExpressions(variable, ...names) {
    for (const { evaluateName, value } of Object.values(await this.open(variable, ...names))) {
      if (evaluateName) assert.equal((await this.watch(evaluateName)).result, value, evaluateName);
    }
  }
}

test("a char array in a struct is one member", options, async (t) => {
  const source = path.join(scratch, "person.c");
  fs.writeFileSync(
    source,
    'int main(void)\n{\n    struct {char name[32]; int id;} p = {"Ada", 7};\n    return p.id - 7;\n}\n',
  );
  execFileSync("cc", ["-g", source, "-o", "person"]);
  const frame = await Frame.stopAt(t, { program: "./person" }, source, 4);
  assert.deepEqual(await frame.texts((await frame.locals()).p), {
    name: "\"Ada\", '\\000' <repeats 28 times>",
    id: "7",
  });
});

test("an OpenMP region's array, and array functions", options, async (t) => {
  const source = fixture("as_written.F90");
  execFileSync("gfortran", ["-g", "-fopenmp", source, "-o", "as_written"]);
  const line = lineOf(source, "at: region");
  const frame = await Frame.stopAt(t, { program: "./as_written" }, source, line);
  const locals = await frame.locals();
  const halo = await frame.texts(locals.u, "(:,4)");
  assert.deepEqual([halo["(-1,4)"], halo["(6,4)"]], ["39", "46"]);
  await frame.checkExpressions(locals.line);
  assert.equal(locals.n.value, "4");
  assert.equal((await frame.watch("sum(line) + step", "hover")).result, "10");
  assert.deepEqual(Object.values(await frame.texts(await frame.watch("minloc(field)"))), [
    "9",
    "290",
  ]);
  await assert.rejects(frame.watch("sum(line - u)"), /differ in shape/);
});

test("C++", options, async (t) => {
  const source = fixture("openable.cpp");
  execFileSync("c++", ["-g", source, "-o", "openable-cpp"]);
  const frame = await Frame.stopAt(t, { program: "./openable-cpp" }, source);
  const locals = await frame.locals();

  await t.test("locals", () => {
    assert.equal(Object.keys(locals)[0], "given");
    assert.match(locals.given.value, /^@0x\w+: \{x = -2, y = 0\}$/);
    assert.equal(locals.shadowed.value, "2");
    assert.equal(locals.letter.value, "120 'x'");
    assert.equal(locals.word.value, '"{1, 2}"');
    for (const name of ["word", "none", "null", "opaque", "real", "letter"]) {
      assert.equal(locals[name].variablesReference, 0, name);
    }
  });

  await t.test("a string that looks like members", async () => {
    const { text, after, ...others } = await frame.open(locals.tricky);
    assert.match(text.value, /^0x\w+ "\}, \{a = 1, 'b' <repeats 9 times>"$/);
    assert.deepEqual([text.variablesReference, after.value, others], [0, "8", {}]);
  });

  await t.test("an anonymous union and bit fields", async () => {
    const expected = { tag: "1", whole: "65", low: "65 'A'", flag: "1", level: "5" };
    assert.deepEqual(Object.entries(await frame.texts(locals.tagged)), Object.entries(expected));
    await frame.checkExpressions(locals.tagged);
    const { variablesReference } = locals.tagged;
    const changed = await frame.ask("setVariable", {
      variablesReference,
      name: "level",
      value: "2",
    });
    assert.equal(changed.value, "2");
  });

  await t.test("a base class and access sections", async () => {
    assert.deepEqual(await frame.texts(locals.derived), {
      "<Base>": "{shared = 1, hidden = 2}",
      hidden: "3",
      guarded: "4",
      secret: "{x = 5, y = 6}",
    });
    assert.deepEqual(await frame.texts(locals.derived, "<Base>"), { shared: "1", hidden: "2" });
    const { hidden } = await frame.open(locals.derived, "<Base>");
    assert.equal((await frame.watch(hidden.evaluateName)).result, "2");
  });

  await t.test("an array of structs with repeats", async () => {
    assert.match(locals.points.value, /<repeats 39 times>/);
    const points = await frame.open(locals.points);
    assert.equal(Object.keys(points).length, 40);
    assert.equal(points["[38]"].value, "{x = 0, y = 0}");
    const { y } = await frame.open(points["[39]"]);
    assert.deepEqual([y.value, y.evaluateName], ["11", "points[39].y"]);
  });

  await t.test("containers", async () => {
    assert.deepEqual(await frame.texts(locals.path), {
      "[0]": "{x = 1, y = 2}",
      "[1]": "{x = 3, y = 4}",
    });
    assert.deepEqual(await frame.texts(locals.path, "[1]"), { x: "3", y: "4" });
    assert.deepEqual(await frame.texts(locals.ages), { '["a, b"]': "1", '["c] = {"]': "2" });
    assert.deepEqual(await frame.texts(locals.owned, "get()"), { x: "8", y: "9" });
    const second = await frame.open(locals.many, "[200..]");
    assert.deepEqual([second["[200]"].value, Object.keys(second).at(-1)], ["9", "[400..]"]);
  });

  await t.test("pointers and references", async () => {
    assert.deepEqual(await frame.texts(locals.pointer), { "*(pointer)": "{x = 0, y = 11}" });
    await frame.checkExpressions(locals.pointer, "*(pointer)");
    assert.match((await frame.watch("pointer")).result, /^\(Point \*\) 0x\w+$/);
    await assert.rejects(frame.watch("*null"), /Cannot access memory at address 0x0/);
    assert.deepEqual(await frame.texts(locals.given), { x: "-2", y: "0" });
  });

  await t.test("an array that is too large to print", async () => {
    const huge = await frame.watch("huge");
    assert.equal(Object.keys(await frame.open(huge)).length, 201);
    assert.equal((await frame.open(huge, "[200..999999]"))["[201]"].evaluateName, "huge[201]");
    assert.deepEqual(await frame.texts(await frame.watch("(&huge)[0][7..8]")), {
      "[7]": "0",
      "[8]": "0",
    });
    const column = await frame.watch("((int (*)[2])huge)[499998..499999][1]");
    assert.deepEqual(await frame.texts(column), { "[499998]": "0", "[499999]": "11" });
    assert.deepEqual(await frame.texts(await frame.watch("huge[999998..999999]")), {
      "[999998]": "0",
      "[999999]": "11",
    });
  });

  await t.test("formats, and the debugger's variables", async () => {
    assert.deepEqual(await frame.texts(await frame.watch("/x points"), "[39]"), {
      x: "0x0",
      y: "0xb",
    });
    assert.equal((await frame.watch("person.id + $rank")).result, "7");
    await assert.rejects(frame.watch("$9"), /There is no \$9/);
  });
});

test("Fortran", options, async (t) => {
  const source = fixture("openable.f90");
  execFileSync("gfortran", ["-g", source, "-o", "openable-f90"]);
  const frame = await Frame.stopAt(t, { program: "./openable-f90" }, source);
  const locals = await frame.locals();
  assert.equal(locals.i.value, "<optimized out>");
  assert.equal(locals.phase.variablesReference, 0);
  assert.equal((await frame.open(locals.shifted))["(-2)"].value, "-20");
  assert.deepEqual(await frame.texts(locals.held), { "(5)": "4", "(6)": "4", "(7)": "4" });
  assert.deepEqual(await frame.texts(locals.grid), {
    "(:,3)": "(1, 2)",
    "(:,4)": "(3, 4)",
    "(:,5)": "(5, 6)",
  });
  assert.deepEqual(await frame.texts(locals.grid, "(:,4)"), { "(0,4)": "3", "(1,4)": "4" });
  assert.deepEqual(await frame.texts(locals.one), {
    label: "'a, (b   '",
    position: "(1.5, 2.5, 3.5)",
  });
  const last = (await frame.open(locals.several, "(3)", "position"))["(2)"];
  assert.deepEqual([last.value, last.evaluateName], ["3.5", "several(3)%position(2)"]);
  assert.equal((await frame.open(locals.sodium, "particle")).label.value, "'a, (b   '");
  assert.deepEqual(await frame.texts(locals.link), { "*(link)": "3" });
  assert.deepEqual(await frame.texts(locals.bag, "items"), { "(0)": "6", "(1)": "6" });
  assert.equal((await frame.open(locals.field, "(:,2)", "(200:99999,2)"))["(200,2)"].value, "5");
  await frame.checkExpressions(locals.shifted);
  await frame.checkExpressions(locals.grid, "(:,5)");
});

test("C++ with calls and adapters", options, async (t) => {
  const source = fixture("counted_calls.cpp");
  execFileSync("c++", ["-g", "-std=c++17", source, "-o", "counted-calls"]);
  const frame = await Frame.stopAt(t, { program: "./counted-calls" }, source);
  const locals = await frame.locals();
  const calls = async () => (await frame.watch("calls")).result;

  await t.test("neither a watch nor a hover changes anything", async () => {
    for (const context of ["watch", "hover", "clipboard"]) {
      for (const expression of ["calls++", "/x ++calls", "calls = 7", "calls <<= 1", "$own = 1"])
        await assert.rejects(frame.watch(expression, context), /this would assign/);
      for (const expression of ["make()", "*find()", "*handle", "bytes[count()]", "touch()"])
        await assert.rejects(frame.watch(expression, context), /this would call/);
    }
    await assert.rejects(frame.watch("sum(bytes[0..count()])"), /this would call/);
    assert.equal((await frame.watch("calls == 0 && calls <= '='")).result, "true");
    assert.equal((await frame.watch("numbers[1] + numbers.size()")).result, "13");
    await frame.watch("print count()", "repl");
    assert.equal(await calls(), "1");
  });

  await t.test("members of a pair can be changed", async () => {
    assert.equal(await frame.set(locals.pair, "first", "7"), "7");
    assert.equal(await frame.set((await frame.open(locals.pair)).second, "x", "8"), "8");
    assert.equal((await frame.watch("pair")).result, "{first = 7, second = {x = 8, y = 3}}");
  });

  await t.test("only what has subscripts gets them", async () => {
    for (const name of ["stack", "either", "numbers"]) await frame.checkExpressions(locals[name]);
    assert.equal((await frame.open(locals.numbers))["[1]"].evaluateName, "numbers[1]");
  });

  await t.test("bytes open", async () => {
    assert.equal((await frame.open(locals.bytes, "[200..399]"))["[399]"].value, "65 'A'");
  });
});

test("Fortran that gdb has trouble with", options, async (t) => {
  const source = fixture("strided.f90");
  execFileSync("gfortran", ["-g", source, "-o", "strided"]);
  const frame = await Frame.stopAt(t, { program: "./strided" }, source);
  const locals = await frame.locals();

  await t.test("strides", async () => {
    const row = { "(1)": "2", "(2)": "6", "(3)": "10", "(4)": "14" };
    assert.deepEqual(await frame.texts(locals.row), row);
    assert.deepEqual(await frame.texts(locals.tile, "(:,1)"), { "(1,1)": "5", "(2,1)": "7" });
    assert.deepEqual(await frame.texts(locals.tile, "(:,2)"), { "(1,2)": "9", "(2,2)": "11" });
    const first = await frame.texts(locals.odd);
    assert.deepEqual([Object.keys(first).length, first["(200)"]], [201, "399"]);
    const rest = await frame.texts(locals.odd, "(201:220)");
    assert.deepEqual([Object.keys(rest).length, rest["(220)"]], [20, "439"]);
    assert.equal(await frame.set(locals.row, "(2)", "77"), "77");
  });

  await t.test("negative strides are shown only whole", async () => {
    const { held } = await frame.open(locals.box);
    for (const [variable, text] of [
      [locals.reversed, "(4, 3, 2, 1)"],
      [locals.mirrored, "((5, 6) (1, 2))"],
      [held, "(3, 2, 1)"],
    ]) {
      assert.deepEqual([variable.value, variable.variablesReference], [text, 0]);
    }
    assert.equal((await frame.watch("reversed")).variablesReference, 0);
  });

  await t.test("arrays of strings of any length", async () => {
    assert.equal(locals.words.value, "<incomplete type>");
    assert.equal((await frame.watch("words")).result, "<incomplete type>");
    await frame.open(locals.names);
    assert.equal((await frame.watch("row(1)")).result, "2");
  });

  await t.test("names of intrinsics", async () => {
    const { size, shape, rank, complex } = locals;
    assert.deepEqual(
      [size.value, shape.value, rank.value, complex.value],
      ["(1, 2, 3)", "'ab'", "4", ".TRUE."],
    );
    assert.equal((await frame.texts(locals.box)).size, "(3, 4)");
  });
});

test("Python", options, async (t) => {
  const script = path.join(scratch, "openable.py");
  fs.writeFileSync(
    script,
    `class Cell:
    def __init__(self):
        self.name, self.inner = "a = {1, 2}", {"k": [1, 2]}

    @property
    def costly(self):
        raise SystemExit(3)


class Slim:
    __slots__ = "set", "unset"


def f(cell, slim):
    slim.set = (4, "5, 6")
    table = {"x: y, z": 1, (1, 2): [3], 7: None}
    long, empty = list(range(450)), []
    return table  # at: values


f(Cell(), Slim())
`,
  );
  const frame = await Frame.stopAt(t, { launcher: "/usr/bin/python3", program: script }, script);
  const locals = await frame.locals();
  assert.deepEqual(Object.keys(locals), ["cell", "slim", "table", "long", "empty"]);
  assert.equal(locals.empty.variablesReference, 0);
  assert.deepEqual(await frame.texts(locals.cell), {
    name: "'a = {1, 2}'",
    inner: "{'k': [1, 2]}",
  });
  const second = (await frame.open(locals.cell, "inner", "'k'"))["[1]"];
  assert.deepEqual([second.value, second.evaluateName], ["2", "cell.inner['k'][1]"]);
  assert.deepEqual(await frame.texts(locals.slim, "set"), { "[0]": "4", "[1]": "'5, 6'" });
  assert.deepEqual(await frame.texts(locals.table), {
    "'x: y, z'": "1",
    "(1, 2)": "[3]",
    7: "None",
  });
  assert.deepEqual(await frame.texts(locals.table, "(1, 2)"), { "[0]": "3" });
  await frame.checkExpressions(locals.table);
  assert.equal((await frame.open(locals.long, "[200..449]", "[400..449]"))["[449]"].value, "449");
  await assert.rejects(frame.watch("nothing"), /NameError/);
});

test("ranks that differ past the cut", options, async (t) => {
  const source = fixture("long_values.cpp");
  execFileSync("c++", ["-g", source, "-o", "long_values"]);
  const launch = { launcher: "mpirun.openmpi -n 2", program: "./long_values" };
  const frame = await Frame.stopAt(t, launch, source, lineOf(source, "at: step"));
  const locals = await frame.locals();
  assert.match(locals.same.value, /^\{0, 1, .*199\.\.\.\} +\(1000 elements, min 0, max 999\)$/);
  assert.match(locals.huge.value, /\[1\] .*first at \[19999\]: 1 against 0/);
  assert.match((await frame.watch("numbers")).result, /first at \[700\]: 701 against 700/);
  assert.match((await frame.open(locals.lines))["[1]"].value, /first at byte 400/);
});
