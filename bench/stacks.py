"""`rankle stacks` against what users do without it: eu-stack or gdb, rank by rank."""

import json
import mmap
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

from bench.jobs import (
    MELT, PATIENCE_S, RANKLE, BenchError, Command, Job, build, mpirun, run, running_job
)
from bench.measure import Ratio, interleave, peak_megabytes, seconds
from bench.results import Result


def stacks(job: Job, *options: str) -> Command:
    return [RANKLE, "stacks", *options, str(job.launcher)]


def eu_stack_loop(job: Job) -> list[Command]:
    return [["eu-stack", "-s", "-i", "-p", str(pid)] for pid in job.ranks]


def waiting_job(size: int, *mode: str) -> AbstractContextManager[Job]:
    return running_job(mpirun(size, [build("waiting"), *mode]), ready="ready", times=size)


def warm_up(job: Job, function: str) -> None:
    """Fills the page cache for both tools, and checks that both do the work."""
    report = json.loads(run(stacks(job, "--format", "json")))
    found = sum(
        stack["threads"]
        for stack in report["stacks"]
        if any(frame.get("function") == function for frame in stack["frames"])
    )
    if found != len(job.ranks) or function not in run(eu_stack_loop(job)[0]):
        raise BenchError(f"not every rank is seen in {function}: {report['unreached']}")


def compare(label: str, slow: list[float], fast: list[float], **target: float) -> Result:
    ratio = Ratio.of(slow, fast)
    detail = (
        f"{median(slow):.3f} s against {median(fast):.3f} s; "
        f"95% interval {ratio.low:.1f} to {ratio.high:.1f}, {len(fast)} rounds"
    )
    return Result(label, ratio.mean, "times", detail, **target)


def against_loop(job: Job, target: float) -> Iterator[Result]:
    loop, default, complete = interleave(
        [
            lambda: seconds(*eu_stack_loop(job)),
            lambda: seconds(stacks(job)),
            lambda: seconds(stacks(job, "--all-frames")),
        ],
        rounds=10,
    )
    yield compare("faster than the eu-stack loop", loop, default, at_least=target)
    # This also finds the lines inside the C library, as eu-stack does.
    yield compare("the same with --all-frames", loop, complete, at_least=target)


def waiting() -> Iterator[Result]:
    with waiting_job(64, "sleep") as job:
        warm_up(job, "main")
        yield from against_loop(job, target=20)
        for label, command in (
            ("memory", stacks(job)),
            ("the same with --all-frames", stacks(job, "--all-frames")),
        ):
            megabytes = peak_megabytes(command, processes=2)
            yield Result(label, megabytes, "MB, front end plus agent", at_most=80)
        yield Result("one eu-stack", peak_megabytes(eu_stack_loop(job)[0], processes=1), "MB")


def lammps() -> Iterator[Result]:
    Path("in.melt").write_text(MELT.read_text() + "\nrun 1000000000\n")
    command = ["lmp", "-in", "in.melt", "-log", "none"]
    with running_job(mpirun(16, command), ready="Step ", times=2) as job:
        warm_up(job, "LAMMPS_NS::Verlet::run")
        yield from against_loop(job, target=8)


def soak() -> Iterator[Result]:
    """1,000 snapshots of a running LAMMPS must change neither its results nor Rankle's memory."""
    script = MELT.read_text() + "\nthermo 500\nthermo_modify format float %20.15g\nrun 40000\n"
    Path("in.melt").write_text(script)
    run(mpirun(2, ["lmp", "-in", "in.melt", "-log", "alone.log"]))
    launch = mpirun(2, ["lmp", "-in", "in.melt", "-log", "watched.log"])
    with running_job(launch, ready="Step ", times=1) as job:
        few, many = (
            peak_megabytes(stacks(job, "--samples", samples, "--interval", "1ms", "-o", "tree"), 2)
            for samples in ("20", "1000")
        )
        if "Total wall time" in Path("watched.log").read_text():
            raise BenchError("LAMMPS has ended before the last snapshot")
        deadline = time.monotonic() + PATIENCE_S
        while "Total wall" not in Path("watched.log").read_text() and time.monotonic() < deadline:
            time.sleep(0.1)
    alone, watched = (
        re.findall(r"(?m)^ +\d+(?: +\S+){5} *$", Path(log).read_text())
        for log in ("alone.log", "watched.log")
    )
    if len(alone) < 80 or alone != watched:
        raise BenchError("LAMMPS has computed something else while it was looked at")
    detail = f"{many:.1f} MB against {few:.1f} MB; all {len(alone)} lines of results are the same"
    yield Result("memory for 1,000 snapshots over 20", 100 * (many / few - 1), "%", detail)


def pauses_ms(command: Command, longest_ns: memoryview, count: int) -> list[float]:
    """Runs a command that stops `count` ranks, and returns the pause that each one saw."""
    for rank in range(len(longest_ns)):
        longest_ns[rank] = 0
    run(command)
    time.sleep(0.1)  # Many ticks, so that the last rank has noted its pause.
    pauses = [nanoseconds / 1e6 for nanoseconds in longest_ns if nanoseconds]
    if len(pauses) < count:
        raise BenchError(f"only {len(pauses)} of {count} ranks noticed {command[0]}")
    return sorted(pauses)[-count:]


def share_pauses(size: int) -> memoryview:
    """Makes the file in which the ranks note their pauses."""
    Path("pauses").write_bytes(bytes(8 * size))
    with open("pauses", "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def compare_pauses(job: Job, longest_ns: memoryview, name: str, rival: Command) -> Result:
    """The rival takes a rank's process id."""
    ours: list[float] = []
    theirs: list[float] = []
    for pid in (job.ranks * 2)[:5]:
        theirs += pauses_ms([*rival, str(pid)], longest_ns, 1)
        ours += pauses_ms(stacks(job), longest_ns, len(job.ranks))
    return Result(
        f"{name}'s median pause over Rankle's longest",
        median(theirs) / max(ours),
        "times",
        f"{median(theirs):.0f} ms against {max(ours):.1f} ms (median {median(ours):.1f} ms, "
        f"{len(ours)} pauses); each includes a tick of 2 ms",
        at_least=20,
    )


def pause() -> Iterator[Result]:
    gdb = ["gdb", "-nx", "-batch", "-ex", "thread apply all backtrace", "-p"]
    longest_ns = share_pauses(64)
    with waiting_job(64, "tick", "pauses") as job:
        warm_up(job, "main")
        yield compare_pauses(job, longest_ns, "gdb", gdb)


def spinning() -> Iterator[Result]:
    with waiting_job(64, "spin") as job:
        warm_up(job, "main")
        ours = median(seconds(stacks(job)) for _ in range(3))
        # The whole loop takes minutes, so it is cut short where the ratio is beyond doubt.
        loop, done = 0.0, 0
        while done < len(job.ranks) and loop < 10 * ours:
            loop += seconds(eu_stack_loop(job)[done])
            done += 1
    yield Result(
        "faster than the eu-stack loop" + (", at least" if done < len(job.ranks) else ""),
        loop / ours,
        "times",
        f"{loop:.1f} s for {done} of the {len(job.ranks)} ranks against {ours:.2f} s for all",
        at_least=5,
    )


def scaling() -> Iterator[Result]:
    with waiting_job(16, "sleep") as small, waiting_job(160, "sleep") as large:
        warm_up(small, "main")
        warm_up(large, "main")
        many, few = interleave(
            [lambda: seconds(stacks(large)), lambda: seconds(stacks(small))], rounds=10
        )
    yield compare("160 ranks take longer than 16", many, few, at_most=10)
