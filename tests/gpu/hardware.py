"""What the tests on hardware share. They run in the folder that is to keep their recordings."""

import functools
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from contextlib import contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
RANKLE = os.environ.get("RANKLE", "rankle")
BUILDS = {"G": ["-G"], "lineinfo": ["-lineinfo"], "plain": []}
# All tests together, with the build, end within 8 minutes. With gloo there is no such limit.
END = time.monotonic() + (470 if os.environ.get("BACKEND") != "gloo" else 3600)


class Overdue(BaseException):
    """It is no Exception, so that nothing in a test catches it."""


def deadline(seconds):
    """Fails a test that takes longer. on_hardware.py refuses a test that has none."""

    def expire(*_):
        raise Overdue

    def decorate(test):
        @functools.wraps(test)
        def limited(self):
            allowed = min(seconds, END - time.monotonic())
            self.assertGreater(allowed, 0, "the tests before it have used up all the time")
            signal.signal(signal.SIGALRM, expire)
            # It repeats, since subTest() would go on to its next case.
            signal.setitimer(signal.ITIMER_REAL, allowed, 0.5)
            try:
                test(self)
            except Overdue:
                self.fail(f"not finished within {allowed:.0f} s")
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)

        limited.seconds = seconds
        return limited

    return decorate


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


def line_of(mark, source="kernels.cu"):
    lines = (HERE / source).read_text().splitlines()
    return next(i + 1 for i, text in enumerate(lines) if text.endswith(f"at: {mark}"))


def job(size, *command):
    """Launchers set these variables. With them the copies of a program count as one job."""
    ranks = "".join(f'RANK={rank} "$@" & ' for rank in range(size))
    script = f"export WORLD_SIZE={size} MASTER_ADDR=localhost MASTER_PORT=1; {ranks}wait"
    return ["sh", "-c", script, "sh", *command]


@contextmanager
def start(*command, **options):
    """Yields the process. Whatever is left of it at the end of the block is killed."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, text=True, start_new_session=True,
                          **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        with start(*command, stdout=out, stderr=err) as process:
            status = process.wait()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, status, out.read(), err.read())


def build():
    """Makes ./G, ./lineinfo and ./plain of kernels.cu, and ./NAME of each other NAME.cu with -G.

    ./plain is nvcc's default build, whose runtime is static. The others link the shared one.
    """
    for source in HERE.glob("*.cu"):
        shutil.copy(source, ".")
    toolkit = Path(shutil.which("nvcc")).resolve().parent.parent
    shared = ["-cudart", "shared", "-Xlinker", f"-rpath={toolkit}/lib64:{toolkit}/lib"]
    orders = [[*flags, *(shared if flags else []), "kernels.cu", "-o", name]
              for name, flags in BUILDS.items()]
    orders += [["-G", *shared, source.name, "-o", source.stem]
               for source in HERE.glob("*.cu") if source.stem != "kernels"]
    compilers = [subprocess.Popen(["nvcc", "-g", "-arch=native", *order]) for order in orders]
    try:
        if any([compiler.wait(END - time.monotonic()) for compiler in compilers]):
            raise SystemExit("nvcc has failed")
    except subprocess.TimeoutExpired:
        for compiler in compilers:
            compiler.kill()
        raise SystemExit("nvcc has used up all the time") from None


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
