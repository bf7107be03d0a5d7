"""Runs the named benchmarks, or all. The status is 1 if a target is missed, 2 on a failure."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable

from bench import (
    arrays,
    check,
    cluster,
    compare,
    conditions,
    debug,
    flight,
    gpu,
    heap,
    instructions,
    mpi,
    nan,
    no_debug_files,
    page,
    python,
    replay,
    reverse,
    run,
    show,
    stacks,
    step,
    training,
    traps,
)
from bench.jobs import BenchError, describe_machine, keep_to_two_cores
from bench.results import Result

# Each runs in an empty folder of its own.
BENCHMARKS: dict[str, Callable[[], Iterable[Result]]] = {
    "stacks-waiting": stacks.waiting,
    "stacks-lammps": stacks.lammps,
    "stacks-no-debug-files": no_debug_files.stacks_against_loop,
    "stacks-soak": stacks.soak,
    "stacks-pause": stacks.pause,
    "stacks-spinning": stacks.spinning,
    "stacks-scaling": stacks.scaling,
    "show-large": show.large,
    "python-torch": python.torch,
    "run-lammps": run.lammps,
    "run-instructions": instructions.lammps,
    "run-latency": run.latency,
    "run-start": run.start,
    "run-stops": run.stops,
    "run-memory": run.memory,
    "training-step": training.ddp_step,
    "training-mismatch": training.mismatch,
    "training-dumps": flight.dumps,
    "cluster-slurm": cluster.slurm,
    "cluster-simulated": cluster.simulated,
    "cluster-watched": cluster.watched,
    "debug": debug.steer,
    "conditions-passes": conditions.passes,
    "conditions-statements": conditions.statements,
    "conditions-solver": conditions.solver,
    "conditions-trace": conditions.trace,
    "arrays": arrays.maxval,
    "debug-start": traps.start,
    "debug-trap": traps.false_passes,
    "page": page.updates,
    "step": step.step,
    "reverse": reverse.last_write,
    "reverse-gdb": reverse.against_gdb,
    "catch-nan": nan.catch,
    "gpu-dumps": gpu.dumps,
    "compare": compare.visits,
    "check-memcheck": check.memcheck,
    "check-asan": check.asan,
    "check-heap": heap.lammps,
    "check-heap-calls": heap.calls,
    "check-nan": nan.check,
    "check-merge": check.merge,
    "check-mpi": mpi.lammps,
    "record": replay.record,
    "replay": replay.replay,
}


def select_benchmarks() -> list[str]:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}, or the start of some"
    )
    starts = tuple(parser.parse_args().names) or ("",)
    for start in starts:
        if not any(name.startswith(start) for name in BENCHMARKS):
            parser.error(f"no benchmark's name starts with '{start}'")
    return [name for name in BENCHMARKS if name.startswith(starts)]


def run_benchmark(name: str) -> int:
    """Prints the results, and returns how many missed their target."""
    print(f"\n{name}", flush=True)
    missed = 0
    with tempfile.TemporaryDirectory(prefix="rankle-bench-") as folder:
        os.chdir(folder)
        for result in BENCHMARKS[name]():
            print(result, flush=True)
            missed += result.is_missed
    return missed


def main() -> int:
    names = select_benchmarks()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that jobs are ended too.
    keep_to_two_cores()
    print(describe_machine())
    try:
        missed = sum(run_benchmark(name) for name in names)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    print(f"\nTargets missed: {missed}" if missed else "\nAll targets are met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
