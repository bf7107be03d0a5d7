"""`rankle stacks` against eu-stack on a machine that lacks libc6-dbg, as most clusters do."""

import json
import sys
from collections.abc import Iterator

from bench import stacks
from bench.jobs import ROOT, run
from bench.results import Result

HIDING = 'mount -t tmpfs none /usr/lib/debug && exec "$@"'


def stacks_against_loop() -> Iterator[Result]:
    """This module measures them, in a mount namespace where the debug files are hidden."""
    measure = ["env", f"PYTHONPATH={ROOT}", sys.executable, "-B", "-m", __name__]
    for line in run(["unshare", "-Urm", "sh", "-c", HIDING, "sh", *measure]).splitlines():
        yield Result(*json.loads(line))


def main() -> None:
    for job, results in (("64 sleeping ranks", stacks.waiting()), ("LAMMPS", stacks.lammps())):
        for result in results:
            if result.unit == "times":
                print(json.dumps([f"{job}, {result.label}", result.value, "times", result.detail]))


if __name__ == "__main__":
    main()
