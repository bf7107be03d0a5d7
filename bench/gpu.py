"""`rankle stacks` on CUDA dumps, against cuda-gdb. The dumps are synthetic, around real code."""

import sys
import time
from collections.abc import Iterator
from statistics import median

from bench.jobs import RANKLE, ROOT, BenchError, Command, run
from bench.results import Result

CUDA_GDB = str(ROOT / "build-tools" / "cuda-gdb" / "bin" / "cuda-gdb")
GPU = ROOT / "tests" / "gpu"
ROUNDS = 5


def time_fault(command: Command) -> float:
    started = time.perf_counter()
    output = run(command)
    if "kernels.cu:10" not in output:
        raise BenchError(f"{command[0]} did not find the fault:\n{output}")
    return time.perf_counter() - started


def dumps() -> Iterator[Result]:
    cubin = str(GPU / "cubins" / "kernels.lineinfo.cubin")
    synthesize = [sys.executable, str(GPU / "synthesize.py"), cubin, "fault", "dump"]
    rankle = [RANKLE, "stacks", "dump"]
    questions = ["target cudacore dump", "info cuda threads", "backtrace"]
    rival = [CUDA_GDB, "-nx", "-batch", *(word for line in questions for word in ("-ex", line))]
    # The second fills each of an H100's 132 multiprocessors.
    for blocks in (8, 132 * 32):
        run([*synthesize, f"--blocks={blocks}"])
        rounds = [(time_fault(rankle), time_fault(rival)) for _ in range(ROUNDS)]
        ours, theirs = median(r[0] for r in rounds), median(r[1] for r in rounds)
        detail = f"{ours:.3f} s against {theirs:.3f} s"
        yield Result(f"{64 * blocks} threads", theirs / ours, "times faster", detail, 5)
