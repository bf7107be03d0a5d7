"""What `rankle run` costs a job that ends well: the same job with and without it."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from bench.jobs import MELT, RANKLE, BenchError, Command, build, mpirun, run
from bench.measure import Difference, Ratio, interleave, seconds
from bench.results import Result


def watched(launch: Command) -> Command:
    return [RANKLE, "run", "--", *launch]


def on_own_cores(command: Command) -> Command:
    return mpirun(2, ["--bind-to", "hwthread", *command])


def with_and_without(
    measure: Callable[[Command], float], launch: Command, rounds: int
) -> list[list[float]]:
    measure(watched(launch))  # Fills the page cache.
    return interleave([lambda: measure(watched(launch)), lambda: measure(launch)], rounds)


def overhead(label: str, values: list[list[float]], unit: str, target: float) -> Result:
    ours, plain = values
    ratio = Ratio.of(ours, plain)
    detail = (
        f"{median(ours):.4g} {unit} against {median(plain):.4g} {unit}; 95% interval "
        f"{100 * (ratio.low - 1):.1f} to {100 * (ratio.high - 1):.1f}, {len(ours)} rounds"
    )
    return Result(label, 100 * (ratio.mean - 1), "%", detail, at_most=target)


def loop_seconds(launch: Command) -> float:
    found = re.search(r"Loop time of (\S+)", run(launch))
    if not found:
        raise BenchError("LAMMPS printed no loop time")
    return float(found[1])


def lammps() -> Iterator[Result]:
    # Long enough for Rankle to copy the ranks' records; short, for the sake of many rounds.
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", "run 500", MELT.read_text()))
    launch = on_own_cores(["lmp", "-in", "in.melt", "-log", "none"])
    yield overhead("slower time steps", with_and_without(loop_seconds, launch, 40), "s", target=2)


def latency() -> Iterator[Result]:
    # Latency varies more from one launch to the next than Rankle could change it. So each launch
    # takes turns between the recorded calls and the library's own.
    launch = watched(on_own_cores([build("pingpong")]))
    pairs = [list(map(float, run(launch).split())) for _ in range(30)]
    values = [[pair[way] for pair in pairs] for way in range(2)]
    yield overhead("higher latency for 8 bytes", values, "ns", target=5)


def start() -> Iterator[Result]:
    ours, plain = with_and_without(seconds, mpirun(16, [build("empty")]), 40)
    extra = Difference.of(ours, plain)
    detail = (
        f"{median(ours):.3f} s against {median(plain):.3f} s; 95% interval "
        f"{1000 * extra.low:.0f} to {1000 * extra.high:.0f}, {len(ours)} rounds"
    )
    yield Result("longer for 16 ranks to start and end", 1000 * extra.mean, "ms", detail, None, 100)


def stops() -> Iterator[Result]:
    # Each signal and each new thread would stop a traced program, until Rankle lets go of it.
    program = build("busy", "gcc", "-pthread")
    ways = {"10000": "a 10 kHz timer", "50000": "a 50 kHz timer", "threads": "short threads"}
    for argument, label in ways.items():
        # At 50 kHz the signals can take most of the processor, and what is left varies widely.
        rounds = 41 if argument == "50000" else 11
        values = with_and_without(lambda launch: float(run(launch)), [program, argument], rounds)
        yield overhead(f"slower with {label}", values, "us", target=5)


def memory() -> Iterator[Result]:
    launch = on_own_cores([build("pingpong"), "--calls"])
    (early, late), (_, plain) = (map(int, run(c).split()) for c in (watched(launch), launch))
    detail = f"{late} KiB in the end, against {plain} KiB without Rankle"
    label = "growth of a rank from 10 to 100 million calls"
    yield Result(label, 100 * (late / early - 1), "%", detail, at_most=1)
