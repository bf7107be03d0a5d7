"""Going back to a value's last write in a replay, and what the checkpoints cost."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence

from bench.jobs import ENVIRONMENT, RANKLE, BenchError, Command, build, run
from bench.measure import seconds
from bench.results import Result

CELLS = 1_000_000
RUN_S = 60
TO_END = ("tbreak end", "continue")
WATCHED = {
    "cells[500000]": "an element that each sweep writes",
    "busy.recent": "a value written 0.3 s before, beside a busy one",
    "late[0]": "a value written 30 s before",
}


def record(command: Command) -> None:
    shutil.rmtree("logs", ignore_errors=True)
    run([RANKLE, "record", "--ranks", "0", "--dir", "logs", "--", *command])


def time_commands(lines: Sequence[str]) -> list[float]:
    """Returns how long each takes in one replay."""
    pipe, times = subprocess.PIPE, []
    with subprocess.Popen(
        [RANKLE, "replay", "--format", "json", "logs"],
        stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, env=ENVIRONMENT,
    ) as rankle:
        assert rankle.stdin and rankle.stdout
        for line in ("set timeout 600s", *lines):
            started = time.perf_counter()
            print(line, file=rankle.stdin, flush=True)
            reply = json.loads(rankle.stdout.readline())
            times.append(time.perf_counter() - started)
            if line == "reverse-continue" and "Old value" not in str(reply):
                raise BenchError(f"no write was found: {reply}")
    return times[1:]


def last_write() -> Iterator[Result]:
    program = build("sweeps", "gcc")
    sweeps = int(RUN_S * 200 / seconds([program, str(CELLS), "200"]))
    command = [program, str(CELLS), str(sweeps)]
    alone_s = seconds(command)
    record(command)
    searches = [(f"watch {name}", "reverse-continue", "delete") for name in WATCHED]
    times = time_commands([*TO_END, *(line for search in searches for line in search)])
    detail = f"{times[1]:.3g} s against {alone_s:.3g} s; the program never waits for a peer"
    yield Result("a replay with checkpoints", 100 * times[1] / alone_s, "% of the run", detail)
    for label, taken in zip(WATCHED.values(), times[3::3], strict=True):
        yield Result(label, 1000 * taken, "ms", at_most=1000)


def against_gdb() -> Iterator[Result]:
    """Both run the same stretch of 40 sweeps, and go back half of it."""
    command = [build("sweeps", "gcc"), "1000", "40"]
    record(command)
    search = [*TO_END, "watch late[0]", "reverse-continue"]
    own_s = sum(time_commands(search))
    start = ["tbreak begin", "run", "set can-use-hw-watchpoints 0"]
    recording = ["set record full insn-number-max unlimited", "record full", *search]

    def gdb_seconds(lines: Sequence[str]) -> float:
        options = [word for line in lines for word in ("-ex", line)]
        return seconds(["gdb", "-nx", "-batch", *options, "--args", *command])

    gdb_s = gdb_seconds(start + recording) - gdb_seconds(start)
    detail = f"{own_s:.3g} s against {gdb_s:.3g} s, to run and to go back"
    yield Result("against gdb's record full", gdb_s / own_s, "times faster", detail, at_least=100)
