"""The part of the debugger that runs inside a rank's interpreter, for Python 3.8 and later.

python_debug.c runs the files that are imported below in this one's namespace, since a rank cannot
import them. It calls serve() for the few trace events that may matter. Texts are records of fields.

    order    number, file, line or function, "on" or "off", condition, traced expressions...
    request  a motion or question, the frame's level, its argument, first line, last line, and
             the folders of frameworks...
    report   records that begin with their kind, as Debugger.say() is given them
    item     such a record: name, text, contents, expression, type, kind, number of children,
             first position. Contents are as python_contents.py lists them
    placed   another: number, file, line, the line that was asked for (0 for a function)
    refused  another: number, RkDiagnosticKind, file, line or function, Python's error
    pending  another: number, names of similar files...
    kept     another: a variable's name or "" for the history, an expression for its value
"""

from __future__ import annotations

import os
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, Callable

    from python_breakpoints import Breakpoint, list_near_matches
    from python_code import count_frames, is_from_handler, list_variables
    from python_expressions import evaluate, format_as_printf, kept_values
    from python_motion import CALL, LINE, NATIVE_CALL, NO_EVENT, RETURN, Motion
    from python_values import (MAX_CHILD_VALUE, MAX_CHILDREN, MAX_LISTED_VALUE, MAX_VALUE, Contents,
                               classify, describe_error, extend, is_plain_data, list_children,
                               looking, name_kind)

    # python_debug.c provides these.
    store_locals: Callable[[FrameType], None]
    trace_this_thread: Callable[[None], None]

FIELD, RECORD = "\x1f", "\x1e"
FILTER_BYTES = 4096
STEP = "\x1d"  # Parts an expression from the positions and names of a path.
QUESTIONS = ("output", "set", "locals", "args", "evaluate", "children", "variables", "shape",
             "keep", "printf", "watched-shape", "whole")
LOOKING_QUESTIONS = ("evaluate", "children", "variables", "watched-shape")

said_once: set[tuple[str, str]] = set()  # The reported kinds and places of untraced code.


def trace_new_thread(frame: FrameType, event: str, value: object) -> None:
    trace_this_thread(None)


class Debugger:
    def __init__(self) -> None:
        self.breakpoints: dict[str, Breakpoint] = {}
        self.motion: Motion | None = None
        self.last_event = NO_EVENT
        self.has_left = False
        self.reports: dict[int, list[str]] = {}  # Another thread may come in at any time.
        self.filter = bytes(FILTER_BYTES)
        self.contents = Contents()

    def say(self, *fields: object) -> None:
        texts = (str(field).replace(FIELD, " ").replace(RECORD, " ") for field in fields)
        self.reports.setdefault(threading.get_ident(), []).append(FIELD.join(texts))

    def resolve(self, point: Breakpoint, path: str) -> None:
        self.say(*point.resolve(path))

    def take_orders(self, orders: str) -> None:
        known, self.breakpoints = self.breakpoints, {}
        for order in filter(None, orders.split(RECORD)):
            number, file, where, state, condition, *expressions = order.split(FIELD)
            point = known.get(number)
            if not point or (point.file, point.where) != (file, where):
                point = Breakpoint(number, file, where)
                path = point.find_file()
                if path:
                    self.resolve(point, path)
                else:
                    near = list_near_matches(os.path.basename(file))
                    self.say("pending", number, *near)
            point.is_on, point.condition, point.expressions = state == "on", condition, expressions
            self.breakpoints[number] = point
        self.update_filter()

    def update_filter(self) -> None:
        marks = bytearray(FILTER_BYTES)
        for point in self.breakpoints.values():
            for line in point.lines if point.is_on else ():
                marks[line % FILTER_BYTES] = 1
        self.filter = bytes(marks)

    def take_audit(self, name: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if name == "exec":
            for point in list(self.breakpoints.values()):
                path = getattr(arguments[0], "co_filename", "")
                if not point.is_resolved and point.fits(path):
                    self.resolve(point, path)
                    self.update_filter()
        elif frame and not frame.f_code.co_filename.endswith("/threading.py"):
            record = ("displaced" if name == "sys.settrace" else
                      "thread" if name.startswith("_thread") else "subinterpreter")
            # Each report stops the process for a moment.
            place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
            if (record, place) not in said_once:
                self.say(record, place)
            said_once.add((record, place))

    def say_value(self, name: str, expression: str, value: object, limit: int) -> str:
        text, contents = self.contents.show(value, limit)
        self.say("item", name, text, contents, expression, type(value).__name__, *classify(value))
        return text

    def say_children(self, frame: FrameType, argument: str) -> None:
        expression, *steps, first = argument.split(STEP)
        value, expression = evaluate(frame, expression, True), expression.strip()
        is_selected = False  # Then a further selector needs no brackets before it.
        for start, wanted in zip(steps[::2], steps[1::2]):
            found = [child for child in list_children(value, int(start)) if child[0] == wanted]
            if not found:
                return
            _, selector, value = found[0]
            expression, is_selected = extend(expression, selector, is_selected), True
        for name, selector, child in list_children(value, int(first)):
            self.say_value(name, extend(expression, selector, is_selected), child, MAX_CHILD_VALUE)
        rest, (kind, count) = int(first) + MAX_CHILDREN, classify(value)
        if kind != "record" and count > rest:
            self.say("item", f"[{rest}..{count - 1}]", "...", "", "", "", "rest", count - rest,
                     rest)

    def answer(self, question: str, frame: FrameType, argument: str) -> str:
        """Returns the text that the user sees if the answer comes too late for the question."""
        if question == "printf":
            return format_as_printf(evaluate(frame, argument)).rstrip()
        if question in ("output", "keep"):
            variable, _, expression = argument.rpartition(STEP)
            value = evaluate(frame, expression)
            if question == "keep":
                self.say("kept", variable, kept_values.keep(variable, value))
            text, contents = ("", "") if variable else self.contents.show(value)
            self.say("contents", contents)
            return text
        if question == "whole":
            value = evaluate(frame, argument)
            self.say("contents", self.contents.describe(value, "named"))
            return str(self.contents.load("show_whole")(value))
        if question in ("shape", "watched-shape"):
            value = evaluate(frame, argument, question == "watched-shape")
            self.say("shape", self.contents.describe(value, "shape"))
            return ""
        if question == "set":
            variables = frame.f_locals
            kept: dict[str, Any] = {}
            kept_values.add_to(kept, argument)
            frame.f_globals.update(kept)
            try:
                exec(compile(argument.strip(), "<rankle>", "exec"), frame.f_globals, variables)
            finally:
                for name in kept:
                    del frame.f_globals[name]
            store_locals(frame)
            return ""
        text = ""
        if question == "evaluate":
            text = self.say_value(argument, argument, evaluate(frame, argument, True), MAX_VALUE)
        elif question == "children":
            self.say_children(frame, argument)
        elif question == "variables":
            for name, value in list_variables(frame, True) + list_variables(frame, False):
                if argument == "plain" and not is_plain_data(value):
                    self.say("item", name, name_kind(value), "", name, "", "other", 0)
                else:
                    self.say_value(name, name, value, MAX_LISTED_VALUE)
        else:
            for name, value in list_variables(frame, question == "args"):
                self.say("item", name, *self.contents.show(value, MAX_LISTED_VALUE))
        self.say("listed", question)
        return text

    def take_request(self, request: str, frame: FrameType | None, event: int) -> None:
        verb, level, argument, first, last, *frameworks = request.split(FIELD)
        if int(level) < 0:
            # It counts from the outermost frame, since the thread has run on before it listened.
            above = count_frames(frame) - (event == CALL) + int(level)
            level = str(max(above, 0))
            if above < 0:  # The frame has returned meanwhile.
                verb, first, last = "next", "0", "0"
        for _ in range(int(level) + (event == CALL)):
            frame = frame.f_back if frame else None
        if verb != "sync" and verb not in QUESTIONS:
            kept_values.let_go()
        if verb == "leave":
            kept_values.getters.clear()
        if verb == "sync":
            self.say("value", "")
        elif verb in QUESTIONS:
            if verb in LOOKING_QUESTIONS:
                looking.add(threading.get_ident())
            try:
                self.say("value", self.answer(verb, frame, argument) if frame else "")
            except BaseException as error:
                self.say("error", describe_error(error))
            looking.discard(threading.get_ident())
        elif verb in ("continue", "leave"):
            self.motion, self.has_left = None, verb == "leave"
            if self.has_left and getattr(threading, "_trace_hook") is trace_new_thread:
                threading.settrace(None)  # type: ignore[arg-type]
        else:
            lines = range(int(first), int(last) + 1)
            self.motion = Motion(verb, frame, argument, lines, tuple(filter(None, frameworks)))
            if frame and event == NO_EVENT and self.last_event == RETURN and level == "0":
                self.motion.leave(frame)

    def test(self, point: Breakpoint, frame: FrameType) -> None:
        problem, values = "", []
        try:
            if point.condition and not evaluate(frame, point.condition):
                return
        except Exception as error:
            if is_from_handler(error.__traceback__):
                raise
            problem = describe_error(error)
        for expression in point.expressions:
            try:
                value = evaluate(frame, expression.lstrip(STEP))
                shown = ((format_as_printf(value), "") if expression.startswith(STEP)
                         else self.contents.show(value))
                values += [expression, *shown, ""]
            except Exception as error:
                if is_from_handler(error.__traceback__):
                    raise
                values += [expression, "", "", describe_error(error)]
        self.say("hit", point.number, problem, *values)

    def take_event(self, frame: FrameType, event: int, value: tuple[Any, ...]) -> None:
        for point in list(self.breakpoints.values()) if event == LINE else ():
            if point.is_at(frame):
                self.test(point, frame)
        motion = self.motion
        if motion and event == NATIVE_CALL:
            if motion.name == value[0].__name__ and motion.thread == threading.get_ident():
                self.say("extension")
        elif motion and motion.has_arrived(frame, event, value):
            self.say("arrived", motion.name, motion.returned, motion.contents or "")
            self.contents.find_kept().append(motion.kept)
            self.motion = None
        elif motion and motion.returned and motion.contents is None:
            # This is the return. The caller may change the value before the step ends.
            is_cut = len(motion.returned) > MAX_LISTED_VALUE
            motion.contents = self.contents.describe(value[0], "copied", is_cut, motion.kept)
        if threading.get_ident() in self.reports:
            code, self.last_event = frame.f_code, event
            self.say("place", code.co_name, os.path.abspath(code.co_filename), frame.f_lineno)

    def serve(self, frame: FrameType | None, event: int, value: tuple[Any, ...],
              orders: bytes | None, request: bytes | None) -> tuple[bytes, bytes, object, int, int]:
        """Returns the report, the lines and the frame whose events matter, whether calls do (2 for
        native ones too), and whether to trace at all. With NO_EVENT, a value is an audit event's
        name and arguments."""
        self.contents.begin((request or b"").partition(b"\x1f")[0].decode() in QUESTIONS)
        if orders is not None:
            self.take_orders(orders.decode("utf-8", "replace"))
        if request is not None:
            self.take_request(request.decode("utf-8", "replace"), frame, event)
        if frame and event != NO_EVENT:
            self.take_event(frame, event, value)
        elif value:
            self.take_audit(value[0], value[1], frame)
        report = RECORD.join(self.reports.pop(threading.get_ident(), ()))
        motion = self.motion
        return (report.encode("utf-8", "backslashreplace"), self.filter, motion and motion.target,
                motion.enters + bool(motion.name) if motion else 0, not self.has_left)


serve = Debugger().serve
threading.settrace(trace_new_thread)
