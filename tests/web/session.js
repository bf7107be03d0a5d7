// A `rankle debug --web`, and a headless Chromium on its page. $RANKLE is the program.
// With $SCREENSHOTS set, pictures go into that folder.
const assert = require("node:assert/strict");
const { execSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const path = require("node:path");
const readline = require("node:readline");
const { chromium } = require("playwright-core");

const PATIENCE_MS = 60_000;

async function serve(t, words, env = {}) {
  const rankle = spawn(process.env.RANKLE, ["debug", "--web", ...words], {
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...process.env, ...env },
  });
  const ended = once(rankle, "exit");
  t.after(async () => {
    rankle.kill("SIGTERM");
    assert.deepEqual(await ended, [0, null]);
  });
  let printed = "";
  for await (const line of readline.createInterface(rankle.stdout)) {
    printed += `${line}\n`;
    if (line.startsWith("Ctrl-C")) break;
  }
  return { rankle, ended, printed, url: new URL(/http:\S+/.exec(printed)[0]) };
}

function launchBrowser() {
  return chromium.launch({
    executablePath: execSync("command -v chromium").toString().trim(),
    chromiumSandbox: process.getuid() !== 0,
    args: ["--disable-quic"],
  });
}

// A user's moves, by what is written on the page.
class Visitor {
  // Scripts' errors, and requests to other servers.
  static troubles = [];

  static async open(t, browser, url) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => Visitor.troubles.push(error.stack));
    page.on(
      "request",
      (request) =>
        request.url().startsWith(url.host ? url.origin : url.href) ||
        Visitor.troubles.push(request.url()),
    );
    t.after(() => page.close());
    await page.goto(url.href);
    return Object.assign(new Visitor(), { page });
  }

  async sees(selector, hasText) {
    await this.page
      .locator(selector, { hasText })
      .first()
      .waitFor({ state: "attached" })
      .catch(async () => {
        await this.shoot("failure");
        assert.fail(`no ${selector} has ${hasText}:\n${await this.page.innerText("body")}`);
      });
  }

  misses(selector, hasText) {
    return this.page.locator(selector, { hasText }).first().waitFor({ state: "detached" });
  }

  click(name, role = "button") {
    return this.page.getByRole(role, { name, exact: true }).first().click();
  }

  async type(label, text) {
    const field = this.page.getByLabel(label, { exact: true });
    await field.fill(text);
    await field.press("Enter");
  }

  clickLine(line, modifiers = []) {
    return this.page
      .locator(".cm-lineNumbers")
      .getByText(String(line), { exact: true })
      .last()
      .click({ modifiers });
  }

  seesValue(name, text) {
    return this.sees(`.variables [data-name="${name}"] > .row .value`, text);
  }

  async shoot(name) {
    if (process.env.SCREENSHOTS) {
      await this.page.mouse.move(0, 0);
      await this.page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
      await this.page.waitForTimeout(800);
      await this.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    }
  }
}

module.exports = { serve, launchBrowser, Visitor };
