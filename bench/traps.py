"""What gdb's traps cost under `rankle debug`: at start-up, and for a condition that needs one."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import IO

from bench.jobs import ENVIRONMENT, RANKLE, BenchError, Command, build, mpirun, run
from bench.results import Result

SIZE = 64
ROUNDS = 3
PASSES = 2000
CONDITIONS = ("i == $wanted", '$_streq(name, "cold")', '(int)strcmp(name, "cold") == i - 9999')


@contextmanager
def output_of(command: Command, commands: str = "") -> Iterator[IO[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True, env=ENVIRONMENT
    ) as process:
        assert process.stdin and process.stdout
        process.stdin.write(commands)
        process.stdin.close()
        yield process.stdout
        process.stdout.read()


def seconds_until(text: str, times: int, command: Command, commands: str = "") -> float:
    started = time.perf_counter()
    with output_of(command, commands) as lines:
        for line in lines:
            times -= text in line
            if times == 0:
                return time.perf_counter() - started
    raise BenchError(f"{command[0]} did not print `{text}`")


def start() -> Iterator[Result]:
    job = mpirun(SIZE, [build("trapping", "mpicc.openmpi", "-O0"), "0"])
    arrived = f"[0-{SIZE - 1}] Breakpoint 1, started"
    bare, ours = [], []
    for _ in range(ROUNDS):
        bare.append(seconds_until("started", SIZE, job))
        ours.append(
            seconds_until(arrived, 1, [RANKLE, "debug", "--", *job], "break started\ncontinue\n")
        )
    yield Result(
        f"{SIZE} ranks to a breakpoint after MPI_Init",
        median(ours) / median(bare),
        "times the bare job's start",
        f"{median(ours):.2f} s against {median(bare):.2f} s",
        at_most=1.4,
    )


def microseconds_a_pass(command: Command, size: int) -> float:
    seconds = [float(text) for text in re.findall(r"seconds ([\d.]+)", run(command))]
    if len(seconds) != size:
        raise BenchError(f"the loop did not end under {command[0]}")
    return 1e6 * max(seconds) / PASSES


def false_passes() -> Iterator[Result]:
    program = [build("trapping", "mpicc.openmpi", "-O0"), str(PASSES)]
    for condition in CONDITIONS:
        setup = f"set $wanted = -1\nbreak add if {condition}\n"
        Path("ours").write_text(f"{setup}continue\n")
        Path("plain").write_text(f"start\n{setup}continue\n")
        ours = [RANKLE, "debug", "--batch", "-x", "ours", "--", *mpirun(1, program)]
        plain = mpirun(1, ["gdb", "-nx", "--batch", "-x", "plain", "--args", *program])
        times = [[microseconds_a_pass(way, 1) for way in (ours, plain)] for _ in range(ROUNDS)]
        ours_us, plain_us = (median(column) for column in zip(*times))
        detail = f"{ours_us:.0f} µs against {plain_us:.0f} µs"
        yield Result(condition, ours_us / plain_us, "times plain gdb's time", detail, at_most=1)
