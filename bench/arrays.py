"""The time that `rankle debug` takes for a function of an array of 100 MB."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from statistics import median

from bench.jobs import ENVIRONMENT, RANKLE, BenchError, build, run
from bench.results import Result

ROUNDS = 5

# gdb has no such function. The quickest way by hand is its Python, on the raw bytes.
IN_GDB = (
    "python import time; start = time.perf_counter(); value = gdb.parse_and_eval; "
    "data = gdb.selected_inferior().read_memory(int(value('u')), 8 * int(value('n'))); "
    "print('maximum', max(data.cast('B').cast('d')), time.perf_counter() - start)"
)


def time_gdb(program: str) -> float:
    steps = ["break ready", "run", *[IN_GDB] * 3]
    options = [word for step in steps for word in ("-ex", step)]
    times = re.findall(r"maximum 42.0 (\S+)", run(["gdb", "-nx", "-batch", *options, program]))
    if not times:
        raise BenchError("gdb's Python has found no maximum")
    return median(map(float, times))


def time_rankle(arguments: list[str], first: list[str], cases: dict[str, str]) -> list[float]:
    """Runs the `first` commands. Then times each expression, which must have the given value."""
    command = [RANKLE, "debug", "--format", "json", *arguments]
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=null, text=True, env=ENVIRONMENT
    ) as rankle:

        def ask(line: str, expected: str = "") -> float:
            assert rankle.stdin and rankle.stdout
            start = time.perf_counter()
            print(line, file=rankle.stdin, flush=True)
            results = json.loads(rankle.stdout.readline())["results"]
            if any("error" in result or expected not in result["text"] for result in results):
                raise BenchError(f"`{line}` gave {results}")
            return time.perf_counter() - start

        for line in first:
            ask(line)
        return [median(ask(f"print {expression}", value) for _ in range(ROUNDS))
                for expression, value in cases.items()]


def maxval() -> Iterator[Result]:
    program = build("large_array", "gcc", "-O0")
    greatest = {"maxval(u[0..n-1])": "42"}
    others = {"count(u[0..n-1] > 41)": "290697", "isnan(u[0..n-1])": "0"}
    live, *rest = time_rankle(["--", program], ["break ready", "continue", "gcore large.core"],
                              greatest | others)
    rival = time_gdb(program)
    detail = f"{rival / live:.1f} times as fast as max() in gdb's Python"
    yield Result("maxval of 100 MB", 1000 * live, "ms", detail, at_most=200)
    for expression, taken in zip(others, rest):
        yield Result(expression, 1000 * taken, "ms")
    yield Result("maxval in a core", 1000 * time_rankle(["large.core"], [], greatest)[0], "ms")
