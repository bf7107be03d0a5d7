"""Finds source files that call each other in a circle, from the symbols of their object files."""

import json
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Dict, Iterator, List, Set

# For each file, the files that it uses, and by which symbols.
Uses = Dict[str, Dict[str, Set[str]]]


def list_objects(build: Path) -> Dict[str, str]:
    """Returns the source of each object file that has been built from src/."""
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        source = Path(entry["file"])
        if Path.cwd() / "src" in source.parents:
            target = Path(entry["directory"], words[words.index("-o") + 1])
            sources[str(target)] = str(source.relative_to(Path.cwd()))
    return sources


def read_uses(build: Path) -> Uses:
    sources = list_objects(build)
    command = ["nm", "--portability", "--print-file-name", "--extern-only", *sources]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    defined_in: Dict[str, Set[str]] = defaultdict(set)
    needs = []
    for line in listing.splitlines():
        path, _, rest = line.rpartition(": ")
        symbol, kind = rest.split()[:2]
        # The other symbols are libc's and MPI's, some of which the preload libraries replace.
        if symbol.startswith("rk_") and kind == "U":
            needs.append((sources[path], symbol))
        elif symbol.startswith("rk_"):
            defined_in[symbol].add(sources[path])
    uses: Uses = defaultdict(lambda: defaultdict(set))
    for user, symbol in needs:
        for provider in defined_in[symbol]:
            # The ranks' libraries are linked apart from the rest.
            if user.startswith("src/rank/") == provider.startswith("src/rank/"):
                uses[user][provider].add(symbol)
    return uses


def find_reachable(uses: Uses, start: str) -> Set[str]:
    reached: Set[str] = set()
    pending = [start]
    while pending:
        news = set(uses.get(pending.pop(), {})) - reached
        reached |= news
        pending += news
    return reached


def find_circles(uses: Uses) -> List[List[str]]:
    reachable = {source: find_reachable(uses, source) for source in uses}
    circles = {tuple(sorted(other for other in reached if source in reachable.get(other, ())))
               for source, reached in reachable.items() if source in reached}
    return sorted(list(circle) for circle in circles)


def check(build: Path) -> Iterator[str]:
    uses = read_uses(build)
    for circle in find_circles(uses):
        yield f"these {len(circle)} files use each other in a circle:" + "".join(
            f"\n  {user} -> {Path(provider).name}: {' '.join(sorted(symbols))}"
            for user in circle for provider, symbols in sorted(uses[user].items())
            if provider in circle)
