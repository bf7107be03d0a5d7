"""The part of the debugger that runs inside a rank's interpreter, for Python 3.8 and later.

python_debug.c calls serve() for the few trace events that may matter. Texts are records of fields.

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
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType, TracebackType
    from typing import Any, Callable, Iterator

    # python_debug.c provides these.
    store_locals: Callable[[FrameType], None]
    trace_this_thread: Callable[[None], None]
    contents_source: str
    watch_source: str

FIELD, RECORD = "\x1f", "\x1e"
CALL, LINE, RETURN, NATIVE_CALL, NO_EVENT = 0, 2, 3, 4, -1
FILTER_BYTES = 4096
COROUTINE = 0x80
MAX_VALUE, MAX_CHILD_VALUE, MAX_LISTED_VALUE = 4000, 1000, 200
MAX_KEPT, MAX_COPIED_ITEMS = 100, 100000
MAX_CHILDREN = 200  # RK_MAX_LISTED_CHILDREN
STEP = "\x1d"  # Parts an expression from the positions and names of a path.
QUESTIONS = ("output", "set", "locals", "args", "evaluate", "children", "variables", "shape",
             "keep", "printf", "watched-shape", "whole")
LOOKING_QUESTIONS = ("evaluate", "children", "variables", "watched-shape")
BUILT_IN, ELEMENTWISE = ("any", "all", "sum"), ("isnan", "isinf", "isfinite", "fabs")
ARRAY_FUNCTIONS = (*BUILT_IN, *ELEMENTWISE, "count", "minval", "maxval", "minloc", "maxloc")
ONLY_SYNTAX_TREE = 0x400  # ast.PyCF_ONLY_AST
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3")

# For each stopped thread, the names that the debugger adds to the program's.
own_names: dict[int, dict[str, object]] = {}
looking: set[int] = set()  # The threads that answer a question which is asked again at each stop.
watch_names: dict[str, Any] = {}  # Those of python_watch.py, once it is loaded.
said_once: set[str] = set()  # The kinds of untraced code that have been reported.


class SideEffect(BaseException):
    """A watch would have changed the program. No library takes this for an error of its own."""


def is_users(code: CodeType) -> bool:
    file = code.co_filename
    # The script of `python -c` has the same name as a dataclass's methods.
    is_script = file == "<stdin>" or file == "<string>" and sys.argv[:1] == ["-c"]
    is_generated = file.startswith("<") and not is_script
    return not is_generated and not any(folder in file for folder in LIBRARY_FOLDERS)


def list_lines(code: Any) -> Iterator[tuple[int, int]]:
    """Yields the offset and line of each run of instructions."""
    if sys.version_info >= (3, 10):
        yield from ((offset, line) for offset, _, line in code.co_lines() if line)
        return
    offset, line = 0, code.co_firstlineno
    for length, rise in zip(code.co_lnotab[::2], code.co_lnotab[1::2]):
        if length:
            yield offset, line
        offset, line = offset + length, line + (rise - 256 if rise > 127 else rise)
    yield offset, line


def list_scopes(code: CodeType, name: str = "") -> Iterator[tuple[str, CodeType]]:
    yield name, code
    for inner in code.co_consts:
        if isinstance(inner, type(code)):
            yield from list_scopes(inner, f"{name}.{inner.co_name}")


def is_suspended(frame: FrameType) -> bool:
    """Tests whether a frame that reports a return has only yielded, or awaits."""
    import opcode
    code, at = frame.f_code.co_code, frame.f_lasti
    here, after = (opcode.opname[code[i]] if i < len(code) else "" for i in (at, at + 2))
    return here in ("YIELD_VALUE", "RESUME") or after == "YIELD_FROM"


def count_frames(frame: FrameType | None) -> int:
    count = 0
    while frame:
        count, frame = count + 1, frame.f_back
    return count


def trace_new_thread(frame: FrameType, event: str, value: object) -> None:
    trace_this_thread(None)


def is_from_handler(traceback: TracebackType | None) -> bool:
    """Tests whether it passes through a signal's handler, whose arguments are a number and the
    frame that the signal has interrupted."""
    while traceback:
        frame, traceback = traceback.tb_frame, traceback.tb_next
        values: list[object] = []
        for _, value in list_variables(frame, True):
            values += value[:4] if type(value) is tuple else [value]
        if frame.f_globals is not globals() and any(
                type(number) is int and interrupted is frame.f_back
                for number, interrupted in zip(values, values[1:])):
            return True
    return False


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


def list_variables(frame: FrameType, arguments: bool) -> list[tuple[str, object]]:
    code = frame.f_code
    n_arguments = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 12).count("1")
    return [(name, value) for name, value in list(frame.f_locals.items())
            if (name in code.co_varnames[:n_arguments]) == arguments
            and not name.startswith("__") and not isinstance(value, type(sys))]


def list_candidates() -> Iterator[str]:
    """Yields the files of the loaded modules, the script's first."""
    for module in [sys.modules["__main__"], *list(sys.modules.values())]:
        # A lazy module would load on being asked in the usual way.
        if issubclass(type(module), type(sys)):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield os.path.abspath(file)


def list_near_matches(name: str) -> list[str]:
    folders = [folder for folder in (sys.path[0], ".") if os.path.isdir(folder)]
    return sorted({other for folder in folders for other in os.listdir(folder)
                   if other.endswith(".py") and abs(len(other) - len(name)) <= 1
                   and len(set(other) ^ set(name)) <= 2})


class Breakpoint:
    def __init__(self, number: str, file: str, where: str) -> None:
        self.number, self.file, self.where = number, file, where
        self.is_on, self.condition = True, ""
        self.expressions: list[str] = []
        self.is_resolved = False
        self.lines: dict[int, bool] = {}  # Whether one pass may come to the line several times.

    def fits(self, path: str) -> bool:
        path = os.path.abspath(path)
        return (path.endswith("/" + self.file)
                or os.path.realpath(path) == os.path.realpath(self.file))

    def find_file(self) -> str | None:
        tops = [*sys.path, ""]
        paths = [*list_candidates(), *(os.path.join(str(top), self.file) for top in tops)]
        name = os.path.basename(self.file)
        found = [path for path in paths
                 if path.endswith(name) and self.fits(path) and os.path.isfile(path)]
        found.sort(key=lambda path: any(folder in path for folder in LIBRARY_FOLDERS))
        return found[0] if found else None

    def refuse(self, kind: str, file: str, error: object = "") -> tuple[object, ...]:
        return "refused", self.number, kind, file, self.where, error

    def resolve(self, path: str) -> tuple[object, ...]:
        """Finds its lines in the file. Returns the record "placed" or "refused"."""
        self.is_resolved = True
        name = os.path.basename(path)
        try:
            with open(path, "rb") as stream:
                source = stream.read()
            scopes = list(list_scopes(compile(source, path, "exec", dont_inherit=True)))
        except (OSError, SyntaxError, ValueError) as error:
            return self.refuse("python-not-compiled", path, error)
        if not self.where.isdigit():
            for qualified, code in scopes:
                lines = [line for _, line in list_lines(code)]
                if qualified.endswith("." + self.where):
                    body = [line for line in lines if line != code.co_firstlineno]
                    self.lines[(body or lines)[0]] = True
            if not self.lines:
                return self.refuse("python-no-function", name)
            return "placed", self.number, name, min(self.lines), 0
        asked = int(self.where)
        line, code = min(((line, code) for _, code in scopes for _, line in list_lines(code)
                          if line >= asked), key=lambda pair: pair[0], default=(0, scopes[0][1]))
        if not line or not source.strip():
            return self.refuse("python-file-ends", name)
        is_moved_out = line > asked and code.co_name == "<module>"
        if is_moved_out and source.splitlines()[asked - 1][:1].isspace():
            return self.refuse("python-block-ends", name)
        text = source.splitlines()[line - 1].strip()
        is_open = sum(map(text.count, b"([{")) > sum(map(text.count, b")]}"))
        self.lines[line] = ((is_open or b" for " in text or text.startswith(b"with "))
                            and not text.startswith((b"for ", b"while ", b"def ", b"async ")))
        return "placed", self.number, name, line, asked

    def is_at(self, frame: FrameType) -> bool:
        code, line = frame.f_code, frame.f_lineno
        if not self.is_on or line not in self.lines or not self.fits(code.co_filename):
            return False
        if code.co_name in COMPREHENSIONS and line == code.co_firstlineno:
            return False
        if not self.lines[line] or code.co_name == "<lambda>":
            return True
        # A `finally` block is compiled twice, so instructions are compared, and not offsets.
        first = next(offset for offset, own in list_lines(code) if own == line)
        return (code.co_code[first:first + 2] == code.co_code[frame.f_lasti:frame.f_lasti + 2]
                or line == code.co_firstlineno and code.co_name != "<module>")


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
            if record not in said_once:
                self.say(record, f"{frame.f_code.co_filename}:{frame.f_lineno}")
            said_once.add(record)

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
