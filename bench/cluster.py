"""`rankle stacks` on many nodes: real ones of the test cluster, and simulated ones."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.jobs import (
    ENVIRONMENT,
    RANKLE,
    ROOT,
    BenchError,
    Command,
    build,
    mpirun,
    run,
    running_job,
)
from bench.measure import interleave, seconds
from bench.results import Result

TESTCLUSTER = str(ROOT / "tests" / "testcluster")
NODES = 16
RANKS_PER_NODE = 8
SIMULATED_NODES = 4096
SIMULATED_RANKS_PER_NODE = 256


@contextmanager
def cluster(nodes: int) -> Iterator[Command]:
    """Yields the words that run a command on the login node."""
    folder = os.path.abspath("cluster")
    run([TESTCLUSTER, "up", folder, str(nodes)])
    try:
        yield [TESTCLUSTER, "run", folder]
    finally:
        run([TESTCLUSTER, "down", folder])


def slurm() -> Iterator[Result]:
    size = NODES * RANKS_PER_NODE
    launch = f"srun --mpi=pmix {build('waiting')} sleep"
    with cluster(NODES) as login:
        shape = [f"--nodes={NODES}", f"--ntasks-per-node={RANKS_PER_NODE}"]
        submit = ["sbatch", "--parsable", "--output=log", *shape, "--wrap", launch]
        job = run([*login, "env", "-u", "OMPI_MCA_btl", *submit]).strip()
        log, deadline = Path("log"), time.monotonic() + 300
        while not log.exists() or log.read_text().count("ready") < size:
            if time.monotonic() > deadline:
                raise BenchError(f"the job did not start:\n{log.read_text()}")
            time.sleep(0.5)
        look = [*login, RANKLE, "stacks", "--job", job]
        if f"\n{size} ranks on node[1-{NODES}]" not in run(look):
            raise BenchError("Rankle did not read every rank")
        step = ["srun", f"--jobid={job}", "--overlap", f"-N{NODES}", f"-n{NODES}", "true"]
        trials = [lambda: seconds(look), lambda: seconds([*login, *step])]
        ours, bare = (median(times) for times in interleave(trials, 10))
    detail = f"`srun --overlap true` takes {bare:.2f} s"
    limit = round(1000 * (2 * bare + 1))
    yield Result(f"{NODES} nodes of {RANKS_PER_NODE} ranks", 1000 * ours, "ms", detail, None, limit)


def simulate(nodes: int, placement: str) -> tuple[float, float]:
    """Returns seconds and megabytes."""
    program = str(Path(RANKLE).with_name("many_nodes"))
    command = [program, "real.json", str(nodes), str(SIMULATED_RANKS_PER_NODE), placement]
    figures, verdict = run(command).split("\n", 1)
    if f"rank {nodes * SIMULATED_RANKS_PER_NODE // 3} is outside MPI" not in verdict:
        raise BenchError(f"the odd rank was not named:\n{verdict}")
    taken, megabytes = map(float, figures.split())
    return taken, megabytes


def simulated() -> Iterator[Result]:
    with running_job(mpirun(8, [build("waiting"), "odd"]), "ready", 8) as job:
        run([RANKLE, "stacks", str(job.launcher), "--format", "json", "-o", "real.json"])
    for placement in ("block", "round-robin"):
        whole, quarter = (
            [median(row) for row in zip(*(simulate(nodes, placement) for _ in range(5)))]
            for nodes in (SIMULATED_NODES, SIMULATED_NODES // 4)
        )
        label = f"simulated, {SIMULATED_NODES * SIMULATED_RANKS_PER_NODE} ranks, {placement}"
        yield Result(f"{label}: time", 1000 * whole[0], "ms", at_most=2000)
        yield Result(f"{label}: memory", whole[1], "MB", at_most=500)
        detail = f"{1000 * quarter[0]:.0f} ms and {quarter[1]:.0f} MB; linear growth gives 4"
        yield Result(f"{label}: against a quarter", whole[0] / quarter[0], "times the time", detail)


def watch_simulated(hang: str, placement: str, expected: str) -> Iterator[Result]:
    shape = [str(SIMULATED_NODES), str(SIMULATED_RANKS_PER_NODE), placement, hang]
    program = str(Path(RANKLE).with_name("many_ranks"))
    figures, verdict = run([program, f"{hang}/report.json", *shape]).split("\n", 1)
    if not verdict.startswith("Deadlock (proven)") or expected not in verdict:
        raise BenchError(f"the deadlock was not named:\n{verdict}")
    quiet, quiet_bytes, judging, judging_bytes, megabytes = map(float, figures.split())
    label, detail = f"simulated {hang}, {placement}", f"{quiet_bytes:.0f} bytes from each node"
    yield Result(f"{label}: a quiet round", 1000 * quiet, "ms", detail, at_most=50)
    detail = f"{judging_bytes / 1000:.0f} kB from each node; {megabytes:.0f} MB at the peak"
    yield Result(f"{label}: from the hang to the verdict", judging, "s", detail, at_most=5)


def watched() -> Iterator[Result]:
    size = SIMULATED_NODES * SIMULATED_RANKS_PER_NODE
    verdicts = {
        "skip": f"Rank {size // 3} has not called MPI_Allreduce",
        "ring": f"ranks 0-{size - 1} wait in MPI_Recv for each other",
    }
    for hang, expected in verdicts.items():
        real = [RANKLE, "run", "--dir", hang, "--", *mpirun(4, [build("hung"), hang])]
        if subprocess.run(real, capture_output=True, env=ENVIRONMENT).returncode != 124:
            raise BenchError(f"Rankle did not end the real job `hung {hang}`")
        for placement in ("block", "round-robin"):
            yield from watch_simulated(hang, placement, expected)
