"""What `rankle check --tool heap` costs, against the bare run and against memcheck."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.check import checked
from bench.jobs import MELT, Command, build, run
from bench.measure import Ratio, interleave, seconds
from bench.results import Result
from bench.run import on_own_cores

STEPS = 2000


def lammps() -> Iterator[Result]:
    """Each time is the whole command's, with its start and its report."""
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", f"run {STEPS}", MELT.read_text()))
    launch = on_own_cores(["lmp", "-in", "in.melt", "-log", "none"])
    heap = checked("heap", launch)
    run(heap)  # Fills the page cache.
    ours, bare = interleave([lambda: seconds(heap), lambda: seconds(launch)], 10)
    ratio = Ratio.of(ours, bare)
    detail = (
        f"{median(ours):.3g} s against {median(bare):.3g} s; "
        f"95% interval {ratio.low:.2f} to {ratio.high:.2f}"
    )
    yield Result("LAMMPS under heap", ratio.mean, "times the bare run", detail, at_most=1.3)

    # Its status is 1 if it finds something, which is not what is measured.
    start = time.perf_counter()
    run(["sh", "-c", '"$@"; [ $? -le 1 ]', "sh", *checked("memcheck", launch)])
    memcheck = time.perf_counter() - start
    detail = f"{memcheck:.3g} s, one run"
    yield Result("LAMMPS under memcheck", memcheck / median(bare), "times the bare run", detail)


def time_pair(command: Command) -> float:
    return float(re.findall(r"took (\S+)", run(command))[0])


def calls() -> Iterator[Result]:
    program = [build("churn", "gcc")]
    heap = checked("heap", program)
    ours, bare = interleave([lambda: time_pair(heap), lambda: time_pair(program)], 3)
    yield Result("a malloc and a free", median(ours), "ns", f"{median(bare):.0f} ns alone")
