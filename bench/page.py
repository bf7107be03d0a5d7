"""How long the page of `rankle debug --web` takes to draw an update."""

from collections.abc import Iterator
from statistics import median

from bench.jobs import ROOT, run
from bench.results import Result


def updates() -> Iterator[Result]:
    jobs = [(8, 4), (10_000, 8), (10_000, 10_000)]
    output = run(["node", str(ROOT / "bench" / "page.js"), *(f"{n}:{k}" for n, k in jobs)])
    small, *large = ([float(word) for word in line.split()] for line in output.splitlines())
    for (size, places), times in zip(jobs[1:], large):
        ratio = median(times) / median(small)
        detail = f"{ratio:.1f} times that of 8 ranks; the slowest took {max(times):.0f} ms"
        yield Result(f"{size} ranks in {places} places", median(times), "ms", detail, at_most=100)
