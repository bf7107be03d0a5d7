// What the server refuses, and how its sessions end.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { test } = require("node:test");
const { scratch } = require("../support/scratch");
const { buildSlowCall } = require("../support/slow_call");
const { serve } = require("./session");

const options = { timeout: 90_000 };
fs.writeFileSync("tiny.c", "int main(void)\n{\n    for (;;) {\n    }\n}\n");
fs.writeFileSync("private.c", "secret\n");
execFileSync("gcc", ["-g", "tiny.c", "-o", "tiny"]);

async function send(url, path, body, headers = {}) {
  const request = http.request(new URL(path.includes("?") ? path : path + url.search, url), {
    method: body ? "POST" : "GET",
    headers,
    agent: false,
  });
  request.end(typeof body === "object" ? JSON.stringify(body) : body);
  const [response] = await once(request, "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

async function ask(url, path, question) {
  return JSON.parse((await send(url, path, question)).body);
}

test("only the user's own page is answered", options, async (t) => {
  const { url, printed } = await serve(t, ["--", "./tiny"]);
  const mark = { line: "shell touch mark" };
  const wrong = url.search.slice(0, -1) + (url.search.endsWith("0") ? "1" : "0");
  assert.match(printed, new RegExp(`ssh -N -L ${url.port}:127.0.0.1:${url.port} \\S+@\\S+`));
  assert.match(url.search, /^\?token=[0-9a-f]{48}$/);
  for (const [path, body, headers] of [
    ["/?"],
    ["/main.js?"],
    ["/run?", mark],
    ["/run?token=", mark],
    [`/run${wrong}`, mark],
    [`/run${url.search}0`, mark],
    ["/run", mark, { Origin: "http://elsewhere.invalid" }],
    ["/run", mark, { Origin: "null" }],
    ["/run", mark, { Origin: "http://127.0.0.1:1" }],
    ["/run", mark, { Host: "elsewhere.invalid", Origin: "http://elsewhere.invalid" }],
    ["/", undefined, { Host: "localhost.elsewhere.invalid" }],
  ]) {
    assert.equal(
      (await send(url, path, body, headers)).status,
      403,
      `${path} ${JSON.stringify(headers)}`,
    );
  }
  assert.ok(!fs.existsSync("mark"));
  await send(url, "/run", mark, { Host: "localhost:9", Origin: "http://localhost:9" });
  assert.ok(fs.existsSync("mark"), "ssh may forward another port");
  assert.match((await send(url, "/")).headers["content-security-policy"], /default-src 'none'/);

  const port = Number(url.port).toString(16).toUpperCase().padStart(4, "0");
  const listening = fs
    .readFileSync("/proc/net/tcp", "utf8")
    .match(new RegExp(`\\w+(?=:${port} 00000000:0000 0A)`, "g"));
  assert.deepEqual(listening, ["0100007F"]);
  const taken = spawnSync(process.env.RANKLE, [
    "debug",
    "--web",
    "--port",
    url.port,
    "--",
    "./tiny",
  ]);
  assert.equal(taken.status, 2);
  assert.match(taken.stderr.toString(), /choose another --port/);
});

test("only the job's sources are served, and bad questions change nothing", options, async (t) => {
  const { url } = await serve(t, ["--", "./tiny"]);
  await ask(url, "/run", { line: `break ${scratch}/private.c:1` });
  assert.deepEqual(await ask(url, "/files", {}), { files: [`${scratch}/tiny.c`] });
  assert.match((await ask(url, "/source", { file: `${scratch}/tiny.c` })).text, /^int main/);
  for (const file of [`${scratch}/private.c`, `${scratch}/tiny.c/../private.c`, "private.c", 7]) {
    assert.match((await ask(url, "/source", { file })).error, /does not name that file/);
  }
  assert.equal((await send(url, "/private.c")).status, 404);
  for (const body of ["{", "[]", JSON.stringify({ line: "x".repeat(2 << 20) })]) {
    assert.equal((await send(url, "/run", body)).status, 400);
  }
  for (const path of ["/run", "/array", "/variables"]) {
    assert.match((await ask(url, path, { ranks: "$nobody" })).error, /there is no set/);
  }
  for (const path of [
    "/run",
    "/list",
    "/notes",
    "/completions",
    "/array",
    "/variables",
    "/stacks",
    "/other",
  ]) {
    assert.equal(
      (await send(url, path, { line: 1, watches: [{}], open: 2, expression: [] })).status,
      200,
    );
  }
  assert.equal((await ask(url, "/run", { line: "print 6 * 7" })).said[0].text, "42");
});

test("actions refuse bad requests, and are logged as commands", options, async (t) => {
  fs.writeFileSync("a b.c", "int n;\nint main(void)\n{\n    n++;\n    return n;\n}\n");
  execFileSync("gcc", ["-g", "a b.c", "-o", "spaced"]);
  const { url } = await serve(t, ["--", "./spaced"]);
  const say = async (path, question) => (await ask(url, path, question)).said[0]?.text;
  for (const [path, question] of [
    ["/resume", {}],
    ["/resume", { verb: "leap" }],
    ["/resume", { verb: "jump" }],
    ["/focus", { ranks: { a: "1" } }],
    ["/focus", { ranks: { nobody: "0" } }],
    ["/focus", { ranks: [] }],
    ["/assign", { expression: "n" }],
    ["/input", { app: "nobody" }],
  ]) {
    assert.ok((await ask(url, path, question)).error, JSON.stringify([path, question]));
  }
  const file = `${scratch}/a b.c`;
  assert.match(await say("/add_breakpoint", { file, line: 5 }), /^Breakpoint 1/);
  await ask(url, "/set_condition", { number: 1, condition: "n == 42" });
  await ask(url, "/assign", { expression: "n", value: "41", ranks: { a: "0" } });
  assert.equal(await say("/name_focus", { name: "$one" }), "$one: $a{0}");
  assert.match(await say("/delete_breakpoint", { number: 7 }), /there is no breakpoint 7/);
  assert.match(await say("/select_gpu_thread", { block: "x" }), /INDEX is 12/);
  await ask(url, "/resume", { verb: "continue" });
  await ask(url, "/run", { line: "wait" });
  assert.equal(await say("/run", { line: "print n" }), "42");
  const [verdict] = (await ask(url, "/verdict", {})).verdicts;
  assert.deepEqual(verdict.positions, [{ ranks: "0", file, line: 5 }]);
  assert.match(await say("/restart", {}), /^At the start/);

  // A tracepoint with other values is a new one. One that is refused leaves the old.
  await ask(url, "/add_breakpoint", { file, line: 4, traced: "n" });
  await ask(url, "/enable_breakpoint", { number: 2, is_enabled: false });
  await ask(url, "/edit_breakpoint", { number: 2, text: "n + 1, if n" });
  await ask(url, "/edit_breakpoint", { number: 3, text: "n if nothing" });
  assert.match((await ask(url, "/edit_breakpoint", { number: 2, text: "" })).error, /there is no/);
  const { breakpoints } = (await ask(url, "/updates", { version: 0, number: 0 })).state;
  assert.deepEqual(
    breakpoints.map(({ number, traced, condition, disabled }) => [
      number,
      traced,
      condition,
      disabled,
    ]),
    [
      [1, undefined, "n == 42", undefined],
      [3, "n + 1,", "n", true],
    ],
  );

  const { prompt } = await ask(url, "/updates", { version: 0, number: 0 });
  const lines = prompt.map((entry) => entry.text);
  for (const line of [`break '${file}':5`, "condition 1 n == 42", "set var n = 41", "start"]) {
    assert.ok(lines.includes(line), `${line} is not among ${lines.join("; ")}`);
  }
});

test(
  "a session outlives its terminal, and a long command can be interrupted",
  options,
  async (t) => {
    const { url, rankle } = await serve(t, ["--", "./tiny"]);
    rankle.kill("SIGHUP");
    await ask(url, "/run", { line: "continue" });
    const waiting = ask(url, "/run", { line: "wait" });
    for (let news = {}; news.busy !== "wait";) {
      news = await ask(url, "/updates", { version: news.version, number: news.number });
    }
    await ask(url, "/interrupt", {});
    assert.match((await waiting).said[0].text, /^Halted/);
    assert.equal((await ask(url, "/run", { line: "print 1" })).said[0].text, "1");
  },
);

test("the page is heard while gdb is busy", options, async (t) => {
  const call = buildSlowCall();
  const { url } = await serve(t, ["--", "./slow"]);
  const printing = ask(url, "/run", { line: "print held()" });
  await call.entered();
  assert.equal((await ask(url, "/updates", {})).busy, "print held()");
  assert.equal((await send(url, "/")).status, 200);
  assert.deepEqual(await ask(url, "/interrupt", {}), {});
  assert.equal((await printing).said[0].body.kind, "interrupted");
  call.release();
  assert.equal((await ask(url, "/run", { line: "print 1" })).said.at(-1).text, "1");
});

test("a launch that fails says why on the terminal", () => {
  const { status, stdout, stderr } = spawnSync(process.env.RANKLE, [
    "debug",
    "--web",
    "--",
    "mpirun.openmpi",
    "-n",
    "1",
    "./absent",
  ]);
  assert.equal(status, 2);
  assert.match(stdout.toString(), /absent/);
  assert.match(stderr.toString(), /no rank had started/);
});

test("digests ignore addresses, but not numbers in hexadecimal", options, async (t) => {
  const { url } = await serve(t, ["--", "./tiny"]);
  const watches = ["(int *)16", "(int *)32", "/x 16", "/x 32", "nothing"];
  const found = (await ask(url, "/variables", { watches })).watches;
  assert.equal(found[0].digest, found[1].digest);
  assert.notEqual(found[2].digest, found[3].digest);
  assert.deepEqual(
    found.map((variable) => variable.is_whole),
    [true, true, true, true, false],
  );
});

test("MPI_Abort is a fault, as it is in an editor", options, async (t) => {
  fs.writeFileSync(
    "quit.c",
    "#include <mpi.h>\nint main(void)\n{\n    MPI_Init(0, 0);\n    MPI_Abort(MPI_COMM_WORLD, 3);\n}\n",
  );
  execFileSync("mpicc.mpich", ["-g", "quit.c", "-o", "quit"]);
  const { url } = await serve(t, ["--", "mpirun.mpich", "-n", "1", "./quit"]);
  const readState = async () =>
    (await ask(url, "/updates", { version: 0, number: 0 })).state.apps[0].states[0];
  assert.ok(!(await readState()).is_fault);
  await ask(url, "/resume", { verb: "continue" });
  await ask(url, "/run", { line: "wait" });
  const { is_fault, title } = await readState();
  assert.ok(is_fault);
  assert.match(title, /^Ending the job.* at quit.c:5$/);
});
