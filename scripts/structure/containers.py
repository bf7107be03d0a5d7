"""Finds GLib arrays that are made on the stack. GLib's real structs are larger than the public
ones, so its functions would read past such an array."""

import re
from pathlib import Path
from typing import Iterator

FORGERY = re.compile(r"\(G(?:Ptr|Byte)?Array\) *\{|(?<!typedef )\bG(?:Ptr|Byte)?Array \w+ *[=;]")


def check(root: Path) -> Iterator[str]:
    for path in sorted([*root.glob("src/**/*.[ch]"), *root.glob("tests/*/*.[ch]")]):
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if FORGERY.search(line):
                yield f"{path}:{number}: a GLib array on the stack; use RK_LIST() or g_array_new()"
