// What every test of a page needs: a folder of its own, a browser of a laptop's size, and a visitor.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const path = require("node:path");
const { after, test } = require("node:test");
const { root } = require("../support/scratch");
const { launchBrowser, serve } = require("./session");
const { openTunnel } = require("./tunnel");
const { Visitor } = require("./visitor");

const viewport = { width: 1366, height: 768 };
const timeout = 240_000;

let browser;
after(async () => (await browser)?.close());

function pageTest(name, body) {
  test(name, { timeout }, body);
}

/** Is only for `make test-full`. */
function slowPageTest(name, body) {
  test(name, { timeout, skip: process.env.RANKLE_TEST_MODE !== "slow" }, body);
}

/** Returns a visitor of `url`. The test fails if a script does, or if another server is asked. */
async function open(t, url) {
  const context = await (await (browser ??= launchBrowser())).newContext({ viewport });
  t.after(() => context.close());
  const user = await Visitor.open(context, url);
  t.after(() => assert.deepEqual(user.troubles, []));
  return user;
}

/**
 * Starts `rankle debug --web` with `words`, and returns a visitor that also has what serve() returns.
 * With `tunnel`, the page is reached through `user.tunnel`.
 */
async function visit(t, words, { env, tunnel: hasTunnel } = {}) {
  browser ??= launchBrowser();
  const session = await serve(t, words, env);
  const tunnel = hasTunnel && (await openTunnel(t, session.url));
  return Object.assign(await open(t, (tunnel || session).url), session, { tunnel });
}

/** Builds examples/NAME.c into ./NAME with Open MPI. Returns the source's path. */
function buildExample(name) {
  const source = path.join(root, "examples", `${name}.c`);
  execFileSync("mpicc.openmpi", ["-g", source, "-o", name]);
  return source;
}

/** Returns the words for visit() that launch `program` with Open MPI. */
function mpirun(size, ...program) {
  return ["--", "mpirun.openmpi", "-n", String(size), ...program];
}

module.exports = { pageTest, slowPageTest, open, visit, buildExample, mpirun };
