"""Rankle on a real NVIDIA GPU. It needs only Python, nvcc, cuda-gdb and compute-sanitizer.

Usage: on_hardware.py RANKLE FOLDER [PATTERN]. The dumps and reports are left in FOLDER, to become
fixtures. PATTERN chooses tests by a part of their names. The tests of frameworks need those too.
The PATTERN `gloo` runs the tests of NCCL's mistakes with gloo in its place, and needs no GPU.
"""

import os
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent


def list_tests(suite):
    for test in suite:
        yield from list_tests(test) if isinstance(test, unittest.TestSuite) else [test]


def main(rankle, folder, pattern=""):
    uses_gloo = pattern == "gloo"
    if not uses_gloo and not os.path.exists("/dev/nvidiactl"):
        print("SKIPPED: this machine has no NVIDIA GPU.")
        return 0
    os.environ["RANKLE"] = os.path.abspath(rankle)
    os.environ["BACKEND"] = "gloo" if uses_gloo else "nccl"
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    loader = unittest.TestLoader()
    tests = list(list_tests(loader.discover(str(HERE), "hardware_*.py")))
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    for test in tests:
        if not hasattr(getattr(test, test.id().split(".")[-1]), "seconds"):
            sys.exit(f"{test.id()} has no @deadline")
    if not uses_gloo:
        sys.modules["hardware"].build()
    chosen = [test for test in tests if ("training" if uses_gloo else pattern) in test.id()]
    result = unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(chosen))
    return 0 if result.wasSuccessful() and chosen else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
