"""Decides where a step ends.

A part of python_helper.py, in whose namespace it runs.
"""

from __future__ import annotations

import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from python_code import COMPREHENSIONS, is_suspended, is_users
    from python_values import MAX_LISTED_VALUE, show

CALL, LINE, RETURN, NATIVE_CALL, NO_EVENT = 0, 2, 3, 4, -1
COROUTINE = 0x80


class Motion:
    """A step of one thread, which ends on another line of the target frame."""

    def __init__(self, how: str, target: FrameType | None, name: str, lines: range,
                 frameworks: tuple[str, ...]) -> None:
        self.how, self.target, self.lines, self.frameworks = how, target, lines, frameworks
        self.name = name.rpartition(".")[2]
        self.thread = threading.get_ident()
        self.enters = how in ("step", "plain", "start")
        self.has_returned = how == "back"
        self.returned = ""
        self.contents: str | None = None  # Of that value, and the copies that those refer to.
        self.kept: list[object] = []
        # A step that began in native code comes back to the user's Python, past any library's.
        while target and how in ("back", "step") and 0 in lines:
            if self.is_own(target):
                self.target = target
                break
            target = target.f_back

    def is_own(self, frame: FrameType) -> bool:
        return is_users(frame.f_code) and not frame.f_code.co_filename.startswith(self.frameworks)

    def may_enter(self, frame: FrameType) -> bool:
        code = frame.f_code
        if self.how == "start":
            return code.co_name == "<module>" and frame.f_globals.get("__name__") == "__main__"
        if self.name:
            own = frame.f_locals.get("self") if code.co_name in ("__init__", "forward") else None
            return self.name in (code.co_name, own is not None and type(own).__name__)
        return code.co_name not in COMPREHENSIONS and (self.how == "plain" or self.is_own(frame))

    def leave(self, frame: FrameType) -> None:
        caller = frame.f_back
        while caller and self.is_own(frame) and not self.is_own(caller):
            caller = caller.f_back
        self.target, self.lines, self.has_returned = caller, range(0), True

    def has_arrived(self, frame: FrameType, event: int, value: tuple[object, ...]) -> bool:
        if event == CALL and self.enters and self.thread == threading.get_ident():
            if frame is not self.target and self.may_enter(frame):
                self.target, self.lines, self.enters, self.name = frame, range(0), False, ""
        elif event == LINE and frame is self.target:
            waits = self.how == "finish" and not self.has_returned
            return not waits and frame.f_lineno not in self.lines
        elif event == RETURN and frame is self.target:
            # Only the event loop would be seen meanwhile.
            if value and frame.f_code.co_flags & COROUTINE and is_suspended(frame):
                return False
            if self.has_returned and value and self.how in ("finish", "back"):
                return True
            if self.how == "finish" and value:
                self.returned = show(value[0], MAX_LISTED_VALUE)
            self.leave(frame)
        return False
