// Prints how many milliseconds the page takes to draw each update, for each job given as SIZE:PLACES:
// a line of the clock's times, and a line of its main thread's processor times.
// The page is the real one. A job of one rank serves it, and the updates and answers are made up here.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
require("../tests/support/scratch");
const { launchBrowser, serve } = require("../tests/web/session");

const UPDATES = 41;
const LOGGED_STOPS = 64; // As in src/faces/web/web_prompt.c.
const FILE = "/simulated/solve.c";

// Neighbours are never in one place, which is the worst case for sets of ranks.
function simulate(size, places, epoch) {
  const groups = Array.from({ length: places }, (_, place) => {
    const ranks = Array.from({ length: size / places }, (_, index) => index * places + place);
    const line = 1 + ((place + epoch) % 200);
    const title = `Update ${epoch}, f${place} at solve.c:${line}`;
    return { ranks: ranks.join(), state: "stopped", file: FILE, line, title };
  });
  const stops = groups.slice(0, LOGGED_STOPS).map((group, place) => ({
    ...group,
    app: "a",
    number: epoch * places + place,
    text: `${group.title}\n${group.line}  x = f(x) + 1;`,
  }));
  const node = { heading: false, threads: 1, gpu: false, repeats: 1, children: [], omitted: 0 };
  const frames = groups.slice(0, 100).map((group) => ({ ...node, ...group, label: group.title }));
  const columns = Array.from({ length: Math.min(size, 64) }, (_, x) => [x, x + epoch]);
  const variable = { ranks: "", text: `min ${epoch}`, columns, omitted: 0 };
  return {
    updates: {
      version: epoch,
      number: epoch * places,
      state: {
        epoch,
        apps: [{ name: "a", size, states: groups }],
        breakpoints: [],
        sets: {},
        notes: {},
      },
      prompt: stops,
      output: [],
      trace: [],
    },
    stacks: {
      trees: [{ app: "a", root: { ...node, children: frames } }],
    },
    variables: {
      watches: [],
      locals: Array.from({ length: 20 }, (_, index) => ({
        ...variable,
        key: `${index}`,
        name: `v${index}`,
      })),
    },
    files: { files: [FILE] },
    source: { file: FILE, text: "x = f(x) + 1;\n".repeat(2000) },
  };
}

// Runs in the page. For each response, times from its arrival to the end of the frame that shows it.
function instrument() {
  const { json } = Response.prototype;
  window.times = [];
  Response.prototype.json = async function () {
    const start = performance.now();
    const body = await json.call(this);
    setTimeout(() =>
      requestAnimationFrame(() => setTimeout(() => window.times.push(performance.now() - start))),
    );
    return body;
  };
}

async function measure(browser, url, size, places) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  let answers, release, followers;
  await page.addInitScript(instrument);
  await page.route(/\/(updates|stacks|variables|files|source)\?/, async (route) => {
    const path = new URL(route.request().url()).pathname.slice(1);
    if (path === "updates") await new Promise((resolve) => (release = resolve));
    else await followers;
    await route.fulfill({ json: answers[path] });
  });
  await page.goto(url.href);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const readBusyMs = async () =>
    1000 *
    (await devtools.send("Performance.getMetrics")).metrics.find(
      ({ name }) => name === "TaskDuration",
    ).value;
  const [slowest, busy] = [[], []];
  for (let epoch = 1; epoch <= UPDATES; epoch++) {
    await page.waitForTimeout(300);
    await page.evaluate(() => (window.times = []));
    answers = simulate(size, places, epoch);
    // Every other update is drawn before its stacks and variables come, to time those apart.
    let releaseFollowers;
    followers = epoch % 2 ? undefined : new Promise((resolve) => (releaseFollowers = resolve));
    const marks = [await readBusyMs()];
    release();
    if (followers) {
      await page.waitForFunction(() => window.times.length > 0, null, { polling: 200 });
      marks.push(await readBusyMs());
      releaseFollowers();
    }
    await page.waitForFunction(
      (start) => document.querySelector(".frame")?.textContent.startsWith(start),
      `Update ${epoch},`,
      { polling: 200 },
    );
    await page.waitForTimeout(300);
    marks.push(await readBusyMs());
    if (followers) busy.push(Math.max(marks[1] - marks[0], marks[2] - marks[1]));
    else slowest.push(await page.evaluate(() => Math.max(...window.times)));
  }
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${size}-${places}.png` });
  await page.close();
  return [slowest.slice(1), busy]; // The first sets the page up.
}

async function main() {
  const endings = [];
  fs.writeFileSync("idle.c", "int main(void) {}\n");
  execFileSync("cc", ["-g", "idle.c", "-o", "idle"]);
  const { url } = await serve({ after: (ending) => endings.push(ending) }, ["--", "./idle"]);
  const browser = await launchBrowser();
  try {
    for (const job of process.argv.slice(2)) {
      for (const times of await measure(browser, url, ...job.split(":").map(Number)))
        console.log(times.map((time) => time.toFixed(1)).join(" "));
    }
  } finally {
    await Promise.all([browser.close(), ...endings.map((ending) => ending())]);
  }
}

main();
