"""`rankle stacks` on many nodes: real ones of the test cluster, and simulated ones."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.jobs import RANKLE, ROOT, BenchError, Command, build, mpirun, run, running_job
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
