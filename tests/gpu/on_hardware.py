"""Rankle on a real NVIDIA GPU. It needs only Python, nvcc, cuda-gdb and compute-sanitizer.

Usage: on_hardware.py RANKLE FOLDER. The dumps and reports are left in FOLDER, to become fixtures.
The tests of NCCL also need PyTorch. With `gloo` after FOLDER only those run, without a GPU.
"""

import importlib.util
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILDS = {"G": ["-G"], "lineinfo": ["-lineinfo"], "plain": []}
HAS_GPU = sys.argv[3:] != ["gloo"]
BAD_INDEX = """import torch
table = torch.ones(10, 4, device="cuda")
print(table[torch.tensor([1, 77], device="cuda")].sum().item())
"""


def line_of(mark, source="kernels.cu"):
    lines = (HERE / source).read_text().splitlines()
    return next(i + 1 for i, text in enumerate(lines) if text.endswith(f"at: {mark}"))


def job(size, *command):
    """Launchers set these variables. With them the copies of a program count as one job."""
    ranks = "".join(f'RANK={rank} "$@" & ' for rank in range(size))
    script = f"export WORLD_SIZE={size} MASTER_ADDR=localhost MASTER_PORT=1; {ranks}wait"
    return ["sh", "-c", script, "sh", *command]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def run(*command):
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=180)


def setUpModule():
    if not HAS_GPU:
        return
    for source in HERE.glob("*.cu"):
        shutil.copy(source, ".")
    toolkit = Path(shutil.which("nvcc")).resolve().parent.parent
    linking = ["-cudart", "shared", "-Xlinker", f"-rpath={toolkit}/lib64:{toolkit}/lib"]
    nvcc = ["nvcc", "-g", "-arch=native", *linking]
    for name, flags in BUILDS.items():
        subprocess.run([*nvcc, *flags, "kernels.cu", "-o", name], check=True)
    subprocess.run([*nvcc, "-G", "defects.cu", "-o", "defects"], check=True)


def watch(name, *arguments):
    """Returns the report of `rankle ARGUMENTS`, which goes into the folder `name`."""
    done = run(RANKLE, arguments[0], "--dir", name, *arguments[1:])
    Path(name, "output.txt").write_text(done.stdout + done.stderr)
    return json.loads(Path(name, "report.json").read_text())


def steer(name, launch, *commands):
    """Returns the text of each command's answers."""
    options = [word for command in commands for word in ("-ex", command)]
    done = run(RANKLE, "debug", "--batch", "--format", "json", *options, "--", *launch)
    Path(f"{name}.jsonl").write_text(done.stdout)
    return ["\n".join(f"[{result['ranks']}] {result['text']}" for result in reply["results"])
            for reply in map(json.loads, done.stdout.splitlines())]


class Dumps(unittest.TestCase):
    def test_a_healthy_job_is_unchanged(self):
        for options in ([], ["--gpu-dumps"]):
            started = time.perf_counter()
            report = watch("healthy", "run", *options, "--", "./lineinfo")
            print(f"rankle run {options}: {time.perf_counter() - started:.2f} s")
            self.assertEqual(report["outcome"], "finished")

    def test_fault_agrees_with_cuda_gdb(self):
        for build in BUILDS:
            with self.subTest(build):
                verdict = watch(f"fault.{build}", "run", "--gpu-dumps", "--", f"./{build}",
                                "fault")["verdict"]
                self.assertRegex(verdict["summary"], "illegal address.*kernel scatter, block 5,")
                self.assertEqual(verdict["culprits"][0].get("line"),
                                 line_of("store") if BUILDS[build] else None)
                theirs = run("cuda-gdb", "-nx", "-batch", "-ex",
                             f"target cudacore fault.{build}/core.rank0.nvcudmp", "-ex", "bt")
                Path(f"fault.{build}", "cuda-gdb.txt").write_text(theirs.stdout)
                self.assertIn("block (5,0,0)", theirs.stdout)

    def test_assertion(self):
        verdict = watch("assert", "run", "--gpu-dumps", "--", "./lineinfo", "assert")["verdict"]
        self.assertRegex(verdict["summary"], "assertion.*kernel insist, block 0, thread 9")
        self.assertEqual(verdict["culprits"][0]["line"], line_of("assert"))

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_pytorch(self):
        Path("bad_index.py").write_text(BAD_INDEX)
        verdict = watch("torch", "run", "--gpu-dumps", "--", sys.executable, "bad_index.py")
        self.assertRegex(verdict["verdict"]["summary"], "assertion.*kernel .*index")

    def test_stuck_kernel_outlives_two_requests(self):
        with subprocess.Popen([RANKLE, "run", "--dir", "stuck", "--gpu-dumps", "--", "./lineinfo",
                               "stuck"], stdout=subprocess.PIPE, text=True) as job:
            try:
                job.stdout.readline()
                for look in range(2):
                    started = time.perf_counter()
                    text = run(RANKLE, "stacks", "--format", "json", str(job.pid)).stdout
                    print(f"a look with a dump: {time.perf_counter() - started:.2f} s")
                    Path("stuck", f"look{look}.json").write_text(text)
                    self.assertRegex(json.loads(text)["verdict"]["summary"],
                                     "block 2 of kernel relay waits at a barrier for its thread 0")
                    self.assertIsNone(job.poll())
            finally:
                job.terminate()


class Prompt(unittest.TestCase):
    def test_kernel(self):
        expected = [
            (f"break kernels.cu:{line_of('smooth')} if i == 790", "Breakpoint 1 at"),
            ("continue", "Breakpoint 1 on the GPU in block 12, thread 22, smooth"),
            ("info gpu devices", r"GPU \d"),
            ("info gpu kernels", "smooth <<<16, 64>>>"),
            ("info gpu threads", "threads? in smooth"),
            ("backtrace", r"(?s)main .*kernel smooth"),
            ("print tile[22]", "790$"),
            ("print weights[1]", "0.5$"),
            ("gpu thread 23", "block 12, thread 23"),
            ("cuda thread 22", "block 12, thread 22"),
            ("set var tile[22] = 5", "^$"),
            ("print tile[22]", "5$"),
            ("set var window[1] = 1000", "^$"),
            ("delete", "^$"),
            ("next", "On the GPU in block 12"),
            ("print values[790]", "1395$"),
            ("set var values[790] = 7", "^$"),
            ("print values[790]", "7$"),
            ("continue", "Exited with status 0"),
        ]
        answers = steer("kernel", ["./G"], *(command for command, _ in expected))
        self.assertEqual(len(answers), len(expected))
        for (command, pattern), answer in zip(expected, answers):
            with self.subTest(command):
                self.assertRegex(answer, pattern)

    def test_fault(self):
        self.assertRegex(steer("fault", ["./G", "fault"], "continue")[0], "on the GPU in block 5")

    def test_ranks_that_share_a_gpu(self):
        answers = steer("shared", job(2, "./G"),
                        f"break kernels.cu:{line_of('smooth')}", "continue")
        self.assertTrue(re.search("cannot debug", answers[1]) or "[1]" in answers[1]
                        or "[0-1]" in answers[1], answers[1])


class Checkers(unittest.TestCase):
    def test_correct_program(self):
        for tool in ("gpu-api", "cuda-memcheck", "racecheck", "initcheck", "synccheck"):
            with self.subTest(tool):
                report = watch(tool, "check", "--tool", tool, "--", "./lineinfo")
                self.assertEqual((report["outcome"], report["findings"]), ("finished", []))

    def test_fault(self):
        for tool, mark in (("gpu-api", "synchronize"), ("cuda-memcheck", "store")):
            with self.subTest(tool):
                report = watch(tool + "-fault", "check", "--tool", tool, "--", "./G", "fault")
                lines = [frame.get("line") for finding in report["findings"]
                         for frame in finding["frames"]]
                self.assertIn(line_of(mark), lines)

    def test_planted_defects(self):
        for tool, kind, mark in (("cuda-memcheck", "invalid-write", "overrun"),
                                 ("cuda-memcheck", "leak", "leak"),
                                 ("racecheck", "race", "race"),
                                 ("initcheck", "uninitialized", "unset"),
                                 ("synccheck", "barrier", "barrier")):
            with self.subTest(mark):
                report = watch(f"planted.{mark}", "check", "--tool", tool, "--",
                               *job(4, "./defects", mark))
                findings = report["findings"]
                self.assertEqual([(f["kind"], f["ranks"]) for f in findings], [(kind, "1,3")])
                self.assertEqual(report["checked"], "0-3")
                places = [stack["place"] for stack in (findings[0], *findings[0]["related"])]
                self.assertIn(line_of(mark, "defects.cu"),
                              [place.get("line") for place in places[:1 + (kind == "race")]])


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Training(unittest.TestCase):
    def train(self, mistake):
        os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        return watch(f"training.{mistake}", "run", "--hang-after", "20s", "--on-hang", "kill", "--",
                     sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "3",
                     "--master-addr", "127.0.0.1", "--master-port", str(free_port()),
                     str(HERE / "nccl_job.py"), mistake, "nccl" if HAS_GPU else "gloo")

    def check(self, mistake, causes, *marks):
        """Rank 1 is to blame, and the verdict cites the marked lines."""
        verdict = self.train(mistake)["verdict"]
        self.assertEqual([culprit["ranks"] for culprit in verdict["culprits"]], ["1"])
        self.assertIn(verdict.get("cause", {}).get("kind"), causes)
        for mark in marks:
            self.assertIn(f"nccl_job.py:{line_of(mark, 'nccl_job.py')}", verdict["summary"])

    def test_healthy(self):
        self.assertEqual(self.train("none")["outcome"], "finished")

    def test_loader(self):
        self.check("loader", ["absent-rank"], "loader", "world")

    def test_size(self):
        self.check("size", ["size-mismatch"], "world")

    def test_order(self):
        self.check("order", ["extra-collective", "collective-mismatch"], "order", "world")

    def test_groups(self):
        self.check("groups", ["crossed-groups"], "groups", "world")

    def test_skip(self):
        self.check("skip", ["skipped-collective"], "world")

    def test_assert(self):
        report = self.train("assert")
        self.assertEqual([culprit["ranks"] for culprit in report["verdict"]["culprits"]], ["1"])
        self.assertNotEqual(report["outcome"], "hang")

    @unittest.skipUnless(HAS_GPU, "it needs a kernel")
    def test_kernel(self):
        """All ranks have enqueued the collective, so nothing need tell whose GPU is busy."""
        verdict = self.train("kernel")["verdict"]
        self.assertIn([culprit["ranks"] for culprit in verdict.get("culprits", [])], ([], ["1"]))
        self.assertIn(f"nccl_job.py:{line_of('world', 'nccl_job.py')}", verdict["summary"])

    @unittest.skipUnless(HAS_GPU, "it needs NCCL")
    def test_without_pytorch(self):
        import torch
        if torch.cuda.nccl.version() < (2, 28):
            self.skipTest("NCCL is older than 2.28")
        mapped = Path("/proc/self/maps").read_text()
        libraries = [re.search(rf"/\S*/{name}\S*\.so\S*", mapped)[0]
                     for name in ("libnccl", "libcudart")]
        os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        Path("nccl.id").unlink(missing_ok=True)
        verdict = watch("nccl", "run", "--hang-after", "20s", "--on-hang", "kill", "--",
                        *job(3, sys.executable, str(HERE / "nccl_alone.py"), *libraries))["verdict"]
        self.assertEqual([culprit["ranks"] for culprit in verdict["culprits"]], ["1"])
        self.assertIn(f"nccl_alone.py:{line_of('enqueue', 'nccl_alone.py')}", verdict["summary"])


if __name__ == "__main__":
    if HAS_GPU and not os.path.exists("/dev/nvidiactl"):
        print("SKIPPED: this machine has no NVIDIA GPU.")
        sys.exit(0)
    RANKLE = os.path.abspath(sys.argv[1])
    os.makedirs(sys.argv[2], exist_ok=True)
    os.chdir(sys.argv[2])
    unittest.main(argv=[sys.argv[0], *([] if HAS_GPU else ["Training"])], verbosity=2)
