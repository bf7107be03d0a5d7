"""Evaluates the user's expressions, and keeps the values that later ones may name.

A part of python_helper.py, in whose namespace it runs.
"""

from __future__ import annotations

import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, Callable

    from python_array_functions import ARRAY_FUNCTIONS, call_array_function, redirect_calls
    from python_values import MAX_COPIED_ITEMS, MAX_LISTED_VALUE, is_plain_data, load_watch

MAX_KEPT = 100
ONLY_SYNTAX_TREE = 0x400  # ast.PyCF_ONLY_AST

# For each stopped thread, the names that the debugger adds to the program's.
own_names: dict[int, dict[str, object]] = {}


class KeptValues:
    """The values of $NAME and of the history that the agent cannot keep as text.

    The history must not make an object outlive its last use, so it holds one only until the
    program runs again, and then refers to it weakly."""

    def __init__(self) -> None:
        self.getters: dict[str, Callable[[], object]] = {}
        self.count = 0
        self.held: list[str] = []  # The history's names since the program last ran.

    def keep(self, variable: str, value: Any) -> str:
        """Returns an expression that gives the value again."""
        for old in [old for old in self.getters if old.rsplit("_", 2)[0] == f"_kept_{variable}"]:
            del self.getters[old]
        number = value.item() if getattr(type(value), "__module__", "") == "numpy" and (
            type(value).__name__.startswith(("int", "uint", "float", "bool"))) else value
        if (type(number) in (bool, type(None)) or type(number) is float and number - number == 0
                or type(number) is int and abs(number) < 1 << 256
                or type(number) in (str, bytes) and len(number) < MAX_LISTED_VALUE):
            return ascii(number)
        is_small_array = (type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)
                          and value.size <= MAX_COPIED_ITEMS and value.dtype != object)
        is_copy = is_small_array or type(value) in (list, dict, set, bytearray)
        kept = value.copy() if is_copy else value
        self.count += 1
        name = f"_kept_{variable or self.count}_{self.count}_"
        self.getters.pop(f"_kept_{self.count - MAX_KEPT}_{self.count - MAX_KEPT}_", None)
        self.getters[name] = lambda: kept
        if not variable and not is_small_array and not is_plain_data(kept):
            self.held.append(name)
        return name

    def let_go(self) -> None:
        from _weakref import ref
        for name in self.held:
            try:
                self.getters[name] = ref(self.getters.pop(name)())
            except (KeyError, TypeError):
                continue  # It cannot be referred to weakly, and is given up.
        self.held.clear()

    def add_to(self, names: dict[str, Any], expression: str) -> None:
        for part in expression.split("(_kept_")[1:]:
            name = "_kept_" + part.partition(")")[0]
            names[name] = self.getters[name]() if name in self.getters else None
            if names[name] is None:
                raise LookupError("that earlier value is gone; `set $NAME = ...` keeps one")


kept_values = KeptValues()


def format_as_printf(arguments: Any) -> str:
    """Takes the value of `"FORMAT", EXPRESSION...`. C's modifiers for lengths are left out."""
    text, *values = arguments if type(arguments) is tuple else (arguments,)
    if type(text) is not str:
        raise TypeError('write: printf "FORMAT", EXPRESSION...')
    first, *pieces = text.replace("%%", "\0").split("%")
    for piece in pieces:
        rest = piece.lstrip("-+ #.*0123456789")
        first += "%" + piece[:len(piece) - len(rest)] + rest.lstrip("hlLzjt")
    return first.replace("\0", "%%") % tuple(values)


def evaluate(frame: FrameType, expression: str, is_watch: bool = False) -> Any:
    # In one namespace, so that a comprehension sees the local variables.
    names = {**frame.f_globals, **frame.f_locals}
    names.update(own_names.get(threading.get_ident(), ()))
    kept_values.add_to(names, expression)
    if not is_watch and not any(name in expression for name in ARRAY_FUNCTIONS):
        return eval(compile(expression.strip(), "<rankle>", "eval"), names)
    tree = compile(expression.strip(), "<rankle>", "eval", ONLY_SYNTAX_TREE)
    redirect_calls(tree, names, True)
    names["<array function>"] = call_array_function
    if not is_watch:
        return eval(compile(tree, "<rankle>", "eval"), names)
    return load_watch("evaluate_watch")(tree, names)
