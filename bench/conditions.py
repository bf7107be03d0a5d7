"""Conditions and tracepoints that run in the rank, against plain gdb and the bare program."""

import glob
import re
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from bench.jobs import ENVIRONMENT, RANKLE, ROOT, BenchError, Command, build, mpirun, run
from bench.measure import Ratio, interleave
from bench.results import Result

ROUNDS = 5
PASSES, GDB_PASSES = 50_000_000, 2_000
TRACED_PASSES = 3_000_000
STATEMENT_STRIDE = 2

SITES = {
    "a long instruction": ("at_long", "i == limit && level > 0.5"),
    "a short jump and a relay": ("at_short", "i == limit && level > 0.5"),
    "a call": ("at_call", "i == limit && level > 0.5"),
    "arithmetic on reals": ("at_long", "level * i < -2.5"),
}


def own_seconds(command: Command) -> float:
    """Returns the time that the program has measured itself."""
    output = run(command)
    if not (found := re.search(r"took ([\d.]+)", output)):
        raise BenchError(f"{' '.join(command)} has not finished:\n{output}")
    return float(found[1])


def debug(command: str, launch: Command) -> list[str]:
    return [RANKLE, "debug", "--batch", "-ex", command, "-ex", "continue", "--", *launch]


def passes() -> Iterator[Result]:
    program = build("sites", "gcc", "-mno-red-zone")
    for label, (site, condition) in SITES.items():
        command = f"break *{site} if {condition}"
        gdb = ["gdb", "-nx", "-batch", "-ex", "starti", "-ex", command, "-ex", "continue", "--args"]
        bare, ours, theirs = (median(times) for times in interleave([
            partial(own_seconds, [program, str(PASSES)]),
            partial(own_seconds, debug(command, [program, str(PASSES)])),
            partial(own_seconds, [*gdb, program, str(GDB_PASSES)]),
        ], 3))
        our_ns, their_ns = max(ours - bare, bare / 100) / PASSES * 1e9, theirs / GDB_PASSES * 1e9
        yield Result(f"a false condition at {label}", their_ns / our_ns, "times cheaper than gdb's",
                     f"{our_ns:.1f} ns against {their_ns / 1000:.0f} µs", at_least=10_000)


def list_codes() -> dict[str, list[str]]:
    """Returns for each code the command that builds it, from Debian's packages and our own."""
    flags = run(["pkg-config", "--cflags", "glib-2.0", "jansson"]).split()
    googletest = "/usr/src/googletest/googletest"
    return {
        "C (Rankle's unwinder)": ["gcc", "-D_GNU_SOURCE", f"-I{ROOT}/src", *flags,
                                  *glob.glob(f"{ROOT}/src/node/symbols/*.c")],
        "C++ (GoogleTest)": ["g++", f"-I{googletest}", f"-I{googletest}/include",
                             f"{googletest}/src/gtest.cc"],
        "Fortran (MINPACK's examples)": [
            "gfortran", "-w", "-std=legacy", "-Wl,--allow-multiple-definition",
            *glob.glob("/usr/share/doc/minpack-dev/examples/*.f")],
    }


def statements() -> Iterator[Result]:
    for name, command in list_codes().items():
        for level in ("-O0", "-O2"):
            run([*command, "-g", level, "-fPIC", "-shared", "-o", "code.so"])
            counts = run([str(Path(RANKLE).with_name("patch_coverage")), "./code.so",
                          str(STATEMENT_STRIDE)])
            total, with_room, compiled = map(int, counts.split())
            yield Result(f"{name} at {level}", 100 * compiled / total, "% of statements",
                         f"a jump fits at {with_room} of {total}", at_least=90)


def solver() -> Iterator[Result]:
    launch = mpirun(4, [build("poisson"), "2000"])
    lines = (ROOT / "bench/programs/poisson.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith("// innermost"))
    watched = debug(f"break poisson.c:{line} if row == 64 && p[row * 512 + 7] > 1e30", launch)
    ours, bare = interleave([partial(own_seconds, watched), partial(own_seconds, launch)], ROUNDS)
    ratio = Ratio.of(ours, bare)
    yield Result("conjugate gradients on 4 ranks, with a condition in the stencil", ratio.mean,
                 "times the bare run", f"95% interval {ratio.low:.2f} to {ratio.high:.2f}; "
                 f"bare {median(bare):.2f} s", at_most=1.5)


def trace() -> Iterator[Result]:
    """Counts from the session's start until the last line is in a file."""
    program = build("sites", "gcc", "-mno-red-zone")
    command = debug("trace *at_long level*i", [program, str(TRACED_PASSES)])
    rates = []
    for _ in range(3):
        start = time.perf_counter()
        with open("trace.log", "w") as log:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, env=ENVIRONMENT)
        rates.append(TRACED_PASSES / (time.perf_counter() - start))
        if (count := Path("trace.log").read_text().count("Trace 1, hit")) != TRACED_PASSES + 1:
            raise BenchError(f"{count} hits were logged")
    yield Result("a tracepoint of one double", median(rates) / 1e6, "million values a second",
                 at_least=1)
