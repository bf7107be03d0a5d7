// Moves a test into a folder of its own, and lets Open MPI run there on few cores.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const root = path.join(__dirname, "..", "..");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "rankle-js-"));

Object.assign(process.env, {
  OMPI_ALLOW_RUN_AS_ROOT: "1",
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
  OMPI_MCA_rmaps_base_oversubscribe: "1",
  OMPI_MCA_mpi_yield_when_idle: "1",
  OMPI_MCA_orte_tmpdir_base: scratch,
});
process.chdir(scratch);
process.on("exit", () => fs.rmSync(scratch, { recursive: true }));

function fixture(name) {
  return path.join(root, "tests", "fixtures", name);
}

function lineOf(file, text) {
  return (
    fs
      .readFileSync(file, "utf8")
      .split("\n")
      .findIndex((line) => line.includes(text)) + 1
  );
}

module.exports = { root, scratch, fixture, lineOf };
