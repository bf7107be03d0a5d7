"""How long the page of `rankle debug --web` takes to draw an update."""

from collections.abc import Iterator
from statistics import median

from bench.jobs import ROOT, run
from bench.results import Result


def updates() -> Iterator[Result]:
    jobs = [(8, 4), (10_000, 8), (10_000, 10_000)]
    output = run(["node", str(ROOT / "bench" / "page.js"), *(f"{n}:{k}" for n, k in jobs)])
    lines = [[float(word) for word in line.split()] for line in output.splitlines()]
    small, *large = zip(lines[::2], lines[1::2])
    for (size, places), (times, busy) in zip(jobs[1:], large):
        ratio = median(times) / median(small[0])
        detail = (f"median {median(times):.0f} ms, {ratio:.1f} times that of 8 ranks; processor "
                  f"time {median(busy):.0f} ms, at most {max(busy):.0f} ms")
        yield Result(f"slowest update of {size} ranks in {places} places", max(times), "ms", detail,
                     at_most=100)
