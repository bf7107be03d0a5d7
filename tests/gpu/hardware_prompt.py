"""`rankle debug` under cuda-gdb."""

import os
import re
import shutil
import unittest

from hardware import RANKLE, deadline, job, line_of, run, steer


class Prompt(unittest.TestCase):
    @deadline(20)
    def test_kernel(self):
        expected = [
            (f"break kernels.cu:{line_of('smooth')} if i == 790", "Breakpoint 1 at"),
            ("continue", "Breakpoint 1 on the GPU in block 12, thread 22, smooth"),
            ("info gpu devices", r"GPU \d"),
            ("info gpu kernels", "smooth <<<16, 64>>>"),
            ("info gpu threads", "threads? in smooth"),
            ("backtrace", r"(?s)main .*kernel smooth"),
            ("print tile[22]", "790$"),
            ("print weights[1]", "0.5$"),
            ("gpu thread 23", "block 12, thread 23"),
            ("cuda thread 22", "block 12, thread 22"),
            ("set var tile[22] = 5", "^$"),
            ("print tile[22]", "5$"),
            ("set var window[1] = 1000", "^$"),
            ("delete", "^$"),
            ("next", "On the GPU in block 12"),
            ("print values[790]", "1395$"),
            ("set var values[790] = 7", "^$"),
            ("print values[790]", "7$"),
            ("continue", "Exited with status 0"),
        ]
        answers = steer("kernel", ["./G"], *(command for command, _ in expected))
        self.assertEqual(len(answers), len(expected))
        for (command, pattern), answer in zip(expected, answers):
            with self.subTest(command):
                self.assertRegex(answer, pattern)

    @deadline(16)
    def test_fault_is_at_its_instruction(self):
        place = rf"kernels\.cu:{line_of('store')}\b"
        for build in ("G", "lineinfo"):
            with self.subTest(build):
                stop, verdict, tree = steer(f"fault-{build}", [f"./{build}", "fault"],
                                            "continue", "why", "backtrace")
                self.assertRegex(stop, rf"CUDA_EXCEPTION.* on the GPU in block 5, .* at {place}")
                self.assertRegex(verdict, rf"(?s)illegal\s+address.*block\s+5,.*\sat\s+{place}")
                self.assertRegex(tree, rf"store +{place}.*\n.*at fault")
                self.assertEqual("warp ran on" in stop, "warp ran on" in tree)

    @deadline(10)
    def test_kernel_that_is_never_hit(self):
        """Only smooth is launched. Its line is in place, and its condition is never true."""
        done = run("env", "CUDA_MODULE_LOADING=LAZY", RANKLE, "debug", "--batch",
                   "-ex", f"break kernels.cu:{line_of('barrier')}",
                   "-ex", f"break kernels.cu:{line_of('smooth')} if i < 0", "-ex", "continue",
                   "--", "./G")
        output = done.stdout + done.stderr
        self.assertRegex(output, "Breakpoint 1 .* never hit: its kernel was never loaded")
        self.assertRegex(output, "Breakpoint 2 .* never hit: it was not reached, or its condition")

    @deadline(10)
    def test_without_cuobjdump(self):
        """It runs a copy of cuda-gdb in a folder of its own."""
        folder = os.path.dirname(os.path.realpath(shutil.which("cuda-gdb")))
        if shutil.which("cuobjdump", path="/usr/bin:/bin"):
            self.skipTest("cuobjdump is among the system's programs")
        os.makedirs("bare/bin", exist_ok=True)
        self.addCleanup(shutil.rmtree, "bare")
        os.symlink(os.path.join(folder, "..", "lib"), "bare/lib")
        for name in os.listdir(folder):
            if name.startswith("cuda-gdb"):
                shutil.copy(os.path.join(folder, name), "bare/bin")
        done = run("env", "PATH=/usr/bin:/bin", shutil.which(RANKLE), "debug", "--batch",
                   "--debugger", os.path.abspath("bare/bin/cuda-gdb"),
                   "-ex", f"break kernels.cu:{line_of('smooth')}", "-ex", "continue", "--", "./G")
        self.assertIn("cuda-gdb cannot find cuobjdump", done.stdout + done.stderr)

    @deadline(14)
    def test_ranks_that_share_a_gpu(self):
        answers = steer("shared", job(2, "./G"),
                        f"break kernels.cu:{line_of('smooth')}", "continue")
        self.assertTrue(re.search("cannot debug", answers[1]) or "[1]" in answers[1]
                        or "[0-1]" in answers[1], answers[1])
