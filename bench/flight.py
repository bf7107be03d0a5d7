"""`rankle show` on flight-recorder dumps, against PyTorch's torchfrtrace. The dumps are made up."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from bench.jobs import RANKLE, ROOT, BenchError, run
from bench.results import Result

RIVAL = str(ROOT / "build-tools" / "torch" / "bin" / "torchfrtrace")
MAKER = str(ROOT / "tests" / "fixtures" / "flight_dumps.py")
ENTRIES = 2000
ROUNDS = 3
# The rival needs minutes and many gigabytes. It is ended at this multiple of Rankle's time.
PATIENCE = 100


def time_rankle(folder: str, culprit: int) -> float:
    started = time.perf_counter()
    output = run([RANKLE, "show", folder])
    if f"ank {culprit} " not in output:
        raise BenchError(f"rankle did not name rank {culprit}:\n{output}")
    return time.perf_counter() - started


def time_rival(folder: str, culprit: int, limit: float) -> float | None:
    """Returns None if it takes longer than the limit."""
    started = time.perf_counter()
    try:
        done = subprocess.run([RIVAL, folder], capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode or f"{{{culprit}}}" not in done.stdout + done.stderr:
        raise BenchError(f"torchfrtrace did not name rank {culprit}:\n{done.stderr[-2000:]}")
    return time.perf_counter() - started


def dumps() -> Iterator[Result]:
    for size in (64, 1024):
        folder = os.path.abspath(str(size))
        run([sys.executable, "-B", MAKER, "large", folder, str(size), str(ENTRIES)])
        ours = median(time_rankle(folder, size - 3) for _ in range(ROUNDS))
        limit = max(PATIENCE * ours, 60)
        theirs = time_rival(folder, size - 3, limit)
        yield Result(
            f"{size} ranks of {ENTRIES} entries",
            (theirs or limit) / ours,
            "times faster" if theirs else "times faster, or more",
            f"{ours:.2f} s against {theirs or limit:.1f} s{'' if theirs else ', unfinished'}",
            10,
        )
