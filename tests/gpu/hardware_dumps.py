"""`rankle run` on kernels that fault or are stuck, with the driver's dumps and without."""

import json
import os
import shutil
import subprocess
import sys
import time
import unittest
from pathlib import Path

from hardware import BUILDS, HERE, RANKLE, deadline, line_of, needs, run, start, watch


def output_of(name):
    return Path(name, "output.txt").read_text()


def look(pid, path):
    text = run(RANKLE, "stacks", "--format", "json", str(pid)).stdout
    Path(path).write_text(text)
    return json.loads(text)


def start_stuck(name, *options, launch=("./lineinfo", "stuck"), **settings):
    return start(RANKLE, "run", "--dir", name, *options, "--", *launch, stdout=subprocess.PIPE,
                 env={**os.environ, **settings})


class Dumps(unittest.TestCase):
    @deadline(10)
    def test_a_healthy_job_is_unchanged(self):
        self.assertEqual(watch("healthy", "run", "--gpu-dumps", "--", "./lineinfo")["outcome"],
                         "finished")
        self.assertEqual(output_of("healthy"), run("./lineinfo").stdout)

    @deadline(30)
    def test_fault_ends_the_rank_and_agrees_with_cuda_gdb(self):
        for build in BUILDS:
            with self.subTest(build):
                name = f"fault.{build}"
                verdict = watch(name, "run", "--gpu-dumps", "--", f"./{build}", "fault")["verdict"]
                self.assertRegex(verdict["summary"], "illegal address.*kernel scatter, block 5,")
                self.assertEqual(verdict["culprits"][0].get("line"),
                                 line_of("store") if BUILDS[build] else None)
                self.assertNotIn("no error", output_of(name))
                theirs = run("cuda-gdb", "-nx", "-batch", "-ex",
                             f"target cudacore {name}/core.rank0.nvcudmp", "-ex", "bt")
                Path(name, "cuda-gdb.txt").write_text(theirs.stdout)
                self.assertIn("block (5,0,0)", theirs.stdout)

    @deadline(10)
    def test_assertion(self):
        verdict = watch("assert", "run", "--gpu-dumps", "--", "./lineinfo", "assert")["verdict"]
        self.assertRegex(verdict["summary"], "assertion.*kernel insist, block 0, thread 9")
        self.assertEqual(verdict["culprits"][0]["line"], line_of("assert"))

    @deadline(20)
    def test_stuck_kernel_outlives_two_requests(self):
        with start_stuck("stuck", "--gpu-dumps") as job:
            job.stdout.readline()
            for number in range(2):
                started = time.perf_counter()
                report = look(job.pid, f"stuck.look{number}.json")
                print(f"a look with a dump: {time.perf_counter() - started:.2f} s")
                self.assertRegex(report["verdict"]["summary"],
                                 "block 2 of kernel relay waits at a barrier for its thread 0")
                self.assertIsNone(job.poll())

    @unittest.skipUnless(shutil.which("nvidia-cuda-mps-control"), "MPS is not installed")
    @deadline(20)
    def test_no_request_under_mps(self):
        folder = Path("mps").resolve()
        folder.mkdir(exist_ok=True)
        settings = {f"CUDA_MPS_{name}_DIRECTORY": str(folder) for name in ("PIPE", "LOG")}
        with start("nvidia-cuda-mps-control", "-f", env={**os.environ, **settings}):
            while not (folder / "control").exists():
                time.sleep(0.1)
            with start_stuck("mps.run", "--gpu-dumps", **settings) as job:
                job.stdout.readline()
                notes = look(job.pid, "mps.json")["notes"]
                self.assertIn("under MPS", " ".join(note["text"] for note in notes))
                self.assertIsNone(job.poll())

    @needs("torch")
    @deadline(40)
    def test_cost_to_a_healthy_job(self):
        """It only reports the cost, since a time is no test."""
        times = []
        for options in ([], ["--gpu-dumps"]):
            done = run(RANKLE, "run", *options, "--", sys.executable, str(HERE / "healthy_job.py"))
            self.assertEqual(done.returncode, 0, done.stderr)
            times.append([float(word) for word in done.stdout.split()])
        text = "".join(f"{name}: {plain:.0f} us, and {dumping / plain:.2f} times that with dumps\n"
                       for name, plain, dumping in zip(("small kernels", "a large one"), *times))
        Path("cost.txt").write_text(text)
        print(text)


class WithoutDumps(unittest.TestCase):
    @deadline(10)
    def test_printed_error(self):
        cause = watch("printed", "run", "--", "./plain", "fault")["verdict"]["cause"]
        self.assertEqual((cause["kind"], cause["runtime"]), ("gpu-fault", "CUDA"))

    def check_wait(self, name, launch):
        with start_stuck(name, launch=launch) as job:
            job.stdout.readline()
            time.sleep(0.5)
            self.assertIn("waits for the GPU", look(job.pid, f"{name}.json")["verdict"]["summary"])

    @deadline(10)
    def test_wait_in_a_stripped_program(self):
        run("strip", "plain", "-o", "stripped")
        self.check_wait("wait.stripped", ["./stripped", "stuck"])

    @needs("torch")
    @deadline(20)
    def test_wait_in_item(self):
        self.check_wait("wait.item", framework("torch_item"))


def framework(mistake):
    return [sys.executable, str(HERE / "framework_faults.py"), mistake]


class Frameworks(unittest.TestCase):
    def check(self, mistake, pattern):
        """Returns the verdict with dumps."""
        verdict = watch(mistake, "run", "--", *framework(mistake))["verdict"]
        self.assertEqual(verdict["cause"]["kind"], "gpu-fault")
        self.assertIn("only where the fault surfaced", verdict["summary"])
        name = f"{mistake}.dumps"
        verdict = watch(name, "run", "--gpu-dumps", "--", *framework(mistake))["verdict"]
        self.assertRegex(verdict["summary"], pattern)
        self.assertNotRegex(output_of(name), "(?m)^computed")
        return verdict

    @needs("torch")
    @deadline(30)
    def test_pytorch(self):
        self.check("torch_index", "assertion.*kernel .*(index|gather)")

    @needs("triton")
    @deadline(40)
    def test_triton(self):
        verdict = self.check("triton_store", "illegal address.*kernel scatter")
        self.assertEqual(verdict["culprits"][0]["line"], line_of("triton", "framework_faults.py"))

    @needs("cupy")
    @deadline(30)
    def test_cupy(self):
        self.check("cupy_store", "illegal address.*kernel scatter, block 1")

    @needs("torch")
    @deadline(15)
    def test_out_of_memory(self):
        cause = watch("memory", "run", "--", *framework("torch_memory"))["verdict"]["cause"]
        self.assertEqual((cause["kind"], cause["bytes"]), ("gpu-out-of-memory", 4 << 38))
        self.assertGreater(cause["total_bytes"], 0)
