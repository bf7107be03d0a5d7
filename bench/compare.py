"""The time from one visit of `rankle compare` to the next, by the compared program's own clock."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.jobs import RANKLE, ROOT, Command, build, mpirun, run
from bench.measure import seconds
from bench.results import Result

ROUNDS = 3
LARGE = ["3600", "3500", "3"]  # 100.8 MB.
SMALL = ["4", "4", "200"]
GRID = ["--at", "visit", "--value", "grid[0]@columns@rows"]


def compare(options: Command, ours: Command, theirs: Command) -> list[str]:
    return [RANKLE, "compare", *GRID, *options, "--against", shlex.join(theirs), "--", *ours]


def time_visit(command: Command) -> float:
    def once() -> float:
        run(command)
        return float(Path("visit_seconds").read_text())

    return median(once() for _ in range(ROUNDS))


def time_gdb(program: str) -> float:
    """By hand, each run's gdb dumps the array at each visit, and cmp compares the files."""
    dump = "dump binary memory {} grid grid+rows*columns"

    def dumping(name: str) -> float:
        steps = ["break visit", "run", *[dump.format(name), "continue"] * 4]
        options = [word for step in steps for word in ("-ex", step)]
        return time_visit(["gdb", "-nx", "-batch", *options, "--args", program, *LARGE, "0"])

    return dumping("a") + dumping("b") + seconds(["cmp", "a", "b"])


def largest_megabytes(command: Command) -> float:
    """Returns the peak resident size of the command's first process."""
    watch = f"{shlex.join(command)} & while grep VmHWM /proc/$!/status; do sleep 0.05; done"
    return int(run(["sh", "-c", watch]).split("VmHWM:")[-1].split()[0]) * 1024 / 1e6


def find_marked_line(source: Path) -> int:
    return next(n + 1 for n, text in enumerate(source.read_text().splitlines()) if "at: " in text)


def python_visits() -> Iterator[Result]:
    script = ROOT / "bench" / "programs" / "visits.py"
    torch = str(ROOT / "build-tools" / "torch" / "bin" / "python")
    options = ["--at", f"visits.py:{find_marked_line(script)}", "--value", "value"]
    cases = {"array": "a NumPy array", "tensor": "a tensor", "state": "a state dict of 400 tensors"}
    for kind, label in cases.items():
        launch = [torch, str(script), kind]
        command = [RANKLE, "compare", *options, "--against", shlex.join(launch), "--", *launch]
        yield Result(f"100 MB a side, {label}", 1000 * time_visit(command), "ms", at_most=1000)


def visits() -> Iterator[Result]:
    program = build("visits", "mpicc.openmpi", "-O0")
    source = ROOT / "bench" / "programs" / "visits.f90"
    run(["gfortran", "-g", str(source), "-o", "fortran"])
    line = find_marked_line(source)
    large, noisy = [program, *LARGE, "0"], [program, *LARGE, "1e-6"]
    fortran = ["--against-at", f"visits.f90:{line}", "--against-value", "grid"]
    cases = {
        "equal": compare([], large, large),
        "each element within tolerance": compare(["--atol", "1e-3"], noisy, large),
        "4 ranks against 6": compare(["--layout", "block,*"], mpirun(4, large), mpirun(6, large)),
        "C against Fortran's order": compare(fortran, large, ["./fortran"]),
    }
    rival = time_gdb(program)
    for label, command in cases.items():
        taken = time_visit(command)
        detail = f"{rival / taken:.1f} times as fast as gdb's dumps and cmp on equal serial runs"
        yield Result(f"100 MB a side, {label}", 1000 * taken, "ms", detail, at_most=1000)
    yield Result("the front end's memory", largest_megabytes(cases["equal"]), "MB")
    small = mpirun(4, [program, *SMALL, "0"])
    taken = time_visit(compare([], small, small))
    yield Result("small values on 4 + 4 ranks", 1000 * taken, "ms", at_most=20)
    yield from python_visits()
