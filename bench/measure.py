"""Timing side by side, and peak memory."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.jobs import BenchError, Command, build, run

# Student's t for a two-sided 95% interval, by degrees of freedom.
STUDENT_T = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 6: 2.45, 9: 2.26, 14: 2.14, 29: 2.05}

Trial = Callable[[], float]


def seconds(*commands: Command) -> float:
    """Returns the wall-clock time of running the commands one after another."""
    start = time.perf_counter()
    for command in commands:
        run(command)
    return time.perf_counter() - start


def interleave(trials: Sequence[Trial], rounds: int) -> list[list[float]]:
    """Returns each trial's values. They take turns, and turns at going first, so drift hits all."""
    values: list[list[float]] = [[] for _ in trials]
    for first in range(rounds):
        for step in range(len(trials)):
            index = (first + step) % len(trials)
            values[index].append(trials[index]())
    return values


@dataclass(frozen=True)
class Difference:
    """The mean of paired differences, and its 95% confidence interval."""

    mean: float
    low: float
    high: float

    @staticmethod
    def of(firsts: Sequence[float], seconds: Sequence[float]) -> "Difference":
        gaps = [a - b for a, b in zip(firsts, seconds, strict=True)]
        t = STUDENT_T[max(freedom for freedom in STUDENT_T if freedom < len(gaps))]
        mean, margin = statistics.mean(gaps), t * statistics.stdev(gaps) / math.sqrt(len(gaps))
        return Difference(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class Ratio:
    """The geometric mean of paired ratios, and its 95% confidence interval."""

    mean: float
    low: float
    high: float

    @staticmethod
    def of(numerators: Sequence[float], denominators: Sequence[float]) -> "Ratio":
        logs = Difference.of(list(map(math.log, numerators)), list(map(math.log, denominators)))
        return Ratio(math.exp(logs.mean), math.exp(logs.low), math.exp(logs.high))


def peak_megabytes(command: Command, processes: int) -> float:
    """Returns the sum of the peak resident sizes of all the command's processes."""
    library = build("peak_memory", "gcc", "-shared", "-fPIC")
    log = Path("peak_memory.log").resolve()
    log.write_text("")
    run(["env", f"LD_PRELOAD={library}", f"PEAK_MEMORY_LOG={log}", *command])
    kibibytes = [int(line.split()[1]) for line in log.read_text().splitlines()]
    if len(kibibytes) != processes:
        raise BenchError(f"{len(kibibytes)} processes of {command[0]} told their memory")
    return sum(kibibytes) * 1024 / 1e6
