"""What `rankle record` costs a rank of LAMMPS, and how long that rank's replay takes."""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.jobs import MELT, RANKLE, BenchError, Command, run
from bench.measure import interleave
from bench.results import Result
from bench.run import loop_seconds, on_own_cores, overhead, watched

LAMMPS = ["lmp", "-in", "in.melt", "-log", "none"]
LOGS = "logs"
STEPS = 100


def write_input(steps: int) -> None:
    """A lattice of 40 x 40 x 20 cells has 64,000 atoms for each of two ranks."""
    text = re.sub(r"(?m)^region\s.*", "region box block 0 40 0 40 0 20", MELT.read_text())
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", f"run {steps}", text))


def recorded_loop_seconds(launch: Command) -> float:
    shutil.rmtree(LOGS, ignore_errors=True)
    return loop_seconds([RANKLE, "record", "--ranks", "0", "--dir", LOGS, "--", *launch])


def record() -> Iterator[Result]:
    write_input(STEPS)
    launch = on_own_cores(LAMMPS)
    recorded_loop_seconds(launch)  # Fills the page cache.
    values = interleave(
        [lambda: recorded_loop_seconds(launch), lambda: loop_seconds(watched(launch))], 15
    )
    yield overhead("LAMMPS recorded, against run", values, "s", 5)


def replay_seconds() -> float:
    start = time.perf_counter()
    output = run([RANKLE, "replay", "--batch", "-ex", "continue", LOGS])
    if "Total wall time" not in output:
        raise BenchError(f"the replay did not finish:\n{output}")
    return time.perf_counter() - start


def replay() -> Iterator[Result]:
    """The rank's clock is replayed too, so its loop takes what a replay of no steps does not."""
    launch = on_own_cores(LAMMPS)
    write_input(0)
    recorded_loop_seconds(launch)
    start_s = median(replay_seconds() for _ in range(5))
    write_input(STEPS)
    original, replayed = [], []
    for _ in range(5):
        original.append(recorded_loop_seconds(launch))
        replayed.append(replay_seconds() - start_s)
    detail = (
        f"{median(replayed):.3g} s against {median(original):.3g} s, "
        f"after {start_s:.2g} s to start and stop"
    )
    ratio = median(replayed) / median(original)
    yield Result("LAMMPS replayed", ratio, "times the recorded rank", detail, at_most=1)
