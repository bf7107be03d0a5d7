"""What `rankle check` adds to a bare checker, and how its merge grows with the logs."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.jobs import RANKLE, BenchError, Command, build, mpirun, run
from bench.measure import Ratio, interleave, peak_megabytes, seconds
from bench.results import Result
from bench.run import overhead

LOG_BYTES = 1_000_000
DISTINCT_FINDINGS = 50


def checked(tool: str, launch: Command) -> Command:
    return [RANKLE, "check", "--tool", tool, "--dir", "out", "--", *launch]


def compare(label: str, ours: Command, bare: Command, rounds: int) -> Result:
    values = interleave([lambda: seconds(ours), lambda: seconds(bare)], rounds)
    return overhead(label, values, "s", target=5)


def memcheck() -> Iterator[Result]:
    """The bare Valgrind gets the options that Rankle gave it, as its log lists them."""
    program = [build("relax"), "600"]
    ours = checked("memcheck", mpirun(2, program))
    run(ours)
    log = next(Path("out/logs").glob("*.xml")).read_text()
    options = re.findall(r"<arg>(--(?!xml-file).*)</arg>", log)
    valgrind = ["env", "HWLOC_COMPONENTS=-x86", "valgrind", *options, "--xml-file=bare.%p.xml"]
    yield compare("longer than bare memcheck", ours, mpirun(2, [*valgrind, *program]), 8)


def asan() -> Iterator[Result]:
    launch = mpirun(2, [build("relax", "mpicc.openmpi", "-fsanitize=address"), "3000", "100"])
    bare = "ASAN_OPTIONS=exitcode=0:log_path=bare"
    for label, options in (("its defaults", ""), ("Rankle's unwinder", ":fast_unwind_on_malloc=0")):
        rival = ["env", bare + options, *launch]
        yield compare(f"longer than bare ASan with {label}", checked("asan", launch), rival, 4)


def write_logs(folder: Path, count: int) -> None:
    """Repeats a real log's error at several lines, and with ever new addresses."""
    run(["valgrind", "--xml=yes", "--xml-file=real.xml", build("overrun", "gcc", "-O0")])
    head, error, tail = re.split(r"(?s)(<error>.*</error>)", Path("real.xml").read_text())
    form = re.sub(r"<line>\d+", "<line>{line}", error, count=1)
    form = re.sub(r"Address 0x\w+", "Address {address:#x}", form)
    folder.mkdir()
    for rank in range(count):
        errors = (
            form.format(line=1 + i % DISTINCT_FINDINGS, address=rank << 32 | i)
            for i in range(LOG_BYTES // len(error))
        )
        (folder / f"rank{rank}.xml").write_text(head + "\n".join(errors) + tail)


def merge() -> Iterator[Result]:
    write_logs(Path("1000"), 1000)
    os.mkdir("100")
    for rank in range(100):
        os.link(f"1000/rank{rank}.xml", f"100/rank{rank}.xml")
    many, few = ([RANKLE, "show", "--format", "json", "-o", "merged", n] for n in ("1000", "100"))
    small, large = peak_megabytes(few, 1), peak_megabytes(many, 1)
    findings = json.loads(Path("merged").read_text())["findings"]
    if [finding["ranks"] for finding in findings] != ["0-999"] * DISTINCT_FINDINGS:
        raise BenchError("the logs were not merged as they were written")
    long, short = interleave([lambda: seconds(many), lambda: seconds(few)], 2)
    detail = f"{median(long):.1f} s for 1,000 logs of 1 MB, against {median(short):.2f} s for 100"
    growth = Ratio.of(long, short).mean
    yield Result("ten times the logs", growth, "times the time", detail, None, 12)
    detail = f"{large:.1f} MB against {small:.1f} MB"
    yield Result("ten times the logs", large / small, "times the memory", detail, None, 1.2)
