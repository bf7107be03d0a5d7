"""What `rankle check --tool mpi` costs, against the bare run."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.check import checked
from bench.jobs import MELT, run
from bench.measure import Ratio, interleave, seconds
from bench.results import Result
from bench.run import on_own_cores


def lammps() -> Iterator[Result]:
    """Each time is the whole command's, with its start and its report."""
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", "run 2000", MELT.read_text()))
    launch = on_own_cores(["lmp", "-in", "in.melt", "-log", "none"])
    mpi = checked("mpi", launch)
    run(mpi)  # Fills the page cache.
    ours, bare = interleave([lambda: seconds(mpi), lambda: seconds(launch)], 10)
    ratio = Ratio.of(ours, bare)
    detail = (
        f"{median(ours):.3g} s against {median(bare):.3g} s, {ratio.mean:.3f} times; "
        f"95% interval {ratio.low:.3f} to {ratio.high:.3f}"
    )
    yield Result("LAMMPS under mpi", ratio.mean, "times the bare run", detail, at_most=1.1)
