"""What `catch nan` costs a program, against running alone and against a trap under plain gdb."""

import re
from collections.abc import Iterator
from functools import partial
from statistics import median

from bench.jobs import RANKLE, Command, build, run
from bench.measure import interleave
from bench.results import Result

ROUNDS = 3
COMPARISONS = 5000


def time_loop(command: Command) -> float:
    return float(re.findall(r"took (\S+)", run(command))[0])


def time_both(first: Command, second: Command) -> list[float]:
    trials = [partial(time_loop, first), partial(time_loop, second)]
    return [median(times) for times in interleave(trials, ROUNDS)]


def catch() -> Iterator[Result]:
    program = build("nan_traps", "gcc", "-Wl,--no-as-needed", "-lm")
    rankle = [RANKLE, "debug", "--batch", "-ex", "catch nan", "-ex", "continue", "--", program]
    caught, alone = time_both(rankle, [program])
    yield Result("arithmetic under catch nan", caught / alone, "x", "running alone", at_most=1.1)

    gdb = ["gdb", "-nx", "-batch", "-ex", "break 25 if i < 0", "-ex", "run", "--args", program]
    passed, by_gdb = time_both([*rankle, str(COMPARISONS)], [*gdb, str(COMPARISONS)])
    rival = f"a false condition in gdb: {1e6 * by_gdb / COMPARISONS:.0f} µs"
    yield Result("passing a comparison with a NaN", 1e6 * passed / COMPARISONS, "µs", rival)
