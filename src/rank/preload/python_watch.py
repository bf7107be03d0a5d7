"""Evaluates a watch or a hover so that it cannot change the program. python_values.py loads it.

Before each step of the expression, a check looks at the objects that the step would work on. Code
may run only if it belongs to a class or function that the tables here know to leave things as they
are. So no function, property or operator of the program's runs, and no iterator of its advances.
A value whose repr() would run code of the program's is shown by what it stores.
"""

from __future__ import annotations

import _ast
import builtins
import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

    # python_values.py provides these.
    SideEffect: type[BaseException]
    is_users: Callable[[Any], bool]
    list_attributes: Callable[[object], dict[str, object]]

# The classes whose operators, subscripts and properties change nothing, by their packages.
TRUSTED = {
    "builtins": "object type module function method builtin_function_or_method NoneType ellipsis "
                "bool int float complex str bytes bytearray memoryview range slice tuple list dict "
                "set frozenset mappingproxy dict_keys dict_values dict_items odict_keys "
                "odict_values odict_items code frame traceback",
    "collections": "deque OrderedDict defaultdict Counter",
    "torch": "Tensor TensorBase _TensorBase Parameter Size dtype device layout Module Sequential "
             "ModuleList ModuleDict ParameterList ParameterDict",
    "array": "array", "argparse": "Namespace", "types": "SimpleNamespace", "os": "_Environ",
    "typing": "Generic", "abc": "ABCMeta",
    **dict.fromkeys("numpy pandas jax jaxlib cupy scipy mpi4py datetime decimal fractions numbers "
                    "pathlib enum".split(), "*"),
}

ARRAY_READERS = set(
    "abs absolute all allclose amax amin any arange argmax argmin argsort argwhere array "
    "array_equal asarray astype bincount bool clip clone concatenate conj contiguous copy "
    "count_nonzero cpu cumsum data_ptr detach diag diagonal diff dim dot double element_size equal "
    "exp flatnonzero flatten float half head int is_contiguous is_floating_point isclose isfinite "
    "isinf isna isnan item log long max mean median min nanmax nanmean nanmin nansum ndim nelement "
    "nonzero norm numel numpy permute prod ptp ravel reshape round shape size sqrt square squeeze "
    "stack std stride sum t tail to to_numpy toarray tolist trace transpose unique unsqueeze var "
    "view where".split())
CONTAINER_READERS = set(
    "copy count decode difference get hex index intersection isdisjoint issubset issuperset items "
    "keys most_common tobytes tolist union values".split())
MODULE_READERS = set(
    "buffers children items keys modules named_buffers named_children named_modules "
    "named_parameters parameters values".split())
IMMUTABLE = (int, float, complex, str, bytes, range, tuple, frozenset)
SCALARS = {int, float, bool, complex, str, bytes, type(None)}

# Built-in functions, by what they do with their arguments.
LOOKING = "type id callable isinstance issubclass slice".split()
ITERATING = "list tuple enumerate zip reversed map filter".split()
COMPUTING = ("abs all any ascii bin bool bytes chr complex dict divmod float format frozenset hash "
             "hex int max min oct ord pow range repr round set sorted str sum").split()

# No operator or trusted function calls these, except in making a text, which is checked apart.
IDLE_METHODS = {f"__{name}__" for name in (
    "init new del post_init init_subclass class_getitem subclasshook call enter exit setattr "
    "delattr setitem delitem getnewargs getstate setstate reduce reduce_ex copy deepcopy replace "
    "annotate annotate_func repr str").split()}
PLAIN_DESCRIPTORS = ("function classmethod staticmethod method_descriptor classmethod_descriptor "
                     "wrapper_descriptor member_descriptor _tuplegetter").split()
REPR_METHODS = ("__repr__", "extra_repr")  # A module of PyTorch's calls the second.
TEXT_METHODS = (*REPR_METHODS, "__str__")
CONTAINER_METHODS = ("__iter__", "__getitem__", "__len__", "items", "keys")  # For its repr().
MAX_SEARCHED, MAX_SHOWN_DEPTH = 100000, 4
BOUND_METHODS = ("method", "builtin_function_or_method", "builtin_method")
Generator: Any = type(item for item in "")
Function: Any = type(lambda: None)


def find_package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0].lstrip("_")


def is_trusted(kind: type) -> bool:
    names = TRUSTED.get(find_package(kind), "")
    is_built_in_error = issubclass(kind, BaseException) and find_package(kind) == "builtins"
    return names == "*" or kind.__name__ in names.split() or is_built_in_error


def find_owner(kind: type, name: str) -> Any:
    """Returns the class from which `kind` has that attribute, or None."""
    return next((owner for owner in kind.__mro__ if name in vars(owner)), None)


def require_trusted(value: object, *methods: str) -> Any:
    for method in methods:
        owner = find_owner(type(value), method)
        # Many compiled classes repeat the standard way of finding an attribute.
        is_standard = method == "__getattribute__" and not isinstance(
            vars(owner)[method], Function)
        if owner and not is_standard and not is_trusted(owner):
            raise SideEffect(f"run {owner.__name__}.{method}")
    return value


def require_local(value: object) -> Any:
    if find_package(type(value)) in ("jax", "jaxlib"):
        if not getattr(value, "is_fully_addressable", True):
            raise SideEffect("need the other ranks of a sharded array")
    return value


def has_own_attribute(value: object, name: str) -> bool:
    try:
        return name in object.__getattribute__(value, "__dict__")
    except AttributeError:
        return False


def check_descriptor(owner: type, name: str, is_on_class: bool) -> None:
    kind = type(vars(owner)[name])
    if not find_owner(kind, "__get__") or kind.__name__ in PLAIN_DESCRIPTORS:
        return
    if not (is_trusted(owner) or is_trusted(kind) or name == "__dict__"
            or kind is property and is_on_class):
        raise SideEffect(f"run the property {owner.__name__}.{name}")


def protect(value: Any) -> Any:
    """NumPy takes an array to write to in many places. It will not write to this view."""
    array: Any = getattr(sys.modules.get("numpy"), "ndarray", ())
    if not issubclass(type(value), array):
        return value
    view = array.view(value)
    view.flags.writeable = False
    return view


def list_items(value: Any) -> list[Any]:
    """Returns the objects that an operation on a container may reach."""
    kind = type(value)
    if issubclass(kind, dict):
        return [*dict.keys(value), *dict.values(value)]
    if kind.__name__ == "mappingproxy":
        return [*value.keys(), *value.values()]
    if kind is slice:
        return [value.start, value.stop, value.step]
    if issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ())):
        return list(value.ravel().tolist()) if value.dtype.hasobject else []
    owner = find_owner(kind, "__iter__")
    is_container = owner and find_package(owner) in ("builtins", "collections")
    return list(value) if is_container and not issubclass(kind, (str, bytes, range)) else []


def check_deeply(value: object, is_for_library: bool, seen: dict[int, object]) -> None:
    """A library may also call an ordinary method, as numpy.sum(x) calls x.sum()."""
    kind = type(value)
    if kind in SCALARS or id(value) in seen:
        return
    seen[id(value)] = require_local(value)
    if find_owner(kind, "__next__"):
        raise SideEffect(f"advance an iterator ({kind.__name__})")
    for owner in (owner for owner in kind.__mro__ if not is_trusted(owner)):
        for name, member in vars(owner).items():
            is_special = name.startswith("__") and name not in IDLE_METHODS
            if callable(member) and (is_special or is_for_library and not name.startswith("_")):
                require_trusted(value, name)
    items = list_items(value)
    if not set(map(type, items)) <= SCALARS:
        for item in items:
            check_deeply(item, is_for_library, seen)


def is_own_code(function: Any) -> bool:
    """A library's decorator keeps the program's function in a closure or another object."""
    holders = function.__closure__ or () if type(function) is Function else (function,)
    inner = gc.get_referents(*holders)
    return any(is_users(one.__code__) for one in (function, *inner) if type(one) is Function)


def find_own_text_method(value: object, methods: tuple[str, ...]) -> str:
    """Names a method of the program's that may run when `value` is made a text, or returns ""."""
    pending, seen = [value], {id(value)}
    is_end: dict[type, bool] = {}  # The text of such an object does not show what it holds.
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind not in is_end:
            owners = [(name, owner) for name in methods for owner in kind.__mro__
                      if name in vars(owner) and owner is not object]
            is_container = any(find_package(owner) in ("builtins", "collections")
                               for _, owner in owners)
            for name in (*CONTAINER_METHODS * is_container, "__getattribute__") if owners else ():
                owners += [(name, owner) for owner in kind.__mro__ if name in vars(owner)]
            for name, owner in owners:
                if is_own_code(vars(owner)[name]):
                    return f"{owner.__name__}.{name}"
            is_end[kind] = not owners or issubclass(kind, (type, type(sys), Function, Generator))
            is_end[kind] |= kind.__name__ in ("frame", "code", "coroutine")
        if is_end[kind]:
            continue
        is_array = issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ()))
        held = list_items(item) if is_array else gc.get_referents(item)
        for inner in held if not set(map(type, held)) <= SCALARS else ():
            if type(inner) not in SCALARS and id(inner) not in seen:
                seen.add(id(inner))
                pending.append(inner)
        if len(seen) > MAX_SEARCHED:
            return "the __repr__ of very many objects"
    return ""


def require_plain_text(value: object) -> Any:
    method = find_own_text_method(value, TEXT_METHODS)
    if method:
        raise SideEffect(f"run {method}")
    return value


def show_harmlessly(value: Any, room: int, depth: int = 0) -> str:
    """Returns repr(), or else the class with its items and attributes. Stops soon after `room`."""
    kind = type(value)
    if kind in SCALARS or not find_own_text_method(value, REPR_METHODS):
        return repr(value)
    if depth > MAX_SHOWN_DEPTH:
        return f"{kind.__name__}(...)"
    parts: list[str] = []
    for label, item in list_stored(value, lambda key: show_harmlessly(key, room, depth + 1)):
        if room < 0:
            parts.append("...")
            break
        parts.append(label + show_harmlessly(item, room, depth + 1))
        room -= len(parts[-1]) + 2
    if kind in (list, tuple, dict, set):
        form = "[%s]" if kind is list else "{%s}" if kind is not tuple else "(%s)"
        return form % (", ".join(parts) + "," * (kind is tuple and len(value) == 1))
    return f"{kind.__name__}({', '.join(parts)})" if parts else object.__repr__(value)


def list_stored(value: Any, show_key: Callable[[object], str]) -> Iterator[tuple[str, object]]:
    """Yields each item and attribute with its label."""
    base: Any
    for base in (dict, list, tuple, set, frozenset):
        if issubclass(type(value), base):
            yield from (((f"{show_key(key)}: ", item) for key, item in dict.items(value))
                        if base is dict else (("", item) for item in base.__iter__(value)))
    if type(value).__name__ in ("deque", "ndarray", "dict_values") and is_trusted(type(value)):
        yield from (("", item) for item in list_items(value))
    for base, method in (float, "__float__"), (int, "__int__"), (str, "__str__"):
        if issubclass(type(value), base):
            yield "", getattr(base, method)(value)
    yield from ((f"{name}=", item) for name, item in list_attributes(value).items())


def is_harmless_method(owner: type, name: str) -> bool:
    package = find_package(owner)
    if owner in IMMUTABLE or package in ("datetime", "decimal", "fractions"):
        return not name.startswith("_") and name not in ("format_map", "format")
    if package == "mpi4py":
        return name in ("Get_rank", "Get_size", "Get_source", "Get_tag")
    if package == "torch" and not owner.__name__.endswith(("Tensor", "TensorBase", "Size")):
        return name in MODULE_READERS
    is_array = package in ("torch", "numpy", "pandas", "jax", "jaxlib", "cupy", "scipy")
    return name in (ARRAY_READERS if is_array else CONTAINER_READERS)


def is_library_function(function: Any) -> bool:
    if type(function) is getattr(sys.modules.get("numpy"), "ufunc", None):
        return "(vectorized)" not in function.__name__  # That wraps a function of the program's.
    if type(function) is type and issubclass(
            function, getattr(sys.modules.get("numpy"), "generic", ())):
        return True
    for name in ("math", "cmath", "numpy", "numpy.linalg", "torch", "torch.linalg"):
        members = vars(sys.modules[name]) if name in sys.modules else {}
        if any(members.get(key) is function
               for key in (members if "math" in name else ARRAY_READERS)):
            return True
    return False


class Checks:
    """The expression calls these with its operands, and goes on with what they return."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self.iterators: list[object] = []  # Those that calls in the expression have made.

    def is_own_iterator(self, value: Any) -> bool:
        return any(value is own for own in self.iterators) or (
            type(value) is Generator and value.gi_frame and value.gi_frame.f_globals is self.names)

    def keep(self, result: object) -> Any:
        if find_owner(type(result), "__next__"):
            self.iterators.append(result)
        return result

    def truth(self, value: object) -> Any:
        return require_trusted(value, "__bool__", "__len__")

    def operand(self, value: Any, is_for_library: bool = False) -> Any:
        if self.is_own_iterator(value):
            return self.keep(self.operand(item, is_for_library) for item in value)
        check_deeply(value, is_for_library, {})
        return value

    def text(self, value: Any) -> Any:
        return require_plain_text(self.operand(value))

    def formatted(self, value: Any) -> Any:
        """For the right side of `%`, in which a string may look up keys."""
        require_plain_text(value)
        if find_owner(type(value), "__missing__"):
            raise SideEffect(f"run {type(value).__name__}.__missing__")
        return value

    def container(self, value: Any) -> Any:
        """For the right side of `in`, which looks only at a dictionary's keys."""
        if not issubclass(type(value), dict):
            return self.operand(value)
        return require_trusted(value, "__contains__")

    def iterable(self, value: Any, depth: int = 0) -> Any:
        """Its items are unpacked `depth` times."""
        if not self.is_own_iterator(value):
            if find_owner(type(value), "__next__"):
                raise SideEffect(f"advance an iterator ({type(value).__name__})")
            require_trusted(value, "__iter__", "__reversed__", "__getitem__", "__len__")
        return self.keep(self.unpack(value, depth)) if depth else value

    def unpack(self, value: Any, depth: int) -> Iterator[Any]:
        for item in value:
            # A part that is not unpacked further may be anything that is no iterator.
            is_iterable = any(find_owner(type(item), name) for name in ("__iter__", "__getitem__"))
            yield self.iterable(item, depth - 1) if is_iterable else item

    def attribute(self, value: Any, name: str) -> Any:
        kind = type(require_trusted(value, "__getattribute__"))
        owner = find_owner(kind, name)
        is_data = owner and find_owner(type(vars(owner)[name]), "__set__")
        if not is_data and issubclass(kind, type) and find_owner(value, name):
            check_descriptor(find_owner(value, name), name, True)
        elif is_data or owner and not has_own_attribute(value, name):
            check_descriptor(owner, name, False)
        elif not has_own_attribute(value, name):
            require_trusted(value, "__getattr__")
            if issubclass(kind, type(sys)) and has_own_attribute(value, "__getattr__"):
                raise SideEffect(f"run {value.__name__}.__getattr__")
        return value

    def subscripted(self, value: Any) -> Any:
        return Subscripted(self, value)

    def callee(self, function: Any) -> Callable[..., Any]:
        return lambda *values, **keywords: self.call(function, values, keywords)

    def call_built_in(self, name: str, values: Any, keywords: dict[str, Any]) -> Any:
        function = getattr(builtins, name)
        if name in ("getattr", "hasattr", "vars") and values:
            self.attribute(values[0], "__dict__" if name == "vars" else self.operand(values[1]))
        elif name == "len":
            values = [require_trusted(value, "__len__") for value in values]
        elif name in ("map", "filter") and values and values[0] is not None:
            given = self.callee(values[0])
            tested = given if name == "map" else lambda item: self.truth(given(item))
            values = [tested, *map(self.iterable, values[1:])]
        elif name in ITERATING and name != "filter":
            values = [self.iterable(value) for value in values]
            keywords = {key: self.operand(value) for key, value in keywords.items()}
        elif name in ("min", "max", "sorted") and keywords.get("key") is not None:
            key = self.callee(keywords["key"])
            keywords["key"] = lambda item: self.operand(key(item))
            values = [self.iterable(values[0])] if len(values) == 1 else values
        elif name in LOOKING and (name != "type" or len(values) == 1):
            for value in values[1:]:
                self.operand(value)
        else:
            if name == "type":
                raise SideEffect("make a class")
            makes_text = name in ("ascii", "format", "repr", "str")
            check: Any = self.text if makes_text else self.operand
            values = [check(value) for value in values]
            keywords = {key: check(value) for key, value in keywords.items()}
        result = function(*values, **keywords)
        return self.keep(result) if name in ITERATING else result

    def find_method(self, function: Any) -> Any:
        """Returns the harmless bound method that `function` is, or None."""
        if type(function).__name__ not in BOUND_METHODS:
            return None
        value, name = function.__self__, function.__name__
        owner = find_owner(type(value), name)
        if not (owner and is_trusted(owner) and is_harmless_method(owner, name)):
            return None
        if find_package(owner) in ("builtins", "collections") and name not in ("count", "index"):
            return function
        if find_package(owner) == "torch" and name in MODULE_READERS:
            return function
        return getattr(protect(self.operand(value)), name)

    def call(self, function: Any, values: Any, keywords: dict[str, Any]) -> Any:
        if type(function) is Function and function.__globals__ is self.names:
            return function(*values, **keywords)  # A lambda of the expression's.
        for name in (*LOOKING, *ITERATING, *COMPUTING, "len", "getattr", "hasattr", "vars"):
            if function is getattr(builtins, name):
                return self.call_built_in(name, values, keywords)
        if type(function).__name__ == "method_descriptor" and values:
            function, values = function.__get__(values[0]), values[1:]
        method = self.find_method(function)
        if not (method or is_library_function(function)
                or function is self.names["<array function>"]):
            is_named = type(function) in (Function, type(len), type(self.call), type)
            raise SideEffect(f"call {function.__name__ if is_named else type(function).__name__}()")
        n_inputs = function.nin if type(function).__name__ == "ufunc" else len(values)
        if len(values) > n_inputs or keywords.keys() & {"out", "inplace"}:
            raise SideEffect("write to an array")
        result = (method or function)(
            *(protect(self.operand(value, True)) for value in values),
            **{key: protect(self.operand(value, True)) for key, value in keywords.items()})
        # A dictionary's get() may return an iterator of the program's.
        return self.keep(result) if method and method.__name__ in MODULE_READERS else result


class Subscripted:
    def __init__(self, checks: Checks, value: Any) -> None:
        self.checks, self.value = checks, value

    def __getitem__(self, key: object) -> Any:
        value = require_trusted(require_local(self.value), "__getitem__")
        self.checks.operand(key)
        if issubclass(type(value), type) and find_owner(value, "__class_getitem__"):
            raise SideEffect(f"run {value.__name__}.__class_getitem__")
        filler = find_owner(type(value), "__missing__")
        if filler and filler.__name__ != "Counter" and not dict.__contains__(value, key):
            raise SideEffect(f"run {filler.__name__}.__missing__, since the key is absent")
        return value[key]


def wrap(node: Any, check: str, *constants: object) -> Any:
    place: Any = {"lineno": 1, "col_offset": 0}
    function = _ast.Attribute(_ast.Name("<checks>", _ast.Load(), **place), check, _ast.Load(),
                              **place)
    given: Any = constants
    return _ast.Call(function, [node, *(_ast.Constant(value, **place) for value in given)], [],
                     **place)


def count_unpacking(target: Any) -> int:
    return 1 + max(map(count_unpacking, target.elts), default=0) if hasattr(target, "elts") else 0


def guard_comparison(node: Any) -> None:
    operands = [node.left, *node.comparators]
    for index, operand in enumerate(operands):
        around = [type(op).__name__ for op in node.ops[max(index - 1, 0):index + 1]]
        if index > 0 and around in (["In"], ["NotIn"]):
            operands[index] = wrap(operand, "container")
        elif not set(around) <= {"Is", "IsNot"}:
            operands[index] = wrap(operand, "operand")
    node.left, *node.comparators = operands


# For each kind of node, the check that each of its fields needs.
GUARDS: dict[str, dict[str, str]] = {
    "BinOp": {"left": "operand", "right": "operand"}, "UnaryOp": {"operand": "operand"},
    "IfExp": {"test": "truth"}, "Set": {"elts": "operand"}, "SetComp": {"elt": "operand"},
    "Dict": {"keys": "operand"}, "DictComp": {"key": "operand"}, "Starred": {"value": "iterable"},
    "FormattedValue": {"value": "text"}, "Subscript": {"value": "subscripted"},
    "Call": {"func": "callee"}, "comprehension": {"ifs": "truth"},
}


def guard(node: Any) -> None:
    """Puts the checks into a syntax tree."""
    kind = type(node).__name__
    is_stored = isinstance(getattr(node, "ctx", None), _ast.Store)
    if kind == "NamedExpr" or is_stored and kind in ("Attribute", "Subscript"):
        raise SideEffect("assign")
    if kind in ("Await", "Yield", "YieldFrom") or getattr(node, "is_async", False):
        raise SideEffect("run a coroutine or a generator")
    for field in getattr(node, "_fields", ()):
        child = getattr(node, field, None)
        for inner in child if isinstance(child, list) else [child]:
            guard(inner)
    is_negation = kind == "UnaryOp" and isinstance(node.op, _ast.Not)
    guards = {"operand": "truth"} if is_negation else {} if is_stored else GUARDS.get(kind, {})
    for field, check in guards.items():
        child = getattr(node, field)
        setattr(node, field, wrap(child, check) if not isinstance(child, list) else [
            inner if inner is None or isinstance(inner, _ast.Starred) else wrap(inner, check)
            for inner in child])
    if kind == "Attribute":
        node.value = wrap(node.value, "attribute", node.attr)
    elif kind == "BinOp" and isinstance(node.op, _ast.Mod):
        node.right = wrap(node.right, "formatted")
    elif kind == "Set":
        for starred in (item for item in node.elts if isinstance(item, _ast.Starred)):
            starred.value = wrap(starred.value, "operand")
    elif kind == "BoolOp":
        node.values[:-1] = [wrap(value, "truth") for value in node.values[:-1]]
    elif kind == "Compare":
        guard_comparison(node)
    elif kind == "comprehension":
        node.iter = wrap(node.iter, "iterable", count_unpacking(node.target))
    elif kind == "keyword" and node.arg is None:
        node.value = wrap(node.value, "operand")
    elif kind == "Dict":
        node.values = [value if key else wrap(value, "operand")
                       for key, value in zip(node.keys, node.values)]


def evaluate_watch(tree: Any, names: dict[str, Any]) -> Any:
    """Records nothing for autograd, and keeps NumPy's warnings out of the program's output."""
    guard(tree)
    names["<checks>"] = Checks(names)
    no_grad = getattr(sys.modules.get("torch"), "no_grad", None)
    errstate = getattr(sys.modules.get("numpy"), "errstate", None)
    scopes = [*([no_grad()] if no_grad else []), *([errstate(all="ignore")] if errstate else [])]
    for scope in scopes:
        scope.__enter__()
    try:
        return eval(compile(tree, "<rankle>", "eval"), names)
    finally:
        for scope in scopes:
            scope.__exit__(None, None, None)
