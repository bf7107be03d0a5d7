"""Runs in gdb, and tests conditions before a hit is reported. See pretests.h."""

import re
from typing import Any, Callable, Dict, List, Tuple

import gdb  # type: ignore

# A script of the user's may replace the module's own; see scripts.c.
evaluate = gdb.parse_and_eval

LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
# Assignments, and convenience functions other than gdb's own, which might do anything.
SIDE_EFFECT = r"\+\+|--|<<=|>>=|(?<![=!<>/])=(?!=)|\$(?!_)\w+\s*\(|\$_shell"

# From an inferior and a breakpoint to the count of passes, and the negated condition by address.
tests: Dict[Tuple[int, int], Tuple[List[int], Dict[int, str]]] = {}
has_unwinders = False


class Function(gdb.Function):  # type: ignore[misc]
    def __init__(self, name: str, invoke: Callable[..., Any]) -> None:
        super().__init__("_rankle_" + name)
        self.invoke = invoke


def may_hold(number: Any, pc: Any) -> bool:
    """Is the condition of gdb's breakpoint. In any doubt the agent gets the hit."""
    # gdb offers each frame to the unwinders in Python, and looking for those is slow.
    find_unwinder = vars(gdb).get("_execute_unwinders")
    if find_unwinder and not has_unwinders:
        gdb._execute_unwinders = {}.get
    try:
        passes, negations = tests[gdb.selected_inferior().num, int(number)]
        if not evaluate(negations[int(pc)]):
            return True
    except (KeyError, gdb.error):
        return True
    finally:
        gdb._execute_unwinders = find_unwinder
    passes[0] += 1
    return False


def read_string(value: Any) -> str:
    return str(value.string("latin-1")).partition("\0")[0]


def compare(left: Any, right: Any, limit: Any = None) -> Any:
    end = None if limit is None else int(limit)
    pairs = zip((read_string(left) + "\0")[:end], (read_string(right) + "\0")[:end])
    return next((ord(a) - ord(b) for a, b in pairs if a != b), 0)


def measure(string: Any) -> Any:
    return gdb.Value(len(read_string(string))).cast(gdb.lookup_type("unsigned long"))


Function("test", may_hold)
Function("strcmp", compare)
Function("strncmp", compare)
Function("strlen", measure)


def replace(text: str, pattern: str, template: str) -> str:
    """Like re.sub(), but leaves literals alone."""
    return re.sub(
        LITERAL + "|" + pattern,
        lambda match: match[0] if match[0][0] in "\"'" else match.expand(template),
        text,
    )


def is_harmless(text: str) -> bool:
    """Tests whether evaluating `text` changes nothing, in a gdb that refuses calls for now."""
    code = re.sub(LITERAL, "", text)
    is_fortran = "fortran" in gdb.execute("show language", to_string=True)
    if re.search(SIDE_EFFECT, code) or "?" in code or ("/=" in code and not is_fortran):
        return False
    # Operands that are skipped this time may call a function the next, so all are tried.
    if is_fortran:
        text = replace(text, r"\.(?:and|AND|or|OR)\.", ".neqv.")
    else:
        text = replace(text, r"&&|\|\||\b(?:and|or)\b", ",")
    try:
        bool(evaluate(text))
    except gdb.error:
        return False
    return True


def begin(number: int, negation: str) -> None:
    """Prints "begun" if the breakpoint is tested from now on, at the selected frame's address."""
    global has_unwinders
    owners = [gdb, gdb.current_progspace(), *gdb.objfiles()]
    has_unwinders |= any(owner.frame_unwinders for owner in owners)
    text = replace(negation, r"(?<![\w$.>:%])(strn?cmp|strlen)\s*\(", r"$_rankle_\1(")
    if is_harmless(text):
        negations = tests.setdefault((gdb.selected_inferior().num, number), ([0], {}))[1]
        negations[gdb.selected_frame().pc()] = text
        print("begun")


def end(inferior: int) -> None:
    """Prints the number of each breakpoint that was tested, and how many hits it has passed."""
    for key in [key for key in tests if key[0] == inferior]:
        print(key[1], tests.pop(key)[0][0])
