"""`rankle debug` against one plain gdb for each rank."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.jobs import ENVIRONMENT, RANKLE, BenchError, build, mpirun, run
from bench.results import Result

SIZE = 64
STEPS = 15
ROUNDS = 3


@dataclass(frozen=True)
class Session:
    first_breakpoint_s: float
    step_s: float
    megabytes: float


def debuggers_megabytes(root: int) -> float:
    """Returns the proportional size of every gdb and Rankle process from `root` down."""
    total = 0.0
    if Path(f"/proc/{root}/comm").read_text().strip() in ("gdb", "rankle"):
        rollup = Path(f"/proc/{root}/smaps_rollup").read_text()
        total = int(re.findall(r"^Pss: +(\d+)", rollup, re.M)[0]) * 1024 / 1e6
    for children in Path(f"/proc/{root}/task").glob("*/children"):
        total += sum(debuggers_megabytes(int(pid)) for pid in children.read_text().split())
    return total


def measure(root: int, started: float, step: Callable[[], None]) -> Session:
    first = time.perf_counter() - started
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return Session(first, median(times), debuggers_megabytes(root))


def with_rankle(program: str) -> Session:
    started = time.perf_counter()
    command = [RANKLE, "debug", "--format", "json", "--", *mpirun(SIZE, [program])]
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=null, text=True, env=ENVIRONMENT
    ) as rankle:

        def ask(line: str, answers: int) -> None:
            assert rankle.stdin and rankle.stdout
            print(line, file=rankle.stdin, flush=True)
            results = json.loads(rankle.stdout.readline())["results"]
            if len(results) != answers or any("error" in result for result in results):
                raise BenchError(f"`{line}` gave {results}")

        def step() -> None:
            ask("next", 1)
            ask("print sum", SIZE)

        ask("break work", 1)
        ask("continue", 1)
        return measure(rankle.pid, started, step)


def with_plain_gdbs(program: str) -> Session:
    pipes = [f"{way}.{rank}" for way in ("in", "out") for rank in range(SIZE)]
    run(["rm", "-f", *pipes])
    run(["mkfifo", *pipes])
    inputs = [open(os.open(f"in.{rank}", os.O_RDWR), "w") for rank in range(SIZE)]
    outputs = [open(os.open(f"out.{rank}", os.O_RDWR)) for rank in range(SIZE)]

    def ask(lines: str, awaited: str) -> None:
        for stream in inputs:
            print(lines, file=stream, flush=True)
        for stream in outputs:
            while not re.search(awaited, stream.readline()):
                pass

    started = time.perf_counter()
    gdb = f"exec gdb -nx -q {program} <in.$PMIX_RANK >out.$PMIX_RANK 2>&1"
    null = subprocess.DEVNULL
    with subprocess.Popen(
        mpirun(SIZE, ["sh", "-c", gdb]), stdin=null, stdout=null, stderr=null, env=ENVIRONMENT
    ) as launcher:
        try:
            ask("break work\nrun", "Breakpoint 1, work")
            return measure(launcher.pid, started, lambda: ask("next\nprint sum", r"\$\d+ = "))
        finally:
            launcher.terminate()
            for stream in inputs + outputs:
                stream.close()


def steer() -> Iterator[Result]:
    program = build("stepping", "mpicc.openmpi", "-O0")
    rounds = [(with_rankle(program), with_plain_gdbs(program)) for _ in range(ROUNDS)]

    def both(figure: Callable[[Session], float]) -> tuple[float, float]:
        return median(figure(r[0]) for r in rounds), median(figure(r[1]) for r in rounds)

    ours, plain = both(lambda session: session.first_breakpoint_s)
    detail = f"{ours:.1f} s against {plain:.1f} s"
    yield Result("first breakpoint after MPI_Init", plain / ours, "times sooner", detail, 3)
    ours, plain = both(lambda session: session.megabytes)
    yield Result("memory", plain / ours, "times less", f"{ours:.0f} MB against {plain:.0f} MB", 8)
    ours, plain = both(lambda session: session.step_s)
    detail = f"{1000 * ours:.0f} ms against {1000 * plain:.0f} ms"
    yield Result("next, then print", ours / plain, "times the time", detail, at_most=2)
