"""Building programs, and running commands and MPI jobs."""

import os
import platform
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RANKLE = os.path.abspath(os.environ.get("RANKLE", ROOT / "build" / "rankle"))
MELT = Path("/usr/share/lammps/examples/melt/in.melt")
PATIENCE_S = 300

ENVIRONMENT = {
    **os.environ,
    "RANKLE": RANKLE,
    "DEBUGINFOD_URLS": "",
    "PYTHONUNBUFFERED": "",  # It would slow a plain gdb's output.
    "GLOO_SOCKET_IFNAME": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_btl": "self,vader",
}

Command = Sequence[str]


class BenchError(Exception):
    """A benchmark could not be run, or what it ran did not do the work."""


def keep_to_two_cores() -> None:
    """The targets are stated for two cores. All that we start inherits the choice."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}"
    )


def run(command: Command) -> str:
    """Runs a command that must succeed, and returns its output."""
    # No timeout: with one, subprocess polls for the exit, which would blur short times.
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=ENVIRONMENT
    )
    if done.returncode != 0:
        raise BenchError(f"status {done.returncode} from {' '.join(command)}:\n{done.stderr}")
    return done.stdout


def build(name: str, compiler: str = "mpicc.openmpi", *flags: str) -> str:
    """Builds bench/programs/NAME.c in the current folder, and returns the result's path."""
    source = ROOT / "bench" / "programs" / f"{name}.c"
    if not os.path.exists(name):
        run([compiler, "-g", "-O2", "-D_GNU_SOURCE", *flags, "-o", name, str(source)])
    return os.path.abspath(name)


def mpirun(size: int, command: Command) -> list[str]:
    return ["mpirun.openmpi", "-n", str(size), *command]


@dataclass(frozen=True)
class Job:
    launcher: int
    ranks: list[int]  # Process ids, in no particular order.


@contextmanager
def running_job(launch: Command, ready: str, times: int) -> Iterator[Job]:
    """Runs a job for the length of the block, once it has printed `ready` so many times."""
    log = Path(f"job-{time.monotonic_ns()}.log")
    with log.open("w") as output:
        launcher = subprocess.Popen(
            launch,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=ENVIRONMENT,
        )
    try:
        deadline = time.monotonic() + PATIENCE_S
        while log.read_text().count(ready) < times:
            if launcher.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{launch[0]} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield Job(launcher.pid, [int(p) for p in run(["pgrep", "-P", str(launcher.pid)]).split()])
    finally:
        launcher.terminate()  # It ends its ranks.
        launcher.wait()
