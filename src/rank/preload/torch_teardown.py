"""Tells whether an exception that is being handled will go on to end the process.

torch_teardown.c asks as the program destroys a process group. The answer comes from the source of
the frames, and in doubt it is no.
"""

from __future__ import annotations

import ast
import builtins
import functools
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any, Callable

# The exception has left the program when it comes to one of these functions.
LAST_FRAMES = (("torch.multiprocessing.spawn", "_wrap"), ("multiprocessing.process", "_bootstrap"))
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def install(stand_in: Callable[..., Any]) -> None:
    package = sys.modules["torch.distributed"]
    wrapper = functools.update_wrapper(functools.partial(stand_in), package.destroy_process_group)
    for module in (package, package.distributed_c10d):
        setattr(module, "destroy_process_group", wrapper)


def list_blocks(frame: FrameType) -> list[tuple[Any, str]]:
    """Returns each statement around the frame's line, the innermost first, and the name of its part
    that has the line. The last may be the function."""
    with open(frame.f_code.co_filename, "rb") as stream:
        node: Any = ast.parse(stream.read())
    blocks: list[tuple[Any, str]] = []
    while node:
        part, inner = next(
            ((part, child) for part in ("body", "handlers", "orelse", "finalbody", "cases")
             for child in getattr(node, part, ()) if has_line(child, frame.f_lineno)), ("", None))
        blocks = [(node, part)] + ([] if isinstance(node, SCOPES) else blocks)
        node = inner
    return blocks


def has_line(node: Any, line: int) -> bool:
    lines = [getattr(inner, "lineno", 0) for inner in ast.walk(node)]
    return min(filter(None, lines)) <= line <= max(lines)


def may_jump(statements: list[Any]) -> bool:
    return any(isinstance(node, (ast.Return, ast.Break, ast.Continue))
               or getattr(node, "attr", getattr(node, "id", "")) in ("exit", "_exit")
               for statement in statements for node in ast.walk(statement))


def raises_again(handler: Any) -> bool:
    last = handler.body[-1]
    return (isinstance(last, ast.Raise) and not may_jump(handler.body)
            and (last.exc is None or getattr(last.exc, "id", "") == handler.name))


def look_up(node: Any, frame: FrameType) -> Any:
    if isinstance(node, ast.Tuple):
        return tuple(look_up(item, frame) for item in node.elts)
    if isinstance(node, ast.Attribute):
        return vars(look_up(node.value, frame))[node.attr]
    return {**vars(builtins), **frame.f_globals, **frame.f_locals}[node.id]


def passes(error: BaseException, frame: FrameType, is_exiting: bool) -> bool:
    """Tests whether the error leaves the frame. One that is exiting has called an __exit__()."""
    for node, part in list_blocks(frame):
        if isinstance(node, (ast.With, ast.AsyncWith)):
            if not is_exiting or len(node.items) > 1:
                return False
            is_exiting = False
        elif isinstance(node, ast.ExceptHandler) and not raises_again(node):
            return False
        elif may_jump(getattr(node, "finalbody", [])):
            return False
        for handler in getattr(node, "handlers", ()) if part == "body" else ():
            if handler.type is None or isinstance(error, look_up(handler.type, frame)):
                if not raises_again(handler):
                    return False
                break
    return True


def may_suppress(exit_frame: FrameType) -> bool:
    return any(isinstance(node, ast.Return) and node.value is not None
               and getattr(node.value, "value", True) not in (False, None)
               for node in ast.walk(list_blocks(exit_frame)[-1][0]))


def is_uncaught(error: BaseException, traceback: TracebackType) -> bool:
    frame: FrameType | None = sys._getframe(1)
    has_error = is_exiting = False  # The frames inside the one that has it only clean up.
    while frame:
        place = (frame.f_globals.get("__name__"), frame.f_code.co_name)
        has_error = has_error or frame is traceback.tb_frame
        if place in LAST_FRAMES:
            return has_error
        # contextlib does what its generator does, whose frame has come before.
        if place[1] == "__exit__":
            if not (has_error if place[0] == "contextlib" else not may_suppress(frame)):
                return False
        elif has_error and place[0] != "runpy" and not passes(error, frame, is_exiting):
            return False
        is_exiting, frame = place[1] == "__exit__", frame.f_back
    return has_error and threading.current_thread() is threading.main_thread()
