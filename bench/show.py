"""`rankle show` on made-up reports of 105 MB, against jq, which only reads them."""

import sys
from collections.abc import Iterator
from functools import partial
from statistics import median

from bench.jobs import RANKLE, ROOT, run
from bench.measure import interleave, peak_megabytes, seconds
from bench.results import Result

MAKER = str(ROOT / "tests" / "fixtures" / "large_report.py")
ROUNDS = 3
FORMATS = {
    "wide": ("text", "html"),
    "deep": ("text", "html", "json", "dot", "folded"),
    "locals": ("text", "html"),
    "findings": ("text", "html", "sarif"),
}


def large() -> Iterator[Result]:
    for shape, formats in FORMATS.items():
        run(["sh", "-c", '"$0" -B "$1" "$2" 105 >report.json', sys.executable, MAKER, shape])
        commands = [[RANKLE, "show", "report.json", "--format", f, "-o", "out"] for f in formats]
        trials = [partial(seconds, c) for c in [["jq", "empty", "report.json"], *commands]]
        jq, *ours = (median(times) for times in interleave(trials, ROUNDS))
        for name, command, time in zip(formats, commands, ours, strict=True):
            yield Result(
                f"{shape}, as {name}",
                time,
                "s",
                f"{time / jq:.2f} times jq's {jq:.2f} s, with {peak_megabytes(command, 1):.0f} MB",
                at_most=5,
            )
