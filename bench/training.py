"""What `rankle run` costs a PyTorch job, and how soon it reports a mismatch."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from bench.jobs import ENVIRONMENT, RANKLE, ROOT, BenchError, Command
from bench.measure import interleave
from bench.results import Result
from bench.run import overhead, watched

TORCHRUN = str(ROOT / "build-tools" / "torch" / "bin" / "torchrun")
TURN_S = 1.0
LAUNCHES, TURNS = 8, 8


def torchrun(script: str, *arguments: str) -> Command:
    options = ["--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    return [TORCHRUN, *options, str(ROOT / "bench" / "programs" / script), *arguments]


@contextmanager
def started(launch: Command, stderr: int) -> Iterator["subprocess.Popen[str]"]:
    environment = {**ENVIRONMENT, "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    with subprocess.Popen(
        launch,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        env=environment,
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()  # It ends its ranks.
            process.communicate()


@dataclass(frozen=True)
class Trainer:
    """A job of ddp_turns.py, which sleeps between its turns."""

    name: str
    process: "subprocess.Popen[str]"

    def turn(self, steps: int) -> float:
        """Returns the seconds of a step. Rankle's rounds stop outside its own job's turns."""
        if self.name == "watched":
            self.process.send_signal(signal.SIGCONT)
        Path(f"{self.name}.go").write_text(str(steps))
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line:
            raise BenchError(f"the {self.name} job has ended")
        if self.name == "watched":
            self.process.send_signal(signal.SIGSTOP)
        return float(line)


def own_cpu_seconds(front_end: int) -> float:
    """Returns the processor time of the front end and its agent."""
    children = Path(f"/proc/{front_end}/task/{front_end}/children").read_text().split()
    own = [pid for pid in [front_end, *children] if os.path.samefile(f"/proc/{pid}/exe", RANKLE)]
    if len(own) < 2:
        raise BenchError("Rankle's agent was not found")
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in own) / 1e9


def compare_launches() -> tuple[float, float, float]:
    """Returns a step's seconds with and without Rankle, and Rankle's share of one core."""
    with (
        started(watched(torchrun("ddp_turns.py", "watched")), subprocess.DEVNULL) as first,
        started(torchrun("ddp_turns.py", "plain"), subprocess.DEVNULL) as second,
    ):
        ours, plain = Trainer("watched", first), Trainer("plain", second)
        ours.turn(300)
        steps = round(TURN_S / plain.turn(300))
        before = own_cpu_seconds(first.pid)
        times = interleave([lambda: ours.turn(steps), lambda: plain.turn(steps)], TURNS)
        share = (own_cpu_seconds(first.pid) - before) / (sum(times[0]) * steps)
        return geometric_mean(times[0]), geometric_mean(times[1]), share


def ddp_step() -> Iterator[Result]:
    # The machine's speed drifts by more than the target. So both jobs are alive at once and take
    # short turns. Launches differ too, so the interval is over pairs of launches.
    for name in ("watched", "plain"):
        os.mkfifo(f"{name}.go")
    ours, plain, shares = zip(*(compare_launches() for _ in range(LAUNCHES)), strict=True)
    in_ms = [[1000 * value for value in values] for values in (ours, plain)]
    yield overhead("slower DDP steps", in_ms, "ms", target=1)
    yield Result("Rankle's own use of one core", 100 * median(shares), "%")


def time_to_report(on_hang: str) -> float:
    launch = [RANKLE, "run", "--hang-after", "1m", "--on-hang", on_hang, "--"]
    with started([*launch, *torchrun("late_mismatch.py")], subprocess.STDOUT) as process:
        happened = 0.0
        for line in process.stdout or []:
            if line.startswith("mismatch at "):
                happened = float(line.split()[-1])
            elif happened and "barrier" in line:
                return time.monotonic() - happened
    raise BenchError("the mismatch was not reported")


def mismatch() -> Iterator[Result]:
    # The report of a job that is ended comes last, after torchrun has exited.
    for on_hang, label in (("report", "its report"), ("kill", "the report of the ended job")):
        times = [time_to_report(on_hang) for _ in range(5)]
        detail = f"the slowest of {len(times)}; the median is {median(times):.1f} s"
        yield Result(f"from a mismatch to {label}", max(times), "s", detail, at_most=5)
