"""Runs in gdb, and finds the Fortran variables that an OpenMP region has only in part.

gdb's expressions cannot make an array type with given bounds, nor reach another thread's frame.
fortran_names.c calls bind() with the region's frame selected.
"""

import sys
from contextlib import closing
from typing import Any, Callable, Dict, Generator, List, Optional, Tuple

gdb: Any = sys.modules["gdb"]

# gdb never frees a type, so each is made once.
array_types: Dict[Tuple[Any, ...], Any] = {}


class Missing(Exception):
    """Says why a variable cannot be had."""


def find_region() -> Any:
    block = gdb.selected_frame().block()
    while block.function is None:
        block = block.superblock
    return block


def find_host() -> Any:
    """Returns the symbol of the procedure that the region stands in."""
    block = find_region()
    while block is not None and (block.function is None or "._omp_fn." in block.function.name):
        block = block.superblock
    if block is None:
        raise Missing("the procedure around this OpenMP region is unknown")
    return block.function


def find_frame(function: Any) -> Optional[Any]:
    """Returns the selected thread's innermost frame of the function."""
    frame = gdb.newest_frame()
    while frame is not None:
        own = frame.function()
        if own is not None and (own.name, own.line) == (function.name, function.line):
            return frame
        frame = frame.older()
    return None


def list_other_threads() -> Generator[Any, None, None]:
    """Selects each of the other threads in turn."""
    selected, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        for thread in gdb.selected_inferior().threads():
            if thread != selected:
                if not thread.is_stopped():
                    raise Missing("another thread is running")
                thread.switch()
                yield thread
    finally:
        selected.switch()
        frame.select()


def locate(name: str, frame: Any) -> Any:
    address = frame.read_var(name).address
    if address is None:
        raise Missing(f"{name} is not in this OpenMP region, and is optimized out in its host")
    address.fetch_lazy()
    return address


def read_host(name: str, read: Callable[[str, Any], Any]) -> Any:
    """The host's frame is on the stack of the thread that has begun the region."""
    host = find_host()
    frame = find_frame(host)
    if frame is not None:
        return read(name, frame)
    with closing(list_other_threads()) as threads:
        frames = (find_frame(host) for _ in threads)
        found = [read(name, frame) for frame in frames if frame is not None]
    if len(found) != 1:
        raise Missing(f"{name} is not in this OpenMP region, and {len(found)} threads are in "
                      f"{host.name}")
    return found[0]


def in_host(name: str, _: List[str]) -> Any:
    symbol = gdb.lookup_symbol(name, find_region().superblock)[0]
    if symbol is not None and not symbol.needs_frame and symbol.value().address is not None:
        return symbol.value().address
    return read_host(name, locate)


def distance(name: str, _: List[str]) -> Any:
    """From the region's pointer to the CFA of the host's frame. A task may have it elsewhere."""
    slot = int(gdb.selected_frame().read_var(name).address or 0)

    def measure(_: str, host: Any) -> int:
        low, high = (int(frame.read_register("sp")) for frame in (host, host.older()))
        is_parallel = (host.newer().name() or "").startswith("GOMP_parallel")
        if host.type() != gdb.NORMAL_FRAME or not is_parallel or not low <= slot < high:
            raise Missing(f"{name} is not in the frame of the region's host")
        return high - slot

    return gdb.Value(read_host(name, measure)).cast(gdb.lookup_type("char").pointer())


def cast(name: str, array: Any) -> Any:
    pointer = gdb.selected_frame().read_var(name)
    if pointer.is_optimized_out:
        raise Missing(f"{name} is optimized out")
    return gdb.Value(int(pointer)).cast(array.pointer())


def like_host(name: str, _: List[str]) -> Any:
    """The region's array may be a private one, so only the type is the host's."""
    array = in_host(name, []).type.target()
    if array.sizeof == 0:
        raise Missing(f"the bounds of {name} are optimized out, and its declaration is not found")
    return cast(name, array)


def declared(name: str, expressions: List[str]) -> Any:
    bounds = [int(gdb.parse_and_eval(expression)) for expression in expressions]
    array = gdb.selected_frame().read_var(name).type.target()
    while array.code == gdb.TYPE_CODE_ARRAY:
        array = array.target()
    key = (gdb.selected_inferior().num, array.name, array.sizeof, *bounds)
    if key not in array_types:
        for lower, upper in zip(bounds[::2], bounds[1::2]):
            array = array.array(lower, max(upper, lower - 1))
        array_types[key] = array
    return cast(name, array_types[key])


def bind(variable: str, way: str, name: str, bounds: List[str]) -> None:
    """Points gdb's variable at the program's. Prints why if it cannot."""
    find: Callable[[str, List[str]], Any] = globals()[way]
    try:
        gdb.set_convenience_variable(variable, find(name, bounds))
    except Missing as reason:
        print(f"missing: {reason}", flush=True)
    except (gdb.error, ValueError) as error:
        print(f"missing: {name} cannot be read in this OpenMP region: {error}", flush=True)
