// Runs the tests of all page*.test.js in one process, so that `make test` starts only one browser.
const fs = require("node:fs");

for (const name of fs.readdirSync(__dirname)) {
  if (/^page.*\.test\.js$/.test(name)) require(`./${name}`);
}
