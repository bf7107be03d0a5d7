"""Shows values, and lists their children.

A part of python_helper.py, in whose namespace it runs.
"""

from __future__ import annotations

import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from python_code import LIBRARY_FOLDERS, is_from_handler, is_users

    # python_debug.c provides these.
    contents_source: str
    watch_source: str

MAX_VALUE, MAX_CHILD_VALUE, MAX_LISTED_VALUE = 4000, 1000, 200
MAX_COPIED_ITEMS = 100000
MAX_CHILDREN = 200  # RK_MAX_LISTED_CHILDREN

looking: set[int] = set()  # The threads that answer a question which is asked again at each stop.
watch_names: dict[str, Any] = {}  # Those of python_watch.py, once it is loaded.


class SideEffect(BaseException):
    """A watch would have changed the program. No library takes this for an error of its own."""


def describe_error(error: BaseException) -> str:
    if isinstance(error, SideEffect):
        return (f"Looking must not change the program, and this would {error}. "
                "Use print to evaluate it once.")
    if isinstance(error, KeyError) and len(error.args) == 1:  # Its text is the key's repr().
        return f"{type(error).__name__}: {show(error.args[0])}"
    return f"{type(error).__name__}: {error}"


def load_watch(function: str) -> Any:
    if function not in watch_names:
        watch_names.update(SideEffect=SideEffect, is_users=is_users,
                           list_attributes=list_attributes)
        exec(compile(watch_source, "<rankle>", "exec"), watch_names)
    return watch_names[function]


def show(value: object, limit: int = MAX_VALUE) -> str:
    try:
        is_looking = threading.get_ident() in looking
        text: str = load_watch("show_harmlessly")(value, limit) if is_looking else repr(value)
    except Exception as error:
        if is_from_handler(error.__traceback__):
            raise
        text = f"<{describe_error(error)}>"
    return text if len(text) <= limit else text[:limit] + "…"


class Contents:
    """Lists what values hold, and keeps that in memory while the agent may read it."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {"list_attributes": list_attributes, "show": show,
                                      "LIBRARY_FOLDERS": LIBRARY_FOLDERS}
        # For each thread's last two questions, since a comparison may have both sides in one rank.
        self.kept: dict[int, list[list[object]]] = {}

    def begin(self, is_question: bool) -> None:
        earlier = self.kept.pop(threading.get_ident(), [])
        if is_question:
            self.kept[threading.get_ident()] = [*earlier[-1:], []]

    def find_kept(self) -> list[object]:
        return self.kept.setdefault(threading.get_ident(), [[]])[-1]

    def load(self, function: str) -> Any:
        if function not in self.names:
            exec(compile(contents_source, "<rankle>", "exec"), self.names)
        return self.names[function]

    def describe(self, value: object, use: str, is_cut: bool = False,
                 kept: list[object] | None = None) -> str:
        kept = self.find_kept() if kept is None else kept
        return str(self.load("list_contents")(value, kept, use, is_cut))

    def show(self, value: object, limit: int = MAX_VALUE) -> tuple[str, str]:
        """Returns its text and its contents."""
        text = show(value, limit)
        use = "named" if limit == MAX_VALUE else "listed"
        return text, self.describe(value, use, len(text) > limit)


def is_plain_data(value: Any, depth: int = 3) -> bool:
    """Tests whether it is small, and holds nothing whose end the program could notice."""
    if type(value) in (list, tuple, set, frozenset, dict):
        items = value.items() if type(value) is dict else value
        return (depth > 0 and len(value) <= MAX_COPIED_ITEMS
                and all(is_plain_data(item, depth - 1) for item in items))
    return type(value) in (bool, int, float, complex, str, bytes, range, type(None))


def name_kind(value: Any) -> str:
    """Returns a text for which none of the program's code has to run."""
    kind = type(value)
    if kind.__module__ == "numpy" and kind.__name__ == "ndarray":
        return f"<ndarray of {value.dtype}, shape {value.shape}>"
    container = find_container_type(value)
    return f"<{kind.__name__}{f' of {container.__len__(value)} items' if container else ''}>"


def list_attributes(value: object) -> dict[str, object]:
    """Reads them as they are stored, so that no property or __getattr__ of the program's runs."""
    kind = type(value)
    if issubclass(kind, (type, type(sys), type(show))):
        return {}
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        found = {}
    for owner in kind.__mro__:
        for name, slot in vars(owner).items() if "__slots__" in vars(owner) else ():
            if type(slot).__name__ == "member_descriptor":
                try:
                    found[name] = slot.__get__(value)
                except AttributeError:
                    continue  # It has not been set.
    return found


def find_container_type(value: object) -> Any:
    """Returns the built-in type through which its elements are read, or None."""
    kinds = (dict, list, tuple, set, frozenset)
    return next((kind for kind in kinds if issubclass(type(value), kind)), None)


def classify(value: object) -> tuple[str, int]:
    """Returns its RkValueKind, and the number of its children."""
    container = find_container_type(value)
    if container:
        return "map" if container is dict else "array", container.__len__(value)
    if issubclass(type(value), (str, bytes)):
        return "string", 0
    count = len(list_attributes(value))
    return "record" if count else "other", count


def list_children(value: object, first: int) -> list[tuple[str, str, object]]:
    """Returns the name of each, what selects it when written after its parent, and its value."""
    container = find_container_type(value)
    if not container:
        return [(str(name), f".{name}" if str(name).isidentifier() else "", child)
                for name, child in list_attributes(value).items()]
    items = dict.items(value) if container is dict else container.__iter__(value)  # type: ignore
    children: dict[str, tuple[str, str, object]] = {}
    for position, item in zip(range(first + MAX_CHILDREN), items):
        if position < first:
            continue
        name = selector = f"[{position}]"
        if container is dict:
            key, item = item
            name = show(key, MAX_LISTED_VALUE)
            selector = f"[{key!r}]" if type(key) in (str, bytes, int, bool) else ""
        name += f" #{position}" if name in children else ""
        children[name] = name, "" if container in (set, frozenset) else selector, item
    return list(children.values())


def extend(expression: str, selector: str, is_selected: bool) -> str:
    """Returns the expression for a child, or "" if there is none."""
    if not expression or not selector:
        return ""
    is_plain = is_selected or all(part.isidentifier() for part in expression.split("."))
    return expression + selector if is_plain else f"({expression}){selector}"
