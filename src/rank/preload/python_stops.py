"""The stops at exceptions: `catch exception`, and the post-mortem of one that nothing has caught.

It runs after python_helper.py, in the same namespace, and adds these to the texts:

    order    has no file for a catchpoint, and in place of a line "TYPE" or "-all TYPE"
    uncaught a record: the name of the thread that ends, or "" for the process
    raised   another: the exception's text, and the function, file and line that raised it. After
             "uncaught", further ones are the exceptions that have led to it
    frame    another, after "uncaught": function, file, line, and 1 for an earlier exception's. They
             are the frames that levels count, the innermost first
"""

from __future__ import annotations

import builtins
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any, Iterator

    from python_breakpoints import Breakpoint
    from python_code import is_users
    from python_expressions import own_names
    from python_helper import FIELD, RECORD, Debugger
    from python_motion import NO_EVENT

EXCEPTION, UNCAUGHT = 1, -2
EXCEPTION_VARIABLE, EXCEPTION_NAME = "$_exception", "__exception__"
MAX_MESSAGE, MAX_MESSAGE_LINES, MAX_FRAMES = 1000, 6, 2000

# Python ends each loop and `await` with one of these, at one of these instructions.
ITERATION_ENDS = (StopIteration, StopAsyncIteration, GeneratorExit)
ITERATION_STEPS = ("FOR_ITER", "END_FOR", "SEND", "END_SEND", "YIELD_FROM", "CLEANUP_THROW")


def summarise(error: BaseException) -> str:
    try:
        message = str(error).strip()
    except Exception:
        message = ""
    short = "\n".join(message[:MAX_MESSAGE].split("\n")[:MAX_MESSAGE_LINES])
    return type(error).__name__ + (message and ": ") + short + (" …" if short != message else "")


def list_entries(traceback: TracebackType | None) -> list[tuple[FrameType, int]]:
    """Returns each frame with its line, the innermost first."""
    entries = []
    while traceback:
        code = traceback.tb_frame.f_code
        # Cython and other extensions add frames that only bear a name.
        if code.co_consts or code.co_names or code.co_varnames or len(code.co_code) > 8:
            entries.append((traceback.tb_frame, traceback.tb_lineno or 0))
        traceback = traceback.tb_next
    return entries[::-1]


def list_callers(frame: FrameType | None,
                 entries: list[tuple[FrameType, int]]) -> list[tuple[FrameType, int]]:
    """Returns the frames that an exception has yet to come to. The current frame is given."""
    passed = {id(entry[0]) for entry in entries}
    callers: list[tuple[FrameType, int]] | None = None
    while frame:
        if id(frame) in passed:
            callers = []
        elif callers is not None:
            callers.append((frame, frame.f_lineno))
        frame = frame.f_back
    return callers or []


def name_instruction(frame: FrameType) -> str:
    import opcode
    return opcode.opname[frame.f_code.co_code[max(frame.f_lasti, 0)]]


def list_classes(base: type = BaseException) -> Iterator[type]:
    yield base
    for derived in type.__subclasses__(base):
        yield from list_classes(derived)


class Catchpoint(Breakpoint):
    def __init__(self, number: str, where: str) -> None:
        super().__init__(number, "", where)
        self.is_everywhere = "-all" in where.split()
        self.name = where.replace("-all", "").strip()

    def look_up(self, frame: FrameType | None) -> object:
        """Returns what the name means there, as IOError means OSError. No __getattr__ runs."""
        first, *rest = self.name.split(".")
        scopes: list[dict[str, Any]] = [frame.f_globals if frame else {}, vars(builtins),
                                        sys.modules]
        found = next((scope[first] for scope in scopes if first in scope), None)
        for name in rest:
            is_scope = issubclass(type(found), (type, type(sys)))
            found = object.__getattribute__(found, "__dict__").get(name) if is_scope else None
        return found

    def names(self, kind: type, frame: FrameType | None) -> bool:
        return (f".{kind.__module__}.{kind.__qualname__}".endswith("." + self.name)
                or kind is self.look_up(frame))

    def matches(self, kind: type, frame: FrameType) -> bool:
        if issubclass(kind, ITERATION_ENDS):
            return (name_instruction(frame) not in ITERATION_STEPS and any(
                self.names(base, frame) for base in kind.__mro__
                if issubclass(base, ITERATION_ENDS)))
        if not self.name:
            return issubclass(kind, Exception)
        return any(self.names(base, frame) for base in kind.__mro__)

    def is_first_sight(self, frame: FrameType, error: BaseException,
                       traceback: TracebackType | None) -> bool:
        """Tests whether the error is new in this frame. A library's is new in the first frame of
        the user's that it comes to, so one that the library catches itself is never seen."""
        before = list_entries(traceback.tb_next if traceback else None)
        if not any(self.is_everywhere or is_users(other.f_code) for other, _ in before):
            return True
        # An exception that was kept, and is raised anew, still has its old frames.
        return name_instruction(frame) == "RAISE_VARARGS" and error is not sys.exc_info()[1]

    def report_placement(self, frame: FrameType | None) -> tuple[object, ...]:
        classes = set(list_classes())
        if not self.name or any(self.names(kind, frame) for kind in classes):
            return "placed", self.number, "", 0, 0
        last = self.name.rpartition(".")[2]
        return ("pending", self.number, *sorted(
            {kind.__name__ for kind in classes if abs(len(kind.__name__) - len(last)) <= 1
             and len(set(kind.__name__.lower()) ^ set(last.lower())) <= 1})[:3])


class ExceptionDebugger(Debugger):
    def __init__(self) -> None:
        super().__init__()
        self.catchpoints: dict[str, Catchpoint] = {}
        self.tracebacks: dict[int, list[FrameType]] = {}  # For each thread in its post-mortem.

    def take_orders(self, orders: str) -> None:
        known, self.catchpoints, others = self.catchpoints, {}, []
        for order in filter(None, orders.split(RECORD)):
            number, file, where, state, condition, *_ = order.split(FIELD)
            if file:
                others.append(order)
                continue
            point = self.catchpoints[number] = Catchpoint(number, where)
            point.is_on = state == "on"
            point.condition = condition.replace(EXCEPTION_VARIABLE, EXCEPTION_NAME)
            if number not in known:
                self.say(*point.report_placement(self.find_programs_frame()))
        super().take_orders(RECORD.join(others))

    def find_programs_frame(self) -> FrameType | None:
        frame: FrameType | None = sys._getframe()
        while frame and not is_users(frame.f_code):
            frame = frame.f_back
        return frame

    def update_filter(self) -> None:
        super().update_filter()
        # A further byte tells python_debug.c that exceptions matter.
        self.filter += bytes(any(point.is_on for point in self.catchpoints.values()))

    def say_raised(self, error: BaseException, entries: list[tuple[FrameType, int]]) -> None:
        place = [(frame.f_code.co_name, frame.f_code.co_filename, line) for frame, line in entries]
        self.say("raised", summarise(error), *(place[0] if place else ()))

    def take_raised(self, frame: FrameType, kind: type, error: Any, traceback: Any) -> None:
        points = [point for point in self.catchpoints.values()
                  if point.is_on and (point.is_everywhere or is_users(frame.f_code))
                  and point.matches(kind, frame) and point.is_first_sight(frame, error, traceback)]
        if not points:
            return
        own_names[threading.get_ident()] = {EXCEPTION_NAME: error}
        for point in points:
            self.test(point, frame)
        if threading.get_ident() in self.reports:
            self.say_raised(error, list_entries(traceback))

    def take_event(self, frame: FrameType, event: int, value: tuple[Any, ...]) -> None:
        if event == EXCEPTION:
            self.take_raised(frame, *value[0])
        super().take_event(frame, event, value)

    def take_uncaught(self, frame: FrameType | None, error: BaseException, traceback: TracebackType,
                      earlier: list[BaseException], thread: str | None) -> None:
        entries = list_entries(traceback)
        has_started = any(is_users(each.f_code) for each, _ in entries)
        if not entries or isinstance(error, SyntaxError) and not has_started:
            return
        self.say("uncaught", "" if thread is None else thread or "thread")
        self.say_raised(error, entries)
        inner: list[tuple[FrameType, int]] = []
        for other in earlier:
            self.say_raised(other, list_entries(other.__traceback__))
            inner[:0] = list_entries(other.__traceback__)[:MAX_FRAMES // 8]
        entries = (inner + entries + list_callers(frame, entries))[:MAX_FRAMES]
        for level, (each, line) in enumerate(entries):
            code = each.f_code
            self.say("frame", code.co_name, code.co_filename, line, int(level < len(inner)))
        self.tracebacks[threading.get_ident()] = [each for each, _ in entries]
        own_names[threading.get_ident()] = {EXCEPTION_NAME: error}

    def take_request(self, request: str, frame: FrameType | None, event: int) -> None:
        verb, level, *rest = request.replace(EXCEPTION_VARIABLE, EXCEPTION_NAME).split(FIELD)
        frames = self.tracebacks.get(threading.get_ident())
        if frames:
            frame, level = frames[min(int(level), len(frames) - 1)], "0"
        super().take_request(FIELD.join((verb, level, *rest)), frame, event)

    def serve(self, frame: FrameType | None, event: int, value: tuple[Any, ...],
              *texts: Any, **named: Any) -> Any:
        if event == UNCAUGHT:
            self.take_uncaught(frame, *value)
            event, value = NO_EVENT, ()
        answer = super().serve(frame, event, value, *texts, **named)
        # Without a report the thread goes on, and the exception must not outlive its handler.
        if not answer[0]:
            self.tracebacks.pop(threading.get_ident(), None)
            own_names.pop(threading.get_ident(), None)
        return answer


serve = ExceptionDebugger().serve
