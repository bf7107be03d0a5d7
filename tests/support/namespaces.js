// Runs a file of tests where it sees no processes but its own.
const { spawnSync } = require("node:child_process");

// The shell is process 1, and collects orphans. Names that are made of a process id could be another
// namespace's too, so the sockets and /dev/shm are private as well.
const INIT = 'ip link set lo up && mount -t tmpfs none /dev/shm && "$@"; exit';

/** Returns only in the new namespaces. The first process exits with the status of the one there. */
function restartInOwnNamespaces() {
  if (process.env.RANKLE_TEST_IS_ISOLATED) return;
  const node = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const { status, error } = spawnSync(
    "unshare",
    ["-Urnpf", "--mount-proc", "--kill-child", "sh", "-c", INIT, "sh", ...node],
    { stdio: "inherit", env: { ...process.env, RANKLE_TEST_IS_ISOLATED: "1" } },
  );
  if (error) throw error;
  process.exit(status ?? 1);
}

module.exports = { restartInOwnNamespaces };
