"""One `step` of `rankle debug`, against pressing gdb's own until it arrives."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.jobs import ENVIRONMENT, RANKLE, ROOT, BenchError, Command, run
from bench.results import Result

CALLS = ROOT / "tests" / "fixtures" / "calls.cpp"
EXAMPLES = ROOT / "examples"
OVERLOADS = ROOT / "bench" / "programs" / "overloads.cpp"
TORCH = ROOT / "build-tools" / "torch"
ROUNDS = 3
MAX_PRESSES = 2000
N_FUNCTIONS = 30_000


@dataclass(frozen=True)
class Call:
    kind: str
    approach: tuple[str, ...]  # The commands that lead to the line.
    goal: str  # A regular expression on the frame in which the step must end.


def in_calls(kind: str, goal: str) -> Call:
    lines = CALLS.read_text().splitlines()
    line = next(i + 1 for i, text in enumerate(lines) if text.endswith(f"at: {kind}"))
    return Call(kind, (f"tbreak calls.cpp:{line}", "continue"), goal)


def time_rankle(command: Command, call: Call) -> float:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [RANKLE, "debug", "--format", "json", "--", *command],
        stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, env=ENVIRONMENT,
    ) as rankle:
        assert rankle.stdin and rankle.stdout
        for line in (*call.approach, "step"):
            started = time.perf_counter()
            print(line, file=rankle.stdin, flush=True)
            results = json.loads(rankle.stdout.readline())["results"]
        taken = time.perf_counter() - started
    if not re.search(call.goal, results[0]["text"].splitlines()[0]):
        raise BenchError(f"the step through '{call.kind}' gave {results}")
    return taken


def count_presses(program: str, call: Call) -> str:
    lines = ["start", *call.approach] + ["step", "backtrace 1"] * MAX_PRESSES
    Path("presses").write_text("\n".join(lines) + "\n")
    output = run(["sh", "-c", f"gdb -nx -batch -x presses {program} || true"])
    frames = re.findall(r"^#0 .*", output, re.M)
    arrivals = [i + 1 for i, frame in enumerate(frames) if re.search(call.goal, frame)]
    return f"press {arrivals[0]}" if arrivals else "no press"


def time_step(label: str, command: Command, call: Call, rival: str) -> Result:
    taken = median(time_rankle(command, call) for _ in range(ROUNDS))
    return Result(f"{call.kind}, {label}", 1000 * taken, "ms", rival, at_most=1000)


def through_torch() -> Iterator[Result]:
    if not TORCH.exists():
        return
    run(["cp", str(EXAMPLES / "cube.py"), "."])
    run(["g++", "-g", "-std=c++20", "-shared", "-fPIC", str(EXAMPLES / "cube.cpp"), "-o", "cube.so",
         f"-I{TORCH}/include", f"-L{TORCH}/lib", "-lc10", "-ltorch_cpu"])
    # `print` waits until gdb has read the operator's library, which it begins at the stop.
    for call in (
        Call("torch.ops", ("tbreak cube.py:7", "continue", "print 0"), "^cube_autograd at"),
        Call("Cube::apply", ("tbreak cube.cpp:35", "continue"), "^Cube::forward at"),
        Call("op.call", ("tbreak cube.cpp:23", "continue"), "^cube_cpu at"),
        Call("backward", ("tbreak cube.py:8", "continue", "print 0"), "^Cube::backward at"),
    ):
        yield time_step("PyTorch", [str(TORCH / "bin" / "python"), "cube.py"], call, "")


def through_large_code() -> Iterator[Result]:
    lines = ["#include <stdlib.h>", "int main(void) {", "int compare(), a[2] = {0};",
             "qsort(a, 2, sizeof *a, compare);", "for (volatile long i = 0; i < 1000000; i++) {}",
             "return 0; }", "int compare() { return 0; }"]
    lines += (f"int f{i}(void) {{ return {i}; }}" for i in range(N_FUNCTIONS))
    Path("large.c").write_text("\n".join(lines) + "\n")
    run(["gcc", "-g", "large.c", "-o", "large"])
    for call in (
        Call("a callback of qsort", ("tbreak large.c:4", "continue"), "^compare at"),
        Call("a million passes within one line", ("tbreak large.c:5", "continue"), "large.c:6"),
    ):
        yield time_step(f"among {N_FUNCTIONS:,} functions", ["./large"], call, "")


def step() -> Iterator[Result]:
    calls = [
        in_calls("unique", "Llvm::Build"),
        in_calls("function", "thrice"),
        in_calls("packed", r"^(#0 +)?operator\(\).* at .*calls.cpp"),
    ]
    approach = ("tbreak train.py:11", "continue")
    includes = run(["pkg-config", "--cflags", "python3"]).split()
    run(["cp", str(EXAMPLES / "train.py"), "."])
    for level in ("-O0", "-O2"):
        compiler = ["g++", "-g", level, "-std=c++17"]
        run([*compiler, "-pthread", str(CALLS), "-o", "calls"])
        for call in calls:
            rival = f"gdb arrives at {count_presses('calls', call)}"
            yield time_step(level, ["./calls"], call, rival)
        run([*compiler, "-shared", "-fPIC", *includes, str(EXAMPLES / "ops.cpp"), "-o", "ops.so"])
        script = ["/usr/bin/python3", "train.py"]
        yield time_step(level, script, Call("pybind11", approach, "^reduce at ops.cpp"), "")
        run([*compiler, "-shared", "-fPIC", *includes, str(OVERLOADS), "-o", "overloads.so"])
        Path("overloaded.py").write_text("import overloads\noverloads.size(2.5)\n")
        overloaded = Call("overloaded pybind11", ("next",), " at overloads.cpp")
        yield time_step(level, ["/usr/bin/python3", "overloaded.py"], overloaded, "")
    yield from through_large_code()
    yield from through_torch()
