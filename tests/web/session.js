// A `rankle debug --web`, and a headless browser. $RANKLE is the program, and $RANKLE_BROWSER is
// "chromium", which is the default, or "firefox".
const assert = require("node:assert/strict");
const { execSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const path = require("node:path");
const readline = require("node:readline");
const playwright = require("playwright-core");
const { scratch } = require("../support/scratch");

const browserName = process.env.RANKLE_BROWSER ?? "chromium";
const FIREFOX_DOWNLOADS = path.join(scratch, "downloads");

async function serve(t, words, env = {}) {
  const [command, ...rest] = words[0] === "replay" ? words : ["debug", ...words];
  const rankle = spawn(process.env.RANKLE, [command, "--web", ...rest], {
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...process.env, ...env },
  });
  const ended = once(rankle, "exit");
  let expected = [0, null];
  t.after(async () => {
    rankle.kill("SIGTERM");
    assert.deepEqual(await ended, expected);
  });
  let printed = "";
  for await (const line of readline.createInterface(rankle.stdout)) {
    printed += `${line}\n`;
    if (line.startsWith("Ctrl-C")) break;
  }
  async function killRankle() {
    expected = [null, "SIGKILL"];
    rankle.kill("SIGKILL");
    await ended;
  }
  return { rankle, ended, killRankle, printed, url: new URL(/http:\S+/.exec(printed)[0]) };
}

const locate = (program) => execSync(`command -v ${program}`).toString().trim();

// Playwright turns off each browser's updates and reports. The options here turn off the rest.
const BROWSERS = {
  chromium: () =>
    playwright.chromium.launch({
      executablePath: locate("chromium"),
      chromiumSandbox: process.getuid() !== 0,
      args: ["--disable-quic"],
    }),
  // This drives an unpatched Firefox, through WebDriver BiDi.
  firefox: () =>
    playwright._bidiFirefox.launch({
      executablePath: locate("firefox-esr || command -v firefox"),
      env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
      firefoxUserPrefs: {
        "browser.download.alwaysOpenPanel": false,
        "browser.download.dir": FIREFOX_DOWNLOADS,
        "browser.download.folderList": 2,
        "network.captive-portal-service.enabled": false,
        "network.dns.disabled": true,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
      },
    }),
};

function launchBrowser() {
  const launch = BROWSERS[browserName];
  assert.ok(launch, `$RANKLE_BROWSER must be ${Object.keys(BROWSERS).join(" or ")}`);
  return launch();
}

module.exports = { serve, launchBrowser, browserName, FIREFOX_DOWNLOADS };
