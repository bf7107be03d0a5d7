"""Finds a breakpoint's file and lines, and tells whether a frame is at them.

A part of python_helper.py, in whose namespace it runs.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Iterator

    from python_code import COMPREHENSIONS, LIBRARY_FOLDERS, list_lines, list_scopes


def list_candidates() -> Iterator[str]:
    """Yields the files of the loaded modules, the script's first."""
    for module in [sys.modules["__main__"], *list(sys.modules.values())]:
        # A lazy module would load on being asked in the usual way.
        if issubclass(type(module), type(sys)):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield os.path.abspath(file)


def list_near_matches(name: str) -> list[str]:
    folders = [folder for folder in (sys.path[0], ".") if os.path.isdir(folder)]
    return sorted({other for folder in folders for other in os.listdir(folder)
                   if other.endswith(".py") and abs(len(other) - len(name)) <= 1
                   and len(set(other) ^ set(name)) <= 2})


class Breakpoint:
    def __init__(self, number: str, file: str, where: str) -> None:
        self.number, self.file, self.where = number, file, where
        self.is_on, self.condition = True, ""
        self.expressions: list[str] = []
        self.is_resolved = False
        self.lines: dict[int, bool] = {}  # Whether one pass may come to the line several times.

    def fits(self, path: str) -> bool:
        path = os.path.abspath(path)
        return (path.endswith("/" + self.file)
                or os.path.realpath(path) == os.path.realpath(self.file))

    def find_file(self) -> str | None:
        tops = [*sys.path, ""]
        paths = [*list_candidates(), *(os.path.join(str(top), self.file) for top in tops)]
        name = os.path.basename(self.file)
        found = [path for path in paths
                 if path.endswith(name) and self.fits(path) and os.path.isfile(path)]
        found.sort(key=lambda path: any(folder in path for folder in LIBRARY_FOLDERS))
        return found[0] if found else None

    def refuse(self, kind: str, file: str, error: object = "") -> tuple[object, ...]:
        return "refused", self.number, kind, file, self.where, error

    def resolve(self, path: str) -> tuple[object, ...]:
        """Finds its lines in the file. Returns the record "placed" or "refused"."""
        self.is_resolved = True
        name = os.path.basename(path)
        try:
            with open(path, "rb") as stream:
                source = stream.read()
            scopes = list(list_scopes(compile(source, path, "exec", dont_inherit=True)))
        except (OSError, SyntaxError, ValueError) as error:
            return self.refuse("python-not-compiled", path, error)
        if not self.where.isdigit():
            for qualified, code in scopes:
                lines = [line for _, line in list_lines(code)]
                if qualified.endswith("." + self.where):
                    body = [line for line in lines if line != code.co_firstlineno]
                    self.lines[(body or lines)[0]] = True
            if not self.lines:
                return self.refuse("python-no-function", name)
            return "placed", self.number, name, min(self.lines), 0
        asked = int(self.where)
        line, code = min(((line, code) for _, code in scopes for _, line in list_lines(code)
                          if line >= asked), key=lambda pair: pair[0], default=(0, scopes[0][1]))
        if not line or not source.strip():
            return self.refuse("python-file-ends", name)
        is_moved_out = line > asked and code.co_name == "<module>"
        if is_moved_out and source.splitlines()[asked - 1][:1].isspace():
            return self.refuse("python-block-ends", name)
        text = source.splitlines()[line - 1].strip()
        is_open = sum(map(text.count, b"([{")) > sum(map(text.count, b")]}"))
        self.lines[line] = ((is_open or b" for " in text or text.startswith(b"with "))
                            and not text.startswith((b"for ", b"while ", b"def ", b"async ")))
        return "placed", self.number, name, line, asked

    def is_at(self, frame: FrameType) -> bool:
        code, line = frame.f_code, frame.f_lineno
        if not self.is_on or line not in self.lines or not self.fits(code.co_filename):
            return False
        if code.co_name in COMPREHENSIONS and line == code.co_firstlineno:
            return False
        if not self.lines[line] or code.co_name == "<lambda>":
            return True
        # A `finally` block is compiled twice, so instructions are compared, and not offsets.
        first = next(offset for offset, own in list_lines(code) if own == line)
        return (code.co_code[first:first + 2] == code.co_code[frame.f_lasti:frame.f_lasti + 2]
                or line == code.co_firstlineno and code.co_name != "<module>")
