// Watches and hovers never change the program, in any language. $RANKLE is the program.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { Editor, options } = require("../support/editor");
const { fixture, lineOf, root } = require("../support/scratch");

const slowOptions = { ...options, skip: process.env.RANKLE_TEST_MODE !== "slow" };
const tools = path.join(root, "build-tools");

// Each of `refused` must be refused, and each of `allowed` have its value. Returns how to run a command.
async function check(t, launch, source, refused, allowed) {
  const editor = await Editor.open(t);
  await editor.launchRequest(launch);
  await editor.breakAt(source, { line: lineOf(source, "at: values") });
  const { threadId } = await editor.move("configurationDone", {}, "rank 0");
  const [frame] = await editor.frames(threadId);
  const watch = (expression) =>
    editor.watch(frame, expression).then(
      ({ result }) => result,
      ({ message }) => message.replace(/^Looking must not change the program.*/, "refused"),
    );
  const expected = { ...Object.fromEntries(refused.map((text) => [text, "refused"])), ...allowed };
  const found = {};
  for (const expression of Object.keys(expected)) found[expression] = await watch(expression);
  assert.deepEqual(found, expected);
  const { scopes } = await editor.ask("scopes", { frameId: frame.id });
  await editor.ask("variables", { variablesReference: scopes[0].variablesReference });
  return async (expression) => {
    editor.output = "";
    await editor.ask("evaluate", { expression, context: "repl" });
    await editor.ask("threads"); // Events follow the response.
    return editor.output;
  };
}

function checkC(t, debuggerPath) {
  const source = fixture("watched.c");
  execFileSync("cc", ["-g3", "-O1", source, "-o", "watched"]);
  const refused = [
    ...["total++", "total = 1", "total += 1", "cells[total--]", "*cells = 9", "(total <<= 1, 0)"],
    ...["bump()", "pointer()", "(*pointer)()", "isnan(bump())", "sum(cells[0..bump() - 5])"],
    ...["kept++", "kept = 1", "BUMP(kept)", "BUMP(total)", "sum(cells[0..kept--])", "$rdi = 1"],
    ...["$own++", '$_shell("touch made")'],
  ];
  const allowed = {
    total: "5",
    kept: "7",
    cells: "{1, 2, 3, 4}",
    "TWICE(kept)": "14",
    "total <= 5 && total != '='": "1",
    "sum(cells[1..total - 3])": "5",
    "isnan(TWICE(total))": "0",
  };
  return check(t, { program: "./watched", debugger: debuggerPath }, source, refused, allowed);
}

test("C, with macros and a variable in a register", options, async (t) => {
  const run = await checkC(t);
  assert.match(await run("print bump()"), /\b6\b/);
  assert.match(await run("print kept = 3"), /\b3\b/);
});

test("C under the newest gdb", slowOptions, async (t) => {
  await checkC(t, path.join(tools, "gdb", "bin", "gdb"));
  assert.equal(fs.existsSync("made"), false);
});

test("Fortran", options, async (t) => {
  const source = fixture("watched.f90");
  execFileSync("gfortran", ["-g", source, "-o", "watched-f90"]);
  const refused = ["total = 1", "cells(2) = 0", "bump(1)", "cells(bump(1) - 5)", "cells(mask = 1)"];
  await check(t, { program: "./watched-f90" }, source, [...refused, "sum(cells(1:bump(1) - 4))"], {
    total: "5",
    cells: "(1, 2, 3, 4)",
    "total /= 4": ".TRUE.",
    "total--1": "6",
    "sum(cells, mask=cells > mask)": "7",
    "size(cells)": "4",
  });
});

async function checkPython(t, launcher, refused, allowed, args = []) {
  const program = fixture("watched.py");
  const run = await check(t, { launcher, program, args }, program, refused, allowed);
  assert.match(await run("print state() == before"), /True/);
  assert.match(await run("print bump()"), /\b1\b/);
  assert.match(await run("print chatty"), /chat \d/);
}

const REFUSED = [
  ...["bump()", "items.pop()", "items.sort()", "list.append(items, 1)", "items.__iadd__([1])"],
  ...["random.random()", "print(1)", "os.getpid()", "Cell(1)", "setattr(cells[0], 'mass', 0)"],
  ...["(x := 1)", "[0 for items[0] in [9]]", "exec('items.pop()')", "(lambda: bump())()"],
  ...["table['b']", "table.pop('a')", "table.setdefault('c')", "'%(z)s' % table", "lazy.x"],
  ...["loud + 1", "1 + loud", "-loud", "loud[0]", "len(loud)", "loud < 1", "not loud", "loud()"],
  ...["loud and 1", "1 if loud else 2", "loud.size", "getattr(loud, 'size')", "f'{loud}'"],
  ...["items[loud]", "{loud}", "{loud: 1}", "[loud] == [1]", "1 in [loud]", "sum([loud])"],
  ...[
    "holder.get(loud)",
    "[*loud]",
    "list(numbers)",
    "[x for x in loud]",
    "sum(x for x in [loud])",
  ],
  ...["repr(chatty)", "str([chatty])", "f'{nested}'", "'%s' % chatty", "list(map(str, nested))"],
  ...["next(stream)", "list(stream)", "sum(stream)", "1 in stream", "[*cursor]", "any(stream)"],
  ...[
    "list(zip(stream))",
    "[x for x, in [stream]]",
    "dict([stream])",
    "list(holder.get('stream'))",
  ],
  ...["list(map(bump, items))", "sorted(items, key=bump)", "max([loud, loud])", "'%d' % loud"],
  ...[
    "''.join(cursor)",
    "'{0.size}'.format(loud)",
    "{1}.union(stream)",
    "{loud, *[]}",
    "{*[loud]}",
  ],
];

const ALLOWED = {
  "items[0] + len(items)": "6",
  "items[::-1]": "[2, 1, 3]",
  "sorted(items)": "[1, 2, 3]",
  "table['a'], table.get('b'), 'b' in table": "([1], None, False)",
  "[cell.mass for cell in cells if cell.mass > 2]": "[2.5]",
  "sum(cell.mass for cell in cells)": "4.0",
  "max(cells, key=lambda cell: cell.mass).mass": "2.5",
  "{i: x for i, (x, _) in enumerate(zip(items, cells))}": "{0: 3, 1: 1}",
  "loud.plain, loud is None, isinstance(loud, Loud)": "(3, False, True)",
  "holder['loud'].plain, 'loud' in holder, len(holder)": "(3, True, 2)",
  "pair.x + pair[1], Colour.RED.name": "(3, 'RED')",
  "f'{math.sqrt(items[2]):.2f}'.upper()": "'1.41'",
  "vars(cells[0]), type(loud).__name__": "({'mass': 1.5}, 'Loud')",
  chatty: "Chatty(size=2)",
  nested:
    "{Chatty(size=2): (Room(guest=Chatty(size=2)),), 1: deque(Chatty(size=2), Pair(x=1, y=2))}",
  "hidden[0]": "Ordered('a': 1)",
  "holder[chatty]": "KeyError: Chatty(size=2)",
  "cells, Colour.RED, chatty in nested":
    "([Cell(mass=1.5), Cell(mass=2.5)], <Colour.RED: 1>, True)",
  "maxval(items) + $rank": "3",
  "cells[0].other": "AttributeError: 'Cell' object has no attribute 'other'",
};

test("Python and NumPy", options, async (t) => {
  const refused = [
    ...["array.fill(0)", "array.sort()", "numpy.add(array, 1, out=array)", "array + loud"],
    ...[
      "numpy.random.rand()",
      "numpy.sum(summing)",
      "numpy.add(array, 1, array)",
      "numpy.add.at(array, 0, 1)",
    ],
  ];
  const allowed = {
    "array.clip(0, 1, array)": "ValueError: output array is read-only",
    "float(array[array > 3].sum()), array.reshape(2, 3).T.shape": "(9.0, (3, 2))",
    "float(numpy.abs(array - 1).max()), isnan(array / 0)": "(4.0, True)",
    "array.astype(numpy.int32).tolist()[5], int(numpy.linalg.norm(array))": "(5, 7)",
  };
  const both = [[...REFUSED, ...refused], { ...ALLOWED, ...allowed }];
  await checkPython(t, "/usr/bin/python3", ...both, ["numpy"]);
});

for (const version of ["3.8", "3.9", "3.12", "3.14", "3.15"]) {
  test(`Python ${version}`, slowOptions, (t) =>
    checkPython(t, path.join(tools, `python${version}`, "bin", "python"), REFUSED, ALLOWED),
  );
}

test("PyTorch", slowOptions, (t) => {
  const refused = [
    ...["tensor.add_(1)", "tensor.zero_()", "torch.abs(tensor, out=tensor)", "torch.rand(1)"],
    ...["model(tensor[:2])", "model.double()", "model[0].weight.sum().backward()"],
  ];
  const allowed = {
    "tensor.sum().item(), tensor[1:].shape[0], torch.isnan(tensor).any().item()": "(6.0, 3, False)",
    "tuple(model[0].weight.shape), model[0].weight.grad": "((1, 2), None)",
    "sum(p.numel() for p in model.parameters()), (model[0].bias * 2).grad_fn": "(3, None)",
  };
  return checkPython(t, path.join(tools, "torch", "bin", "python"), refused, allowed, ["torch"]);
});
