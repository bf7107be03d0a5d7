"""Checks the rules of docs/architecture.md that no compiler does. Run it from the top folder, after
a build in build/."""

import sys
from pathlib import Path

from structure import containers, cycles, layers, waits, wording

faults = [*layers.check(Path()), *cycles.check(Path("build")), *wording.check(Path()),
          *containers.check(Path()), *waits.check(Path())]
for fault in faults:
    print(fault, file=sys.stderr)
sys.exit(1 if faults else 0)
