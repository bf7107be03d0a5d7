"""`rankle debug` under cuda-gdb."""

import re
import unittest

from hardware import deadline, job, line_of, steer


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

    @deadline(20)
    def test_fault(self):
        self.assertRegex(steer("fault", ["./G", "fault"], "continue")[0], "on the GPU in block 5")

    @deadline(20)
    def test_ranks_that_share_a_gpu(self):
        answers = steer("shared", job(2, "./G"),
                        f"break kernels.cu:{line_of('smooth')}", "continue")
        self.assertTrue(re.search("cannot debug", answers[1]) or "[1]" in answers[1]
                        or "[0-1]" in answers[1], answers[1])
