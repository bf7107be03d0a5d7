"""`rankle stacks` on a PyTorch job, against py-spy rank by rank."""

import json
import os
import time
from collections.abc import Iterator

from bench.jobs import ROOT, BenchError, Job, build, run, running_job
from bench.measure import interleave, peak_megabytes, seconds
from bench.results import Result
from bench.stacks import compare, compare_pauses, share_pauses, stacks

TOOLS = ROOT / "build-tools" / "torch" / "bin"
PY_SPY = [str(TOOLS / "py-spy"), "dump", "--native", "--pid"]
SIZE = 4


def check_work(job: Job) -> None:
    """Both tools must see the hang, and Rankle every thread."""
    report = json.loads(run(stacks(job, "--format", "json")))
    threads = sum(len(os.listdir(f"/proc/{pid}/task")) for pid in job.ranks)
    if sum(stack["threads"] for stack in report["stacks"]) != threads:
        raise BenchError(f"not all {threads} threads were read")
    if "torch.distributed.all_reduce" not in report["verdict"]["summary"]:
        raise BenchError(f"the hang was not seen: {report['verdict']['summary']}")
    if "hung_torch.py" not in run([*PY_SPY, str(job.ranks[0])]):
        raise BenchError("py-spy does not see the script")


def torch() -> Iterator[Result]:
    launch = [str(TOOLS / "torchrun"), f"--nproc-per-node={SIZE}", "--master-addr=127.0.0.1"]
    launch += [str(ROOT / "bench" / "programs" / "hung_torch.py")]
    longest_ns = share_pauses(SIZE)
    with running_job([*launch, build("ticker", "gcc", "-shared", "-fPIC")], "ready", SIZE) as job:
        time.sleep(1)  # The ranks run into the hang.
        check_work(job)
        loop, default, complete = interleave(
            [
                lambda: seconds(*([*PY_SPY, str(pid)] for pid in job.ranks)),
                lambda: seconds(stacks(job)),
                lambda: seconds(stacks(job, "--all-frames")),
            ],
            rounds=10,
        )
        yield compare("faster than the py-spy loop", loop, default, at_least=3)
        yield compare("the same with --all-frames", loop, complete)
        yield compare_pauses(job, longest_ns, "py-spy", PY_SPY)
        yield Result("memory", peak_megabytes(stacks(job), processes=2), "MB, front end plus agent")
