// Kernels, under stand-ins for the vendors' debuggers.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { fixture, lineOf, root, scratch } = require("../support/scratch");
const { slowPageTest, visit } = require("./harness");

slowPageTest("kernels, under a stand-in for ROCgdb", async (t) => {
  const source = fixture("waves.c");
  fs.mkdirSync("bin");
  fs.symlinkSync(path.join(root, "tests", "gpu", "standin_rocgdb.py"), "bin/rocgdb");
  execFileSync("cc", ["-g", "-pthread", source, "-o", "waves"]);
  const user = await visit(
    t,
    [
      "-ex",
      `break ${lineOf(source, "at: kernel")} if block == 1`,
      "-ex",
      "continue",
      "--",
      "mpirun.openmpi",
      "-n",
      "2",
      "./waves",
    ],
    { env: { PATH: `${scratch}/bin:${process.env.PATH}` } },
  );
  await user.sees(".frame", /^GPUsmooth/);
  await user.click("GPU", "tab");
  await user.sees(".gpu", "GPU 0  Stand-in");
  await user.sees(".gpu .line", "0-1smooth <<<2, 3>>>2 of 2 blocks running");
  await user.shoot("gpu");
  await user.type("Block", "0");
  await user.seesValue("block", /^0$/);
  await user.type("Thread", "2");
  await user.sees(".gpu", "On the GPU in block 0, thread 2");
  await user.page.locator(".gpu button", { hasText: "from block 1" }).click();
  await user.seesValue("block", /^1$/);
});

slowPageTest("a kernel's fault, under a stand-in for cuda-gdb", async (t) => {
  const source = fixture("waves.c");
  fs.symlinkSync(path.join(root, "tests", "gpu", "standin_cuda_gdb.py"), "cuda-gdb");
  execFileSync("cc", ["-g", "-pthread", source, "-o", "wild"]);
  const debug = ["--debugger", `${scratch}/cuda-gdb`, "-ex", "continue"];
  const user = await visit(t, [...debug, "--", "./wild", "wild"]);
  await user.sees(".cm-line.tint", "at: scale");
  await user.sees(".frame", /^GPUscale/);
  await user.click("GPU", "tab");
  await user.sees(".gpu", `The warp ran on to smooth at waves.c:${lineOf(source, "at: store")}`);
  await user.shoot("gpu-fault");
});
