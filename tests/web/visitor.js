// A person at a page. Every move is made of real key and mouse events, and finds its target by what
// is written on the page. With $SCREENSHOTS set, pictures go into that folder.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { browserName, FIREFOX_DOWNLOADS } = require("./session");

const PATIENCE_MS = 60_000;

class Visitor {
  /** Scripts' errors, and requests to other servers. */
  troubles = [];

  static async open(context, url) {
    const page = await context.newPage();
    const user = Object.assign(new Visitor(), { page, address: url });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => user.troubles.push(error.stack));
    page.on("dialog", (dialog) => dialog.accept());
    const own = [url.host ? url.origin : url.href, "blob:", "data:"];
    page.on("request", (request) => {
      if (!own.some((start) => request.url().startsWith(start))) user.troubles.push(request.url());
    });
    await page.goto(url.href);
    return user;
  }

  /** Returns a visitor of the same address in another tab. */
  async openTab() {
    const other = await Visitor.open(this.page.context(), this.address);
    other.troubles = this.troubles;
    return other;
  }

  find(selector, hasText) {
    return this.page.locator(selector, { hasText }).first();
  }

  field(label) {
    return this.page.getByLabel(label, { exact: true }).first();
  }

  async #await(waiting, complaint) {
    try {
      await waiting;
    } catch {
      const text = await this.page.innerText("body");
      await this.shoot("failure");
      assert.fail(`${complaint}:\n${text}`);
    }
  }

  sees(selector, hasText) {
    const waiting = this.find(selector, hasText).waitFor({ state: "attached" });
    return this.#await(waiting, `no ${selector} has ${hasText}`);
  }

  misses(selector, hasText) {
    const waiting = this.find(selector, hasText).waitFor({ state: "detached" });
    return this.#await(waiting, `a ${selector} still has ${hasText}`);
  }

  /** Waits until `test`, which is run on the first such element, returns true. */
  seesThat(element, test, argument) {
    const poll = async (deadline) => {
      while (!(await element.evaluate(test, argument))) {
        assert.ok(Date.now() < deadline);
        await this.page.waitForTimeout(50);
      }
    };
    return this.#await(poll(Date.now() + PATIENCE_MS), `${element}: not ${test} for ${argument}`);
  }

  seesValue(name, text) {
    return this.sees(`.variables [data-name="${name}"] > .row .value`, text);
  }

  seesInField(label, text) {
    return this.seesThat(this.field(label), (input, wanted) => input.value === wanted, text);
  }

  /** Waits until the element is neither scrolled away nor covered. */
  seesOnScreen(selector, hasText) {
    return this.seesThat(this.find(selector, hasText), (element) => {
      const { left, top, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + 4, top + height / 2));
    });
  }

  click(name, role = "button") {
    return this.page.getByRole(role, { name, exact: true }).first().click();
  }

  clickOn(selector, hasText) {
    return this.find(selector, hasText).click();
  }

  /** Scrolls the source with the wheel if need be, and clicks on the number of `line`. */
  async clickLine(line, modifiers = [], button = "left") {
    const numbers = this.page.locator(".cm-lineNumbers .cm-gutterElement:visible");
    const number = numbers.filter({ hasText: new RegExp(`^${line}$`) });
    await numbers.first().waitFor();
    while ((await number.count()) === 0)
      await this.scrollSource(line < Number(await numbers.first().innerText()) ? -400 : 400);
    await number.click({ modifiers, button });
  }

  async scrollSource(pixels) {
    const { x, y, width, height } = await this.find(".editor").boundingBox();
    await this.page.mouse.move(x + width - 30, y + height / 2);
    await this.page.mouse.wheel(0, pixels);
  }

  /** Presses a key such as "Enter" or "Control+a", wherever the keyboard is. */
  press(key) {
    return this.page.keyboard.press(key);
  }

  /** Types `text`, wherever the keyboard is. */
  keys(text) {
    return this.page.keyboard.type(text);
  }

  /** Clicks into a field, replaces its text, and presses Enter. */
  async type(label, text) {
    await this.field(label).click();
    await this.press("Control+a");
    await (text ? this.keys(text) : this.press("Backspace"));
    await this.press("Enter");
  }

  /** Goes to an option of a list with the arrow keys. */
  async choose(label, option) {
    const list = this.field(label);
    await list.locator("option", { hasText: option }).first().waitFor({ state: "attached" });
    const options = await list.locator("option").allTextContents();
    const selected = () => list.evaluate((select) => select.selectedIndex);
    for (let index; (index = await selected()) !== options.indexOf(option);)
      await list.press(index < options.indexOf(option) ? "ArrowDown" : "ArrowUp");
  }

  /** Returns the text of the file that the button saves. */
  async exportCsv() {
    if (browserName === "firefox") return this.#saveInFirefox("Export CSV");
    const [download] = await Promise.all([
      this.page.waitForEvent("download"),
      this.click("Export CSV"),
    ]);
    return fs.readFileSync(await download.path(), "utf8");
  }

  // Playwright hears of no download from Firefox, which writes NAME.part and then renames it.
  async #saveInFirefox(button) {
    fs.rmSync(FIREFOX_DOWNLOADS, { recursive: true, force: true });
    fs.mkdirSync(FIREFOX_DOWNLOADS);
    await this.click(button);
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline;) {
      const name = fs.readdirSync(FIREFOX_DOWNLOADS).find((own) => !own.endsWith(".part"));
      const file = name && path.join(FIREFOX_DOWNLOADS, name);
      if (file && fs.statSync(file, { throwIfNoEntry: false })?.size)
        return fs.readFileSync(file, "utf8");
      await this.page.waitForTimeout(50);
    }
    assert.fail(`${button} has saved no file`);
  }

  /** Returns all commands that the session has run, as the tab Prompt lists them. */
  async commands() {
    await this.click("Prompt", "tab");
    const marker = `echo ${Date.now()}`;
    await this.type("Command", marker);
    await this.sees(".command", marker);
    const lines = await this.page.locator(".command").allTextContents();
    return lines.filter((line) => !/^echo \d+$/.test(line));
  }

  async shoot(name) {
    if (process.env.SCREENSHOTS) {
      await this.page.mouse.move(0, 0);
      // A page without a connection stays stale.
      await this.find("[aria-busy=true]")
        .waitFor({ state: "detached", timeout: 10_000 })
        .catch(() => {});
      await this.page.waitForTimeout(800);
      await this.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    }
  }
}

module.exports = { Visitor };
