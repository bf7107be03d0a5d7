"""What `rankle run` costs LAMMPS, counted in instructions and processor time, not by the clock."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.jobs import MELT, BenchError, mpirun, run, running_job
from bench.results import Result
from bench.run import watched

RANKS = 2
WATCHED_S = 10

# The MPI calls that Rankle makes for itself. Any other is the program's, which it only passes on.
QUERIES = re.compile(r"MPI_(Type_|Group_|Get_|Query_|Test_canc|Comm_(rank|size|group|get|test))")


@dataclass
class Counts:
    program: int = 0  # In LAMMPS's own code.
    rankle: int = 0  # In Rankle's library, and in all that it calls for itself.


def is_passed_on(library: str, function: str) -> bool:
    # Rankle's library also wraps the start of the program.
    is_start = function.startswith("__libc_start_main")
    return is_start or ("libmpi" in library and not QUERIES.search(function))


def add_profile(counts: Counts, profile: Path) -> None:
    """Reads callgrind's format, in which the cost after a `calls=` line is that of the callee."""
    names: dict[str, str] = {}
    for line in profile.read_text().splitlines():
        key, _, value = line.partition("=")
        if key in ("ob", "cob", "cfn", "calls"):
            names[key] = value
        elif line[:1].isdigit():
            cost, caller = int([*line.split(), "0"][1]), names["ob"]
            is_call, callee = names.pop("calls", None), names.pop("cob", caller)
            if "lammps" in caller and not is_call:
                counts.program += cost
            elif "librankle" in caller:
                if not is_call or not (callee == caller or is_passed_on(callee, names["cfn"])):
                    counts.rankle += cost


def count_instructions() -> Counts:
    callgrind = [
        "valgrind",
        "--tool=callgrind",
        "--toggle-collect=LAMMPS_NS::Verlet::run(*",
        "--compress-strings=no",
        "--compress-pos=no",
        "--callgrind-out-file=profile.%p",
    ]
    run(watched(mpirun(RANKS, [*callgrind, "lmp", "-in", str(MELT), "-log", "none"])))
    counts = Counts()
    for profile in Path().glob("profile.*"):
        add_profile(counts, profile)
    if not counts.program or not counts.rankle:
        raise BenchError(f"callgrind did not see both LAMMPS and Rankle: {counts}")
    return counts


def processor_seconds(pids: list[int]) -> float:
    files = (file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def watchers_share() -> float:
    """Returns the processor time of the front end and the agent, as a part of the ranks' cores."""
    Path("in.long").write_text(re.sub(r"(?m)^run\s.*", "run 100000000", MELT.read_text()))
    launch = watched(mpirun(RANKS, ["lmp", "-in", "in.long", "-log", "none"]))
    with running_job(launch, "Step", 1) as job:
        children = [pid for pid in job.ranks if "rankle" in Path(f"/proc/{pid}/comm").read_text()]
        if not children:
            raise BenchError("Rankle's agent was not found")
        watchers = [job.launcher, *children]
        start, before = time.monotonic(), processor_seconds(watchers)
        time.sleep(WATCHED_S)
        return (processor_seconds(watchers) - before) / (RANKS * (time.monotonic() - start))


def lammps() -> Iterator[Result]:
    counts, outside = count_instructions(), watchers_share()
    inside = counts.rankle / counts.program
    detail = (
        f"{100 * inside:.3f}% in the ranks ({counts.rankle:,} instructions to LAMMPS's "
        f"{counts.program:,}), and {100 * outside:.3f}% for the front end and the agent"
    )
    yield Result("more work", 100 * (inside + outside), "%", detail, at_most=1)
