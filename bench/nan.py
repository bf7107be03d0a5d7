"""What `catch nan` and `rankle check --tool nan` cost a program."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from bench.check import checked
from bench.jobs import MELT, RANKLE, Command, build, run
from bench.measure import Ratio, interleave
from bench.results import Result
from bench.run import loop_seconds, on_own_cores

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


def check() -> Iterator[Result]:
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", "run 500", MELT.read_text()))
    launch = on_own_cores(["lmp", "-in", "in.melt", "-log", "none"])
    trials = [partial(loop_seconds, checked("nan", launch)), partial(loop_seconds, launch)]
    ratio = Ratio.of(*interleave(trials, 30))
    detail = f"the bare run; 95% interval {ratio.low:.3f} to {ratio.high:.3f}"
    yield Result("LAMMPS's time steps under nan", ratio.mean, "x", detail, at_most=1.02)

    program = [build("nan_traps", "gcc", "-Wl,--no-as-needed", "-lm"), str(COMPARISONS)]
    passed = median(time_loop(checked("nan", program)) for _ in range(ROUNDS))
    yield Result("a trap under nan", 1e6 * passed / COMPARISONS, "µs", "a comparison with a NaN")
