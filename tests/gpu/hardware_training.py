"""The mistakes of nccl_job.py under `rankle run`."""

import os
import re
import socket
import sys
import unittest
from pathlib import Path

from hardware import HERE, deadline, job, line_of, needs, watch

BACKEND = os.environ.get("BACKEND", "nccl")
HAS_GPU = BACKEND == "nccl"
# Without a GPU the tests share a small machine with others.
SECONDS, QUIET = (35, "8s") if HAS_GPU else (180, "20s")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@needs("torch")
class Training(unittest.TestCase):
    def train(self, mistake):
        os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        return watch(f"training.{mistake}", "run", "--hang-after", QUIET, "--on-hang", "kill", "--",
                     sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "3",
                     "--master-addr", "127.0.0.1", "--master-port", str(free_port()),
                     str(HERE / "nccl_job.py"), mistake, BACKEND)

    def check(self, mistake, causes, *marks):
        """Rank 1 is to blame, and the verdict cites the marked lines."""
        verdict = self.train(mistake)["verdict"]
        self.assertEqual([culprit["ranks"] for culprit in verdict["culprits"]], ["1"])
        self.assertIn(verdict.get("cause", {}).get("kind"), causes)
        for mark in marks:
            self.assertIn(f"nccl_job.py:{line_of(mark, 'nccl_job.py')}", verdict["summary"])

    @deadline(SECONDS)
    def test_healthy(self):
        self.assertEqual(self.train("none")["outcome"], "finished")

    @deadline(SECONDS)
    def test_loader(self):
        self.check("loader", ["absent-rank"], "loader", "world")

    @deadline(SECONDS)
    def test_size(self):
        self.check("size", ["size-mismatch"], "world")

    @deadline(SECONDS)
    def test_order(self):
        self.check("order", ["extra-collective", "collective-mismatch"], "order", "world")

    @deadline(SECONDS)
    def test_groups(self):
        self.check("groups", ["crossed-groups"], "groups", "world")

    @deadline(SECONDS)
    def test_skip(self):
        self.check("skip", ["skipped-collective"], "world")

    @deadline(SECONDS)
    def test_assert(self):
        report = self.train("assert")
        self.assertEqual([culprit["ranks"] for culprit in report["verdict"]["culprits"]], ["1"])
        self.assertNotEqual(report["outcome"], "hang")

    @unittest.skipUnless(HAS_GPU, "it needs a kernel")
    @deadline(SECONDS)
    def test_kernel(self):
        """All ranks have enqueued the collective, so nothing need tell whose GPU is busy."""
        verdict = self.train("kernel")["verdict"]
        self.assertIn([culprit["ranks"] for culprit in verdict.get("culprits", [])], ([], ["1"]))
        self.assertIn(f"nccl_job.py:{line_of('world', 'nccl_job.py')}", verdict["summary"])

    @unittest.skipUnless(HAS_GPU, "it needs NCCL")
    @deadline(SECONDS)
    def test_without_pytorch(self):
        import torch
        if torch.cuda.nccl.version() < (2, 28):
            self.skipTest("NCCL is older than 2.28")
        mapped = Path("/proc/self/maps").read_text()
        libraries = [re.search(rf"/\S*/{name}\S*\.so\S*", mapped)[0]
                     for name in ("libnccl", "libcudart")]
        os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        Path("nccl.id").unlink(missing_ok=True)
        verdict = watch("nccl", "run", "--hang-after", QUIET, "--on-hang", "kill", "--",
                        *job(3, sys.executable, str(HERE / "nccl_alone.py"), *libraries))["verdict"]
        self.assertEqual([culprit["ranks"] for culprit in verdict["culprits"]], ["1"])
        self.assertIn(f"nccl_alone.py:{line_of('enqueue', 'nccl_alone.py')}", verdict["summary"])
