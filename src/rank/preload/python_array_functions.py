"""The debugger's functions of arrays, such as maxval() and isnan().

A part of python_helper.py, in whose namespace it runs.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BUILT_IN, ELEMENTWISE = ("any", "all", "sum"), ("isnan", "isinf", "isfinite", "fabs")
ARRAY_FUNCTIONS = (*BUILT_IN, *ELEMENTWISE, "count", "minval", "maxval", "minloc", "maxloc")


def call_array_function(name: str, is_outermost: bool, values: Any) -> Any:
    """As in native frames, a NaN is neither least nor greatest, and isnan() asks for any."""
    numpy = sys.modules.get("numpy")
    if numpy is None or isinstance(values, (int, float)):
        return call_without_numpy(name, values)
    array = numpy.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.dtype == object or name in BUILT_IN and not hasattr(values, "shape"):
        return call_without_numpy(name, values)
    with numpy.errstate(all="ignore"):
        if name in ELEMENTWISE:
            result = getattr(numpy, name)(array)
            if not is_outermost or name == "fabs":
                return result
            return bool(result.all() if name == "isfinite" else result.any())
        if name in BUILT_IN:
            return getattr(array, name)().item()
        if name == "count":
            return int(numpy.count_nonzero(array))
        best = (numpy.fmin if name.startswith("min") else numpy.fmax).reduce(array, axis=None)
        if name.endswith("val"):
            return best.item()
        if name == "maxloc" and array.dtype == bool and not best:
            return -1 if array.ndim == 1 else (-1,) * array.ndim
        place = tuple(int(i) for i in numpy.unravel_index((array == best).argmax(), array.shape))
        return place[0] if array.ndim == 1 else place


def call_without_numpy(name: str, values: Any) -> Any:
    import builtins
    if name in BUILT_IN:
        return getattr(builtins, name)(values)
    if name == "fabs":
        return abs(values)
    if name in ELEMENTWISE:
        numbers = values if hasattr(values, "__iter__") else [values]
        kinds = {"isnan" if x != x else "isinf" if x - x != 0 else "isfinite" for x in numbers}
        return kinds <= {name} if name == "isfinite" else name in kinds
    if name == "count":
        return sum(1 for value in values if value)
    items = list(enumerate(values))
    choose: Any = min if name.startswith("min") else max
    best = choose([item for item in items if item[1] == item[1]] or items, key=lambda item: item[1])
    return best[name.endswith("val")]


def is_array_function(name: str, names: dict[str, Any]) -> bool:
    """Tests whether a call of it is the debugger's. A function of the program's own goes first."""
    own = names.get(name)
    is_library_test = name in ELEMENTWISE and any(
        own is getattr(sys.modules.get(module), name, None) for module in ("math", "numpy"))
    return name in ARRAY_FUNCTIONS and (is_library_test or not callable(own))


def redirect_calls(node: Any, names: dict[str, Any], is_outermost: bool) -> None:
    """Turns the calls of array functions in a syntax tree into calls of call_array_function()."""
    import _ast
    if (isinstance(node, _ast.Call) and isinstance(node.func, _ast.Name) and len(node.args) == 1
            and not node.keywords and is_array_function(node.func.id, names)):
        name, node.func.id = node.func.id, "<array function>"
        node.args[:0] = [_ast.Constant(value, lineno=1, col_offset=0)
                         for value in (name, is_outermost)]
        is_outermost = False
    for field in getattr(node, "_fields", ()):
        child = getattr(node, field, None)
        for inner in child if isinstance(child, list) else [child]:
            is_selector = isinstance(node, _ast.Subscript) and field == "slice"
            redirect_calls(inner, names, is_outermost and not is_selector)
