// A program with a function that returns only when the test says so. `print held()` is then a
// command during which gdb is busy for as long as the test likes.
const { execFileSync } = require("node:child_process");
const { on } = require("node:events");
const fs = require("node:fs");

const source = `#include <fcntl.h>
#include <unistd.h>
int held(void)
{
    close(creat("entered", 0600));
    while (access("released", F_OK) != 0) {
        usleep(10000);
    }
    return 7;
}
int main(void)
{
    for (;;) {
        pause();
    }
}
`;

// Builds ./slow in the current folder.
function buildSlowCall() {
  for (const file of ["entered", "released"]) fs.rmSync(file, { force: true });
  fs.writeFileSync("slow.c", source);
  execFileSync("gcc", ["-g", "slow.c", "-o", "slow"]);
  return { entered, release: () => fs.writeFileSync("released", "") };
}

async function entered() {
  const watcher = fs.watch(".");
  const changes = on(watcher, "change");
  while (!fs.existsSync("entered")) await changes.next();
  watcher.close();
}

module.exports = { buildSlowCall };
