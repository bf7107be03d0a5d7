"""Finds waits that would hold up the event loop."""

import re
from pathlib import Path
from typing import Iterator

from structure.wording import blank_comments, take_arguments

WAIT = re.compile(r"(?<![\w.>])((?:p|g_|zmq_)?poll|epoll_wait|select|g_main_\w+|g_usleep)\(")

# The loop itself; the wait between a fork and its exec; and code that runs in a rank or in gdb, or
# while ranks are paused; and the stub of a replay, which has no loop.
EXEMPT = ("src/common/base/task.c", "src/common/base/streams.c", "src/rank/", "src/node/recovery/",
          "src/node/target/", "src/node/reverse/")


def check(root: Path) -> Iterator[str]:
    for path in sorted(root.glob("src/**/*.c")):
        code = blank_comments(path.read_text())
        for call in () if str(path.relative_to(root)).startswith(EXEMPT) else WAIT.finditer(code):
            only_tests = re.search(r",\s*0$", take_arguments(code, call.end()))
            if not only_tests:
                line = code.count("\n", 0, call.start()) + 1
                yield f"{path}:{line}: {call[1]}() blocks all tasks; use common/base/task.h"
