"""Compares the variables that Rankle reads with gdb's. Run it inside gdb:

    STOPS=20 gdb -nx -batch -x compare_locals.py --args PROGRAM ARGUMENTS

It stops the program at places chosen by $SEED, on lines of the program's own sources and a few
instructions after them. At each it saves a core, has `$RANKLE stacks --locals` read that, and asks
gdb for every value that Rankle gave. It prints each difference, and the counts on the last line.
"""

import collections
import json
import math
import os
import random
import re
import struct
import subprocess
from typing import Any

import gdb

CORE = f"compared.{os.getpid()}.core"
SCALARS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_PTR)
counts: collections.Counter[str] = collections.Counter()


def run(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def is_same_real(text: str, value: Any) -> bool:
    ours, theirs = float(text), float(value)
    if value.type.sizeof == 4:
        ours = struct.unpack("f", struct.pack("f", ours))[0]
    return ours == theirs or (math.isnan(ours) and math.isnan(theirs))


def is_same_array(text: str, kind: Any) -> bool:
    for bounds in reversed(text.removeprefix("<array(").removesuffix(")>").split(",")):
        for ours, theirs in zip(bounds.split(":"), kind.range(), strict=True):
            if ours not in "?*" and int(ours) != theirs:
                return False
        kind = kind.target()
    return True


def is_same(text: str, value: Any, is_fortran: bool) -> bool:
    kind = value.type.strip_typedefs()
    is_pointer = kind.code == gdb.TYPE_CODE_PTR
    if is_pointer and text == "null()":
        return int(value) == 0
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF) or (is_pointer and is_fortran):
        return is_same(text, value.referenced_value(), is_fortran)
    if text.startswith("<size "):
        parts = value["_M_impl"]
        return text == f"<size {int(parts['_M_finish'] - parts['_M_start'])}>"
    if text.startswith("<not a"):
        return text in str(value)
    if text.startswith("<array"):
        return is_same_array(text, kind)
    if text[0] in "\"'" and kind.code != gdb.TYPE_CODE_INT:
        if kind.code == gdb.TYPE_CODE_STRUCT:
            value = value["_M_dataplus"]["_M_p"]
        ours = re.split(r"\\x|…", text[1:-1])[0]
        return bool(value.string(errors="replace").startswith(ours))
    if kind.code == gdb.TYPE_CODE_FLT:
        return is_same_real(text, value)
    if kind.code == gdb.TYPE_CODE_COMPLEX:
        numbers = [re.findall(r"[-+]?[\d.]+(?:e.\d+)?", side) for side in (text, str(value))]
        return all(
            math.isclose(float(a), float(b), rel_tol=1e-6) for a, b in zip(*numbers, strict=True)
        )
    if text.strip(".") in ("true", "false"):
        return int(value) == ("true" in text)
    if text[0] == "'":
        return int(value) == ord(text[1])
    if text[0].isalpha():
        return str(value).endswith(text)
    return int(value) == int(text.split()[0], 0)


def compare_value(frame: Any, name: str, text: str) -> str:
    is_fortran = frame.language() == "fortran"
    try:
        value = gdb.parse_and_eval(name)
        if text == "<absent>":
            return "equal" if int(value.address) == 0 else "different"
        if text.startswith(("<opt", "<cannot", "<not read", "<hidden")):
            is_known = value.type.strip_typedefs().code in SCALARS and "<" not in str(value)
            is_known &= not is_fortran or value.type.code != gdb.TYPE_CODE_PTR  # An array.
            return "only gdb" if is_known and text != "<hidden>" else "neither"
        if value.is_optimized_out:
            return "only Rankle"
        return "equal" if is_same(text, value, is_fortran) else "different"
    except gdb.error:
        return "neither" if text.startswith(("<opt", "<cannot")) else "only Rankle"


def list_omitted(frame: Any, shown: dict[str, str]) -> list[str]:
    """Returns the scalars of earlier lines that gdb can read and Rankle has left out."""
    omitted, block = [], frame.block()
    while block:
        for symbol in block:
            if (
                (symbol.is_variable or symbol.is_argument)
                and symbol.needs_frame
                and re.fullmatch(r"[A-Za-z]\w*", symbol.name)
                and symbol.name not in shown
                and symbol.line < frame.find_sal().line
                and compare_value(frame, symbol.name, "<optimized out>") == "only gdb"
            ):
                omitted.append(symbol.name)
        block = None if block.function else block.superblock
    return omitted


def compare_frame(frame: Any, shown: dict[str, str]) -> None:
    frame.select()
    results = {name: compare_value(frame, name, text) for name, text in shown.items()}
    results |= dict.fromkeys(list_omitted(frame, shown), "only gdb")
    for name, result in results.items():
        counts[result] += 1
        if result not in ("equal", "neither"):
            where = f"{frame.name()}:{frame.find_sal().line} pc {frame.pc():#x} #{frame.level()}"
            print(f"{result}: {name}={shown.get(name)} in {where}")


def compare_stop() -> None:
    run(f"gcore {CORE}")
    command = [os.environ["RANKLE"], "stacks", "--locals", "--format", "json", CORE]
    stack = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["stacks"]
    os.remove(CORE)
    counts["stops"] += 1
    frame = gdb.newest_frame()
    for ours in reversed(stack[0]["frames"]):
        # gdb hides an inlined call that is about to begin, and adds the frames of tail calls.
        match = frame
        while match and (
            match.find_sal().line != ours.get("line")
            or (match.type() == gdb.INLINE_FRAME) != ours.get("inlined", False)
        ):
            match = match.older()
        if match and "locals" in ours:
            compare_frame(match, ours["locals"])
        frame = match.older() if match else frame


def list_addresses() -> list[int]:
    """Returns where the lines of the program's own source files begin."""
    addresses: set[int] = set()
    for source in re.findall(r"(/[^\s,]+\.(?:c|cc|cpp|f90|F90))\b", run("info sources")):
        if os.path.exists(source) and not source.startswith("/usr/"):
            try:
                place = gdb.decode_line(f"{source}:1")[1][0]
            except gdb.error:
                continue
            addresses.update(row.pc for row in place.symtab.linetable() if row.line > 0)
    return sorted(addresses)


def main() -> None:
    for setting in ("confirm off", "auto-solib-add off", "debuginfod enabled off"):
        run(f"set {setting}")
    run("starti")
    chance = random.Random(int(os.environ.get("SEED", "1")))
    addresses = list_addresses()
    for address in chance.sample(addresses, min(len(addresses), int(os.environ["STOPS"]))):
        gdb.Breakpoint(f"*{address}", temporary=True, internal=True).silent = True
    while True:
        run("continue")
        run(r"sharedlibrary lib\(c\|m\|gomp\|gfortran\|stdc++\).so")
        steps = chance.randrange(8)
        if steps and gdb.selected_thread():
            run(f"stepi {steps}")
        if not gdb.selected_thread():
            break
        compare_stop()
        if int(gdb.parse_and_eval("$_siginfo")["si_signo"]) != 5:  # SIGTRAP
            break
    print(json.dumps(counts, sort_keys=True))


main()
