"""Checks that each folder of src/ includes only the folders that it may use."""

import re
from pathlib import Path
from typing import Iterator, List

# Each folder may include those before it, with the exceptions below.
ORDER = """
    common/base common/rank_interface common/model common/protocol common/net
    node/target node/symbols node/runtimes node/doctor node/recovery node/arrays
    node/python_memory
    node/conditions node/patcher node/reverse node/launchers node/checkers
    node/stacks node/watch node/backend node/gdb node/control node/agent node/transport
    front_end/verdict front_end/compare front_end/matching
    front_end/render front_end/storage front_end/dumps front_end/replay
    front_end/agents
    front_end/stacks front_end/watch front_end/run front_end/check front_end/session
    front_end/commands faces/dap faces/web faces/cli
""".split()


def list_allowed(folder: str) -> List[str]:
    # The libraries in the ranks link nothing of Rankle's, and share only layouts with it.
    if folder.startswith("rank/"):
        # A replay reads the table of calls as the MPI checker does.
        shared = ["rank/mpi_check"] if folder == "rank/replay" else []
        return [folder, "rank/preload", "rank/buffers", "common/rank_interface", *shared]
    allowed = ORDER[:ORDER.index(folder) + 1]
    # Control is policy, and reaches a debugger only through the back end's table.
    if folder == "node/control":
        allowed.remove("node/gdb")
    # The faces call the session, and never an agent or a debugger.
    if folder in ("faces/dap", "faces/web"):
        allowed = [other for other in allowed
                   if not other.startswith("node/") and other != "front_end/agents"]
    return allowed


def check(root: Path) -> Iterator[str]:
    for path in sorted(root.glob("src/*/*/**/*.[ch]")):
        folder = "/".join(path.relative_to(root).parts[1:3])
        if folder not in ORDER and not folder.startswith("rank/"):
            yield f"{path}: give src/{folder} its place in scripts/structure/layers.py"
            continue
        for header in re.findall(r'^#include "([^"]+)"', path.read_text(), re.MULTILINE):
            if "/".join(header.split("/")[:2]) not in list_allowed(folder):
                yield f"{path}: src/{folder} may not include {header}"
