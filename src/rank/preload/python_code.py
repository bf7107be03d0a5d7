"""What the debugger reads from code objects and frames.

A part of python_helper.py, in whose namespace it runs.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType, TracebackType
    from typing import Any, Iterator

COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3")


def is_users(code: CodeType) -> bool:
    file = code.co_filename
    # The script of `python -c` has the same name as a dataclass's methods.
    is_script = file == "<stdin>" or file == "<string>" and sys.argv[:1] == ["-c"]
    is_generated = file.startswith("<") and not is_script
    return not is_generated and not any(folder in file for folder in LIBRARY_FOLDERS)


def list_lines(code: Any) -> Iterator[tuple[int, int]]:
    """Yields the offset and line of each run of instructions."""
    if sys.version_info >= (3, 10):
        yield from ((offset, line) for offset, _, line in code.co_lines() if line)
        return
    offset, line = 0, code.co_firstlineno
    for length, rise in zip(code.co_lnotab[::2], code.co_lnotab[1::2]):
        if length:
            yield offset, line
        offset, line = offset + length, line + (rise - 256 if rise > 127 else rise)
    yield offset, line


def list_scopes(code: CodeType, name: str = "") -> Iterator[tuple[str, CodeType]]:
    yield name, code
    for inner in code.co_consts:
        if isinstance(inner, type(code)):
            yield from list_scopes(inner, f"{name}.{inner.co_name}")


def is_suspended(frame: FrameType) -> bool:
    """Tests whether a frame that reports a return has only yielded, or awaits."""
    import opcode
    code, at = frame.f_code.co_code, frame.f_lasti
    here, after = (opcode.opname[code[i]] if i < len(code) else "" for i in (at, at + 2))
    return here in ("YIELD_VALUE", "RESUME") or after == "YIELD_FROM"


def count_frames(frame: FrameType | None) -> int:
    count = 0
    while frame:
        count, frame = count + 1, frame.f_back
    return count


def list_variables(frame: FrameType, arguments: bool) -> list[tuple[str, object]]:
    code = frame.f_code
    n_arguments = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 12).count("1")
    return [(name, value) for name, value in list(frame.f_locals.items())
            if (name in code.co_varnames[:n_arguments]) == arguments
            and not name.startswith("__") and not isinstance(value, type(sys))]


def is_from_handler(traceback: TracebackType | None) -> bool:
    """Tests whether it passes through a signal's handler, whose arguments are a number and the
    frame that the signal has interrupted."""
    while traceback:
        frame, traceback = traceback.tb_frame, traceback.tb_next
        values: list[object] = []
        for _, value in list_variables(frame, True):
            values += value[:4] if type(value) is tuple else [value]
        if frame.f_globals is not globals() and any(
                type(number) is int and interrupted is frame.f_back
                for number, interrupted in zip(values, values[1:])):
            return True
    return False
