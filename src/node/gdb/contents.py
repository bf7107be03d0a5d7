"""Runs in gdb. Lists all that a value holds, in the form of node/backend/content_listing.h.

Arrays of numbers, and of plain structs, are only located: the agent reads their memory.
"""

import itertools
import re
from typing import Any, Iterator, List, Optional, Set, Tuple

import gdb  # type: ignore

MAX_DEPTH, MAX_AXES, MAX_COLUMNS, MAX_FRAMES = 40, 16, 256, 64
MAX_TEXT_LENGTH, MAX_STRIDE = 1 << 20, 1 << 46
MAX_EVALUATED_BYTES = 1 << 30  # As in command_ops.c.
PREVIEW_LENGTH = 1000
SEPARATORS = {code: "\\x%02x" % code for code in (0, 2, 0x1c, 0x1d)}
TENSORS = ("at::Tensor", "at::TensorBase")
WIDE_CHARACTERS = {"wchar_t", "char16_t", "char32_t"}
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)

Axis = Tuple[int, int]  # Its count and its stride.


class NotPlain(Exception):
    """The elements of an array have to be read one by one."""


class Backwards(Exception):
    """gdb prints a Fortran section that runs backwards, but gives its elements wrong addresses."""


def name_number(kind: Any) -> Optional[str]:
    """Returns NumPy's name for the type, if it is a number's."""
    bits: int = 8 * kind.sizeof
    if kind.code == gdb.TYPE_CODE_FLT and (bits in (32, 64) or kind.name == "long double"):
        return "float%d" % bits
    if kind.code == gdb.TYPE_CODE_COMPLEX and bits <= 128:
        return "complex%d" % bits
    if kind.code == gdb.TYPE_CODE_PTR and not is_c_string(kind):
        return "pointer"
    if kind.code in INTEGERS:
        return ("uint%d" if "unsigned" in str(kind) else "int%d") % bits
    return None


def is_c_string(kind: Any) -> bool:
    target = kind.target().strip_typedefs()
    return bool(target.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR) and
                (target.sizeof == 1 or {target.name, kind.target().name} & WIDE_CHARACTERS))


def find_address(value: Any) -> int:
    if value.address is None:
        raise NotPlain()
    return int(value.address)


def find_stride(array: Any, low: int) -> int:
    try:
        stride = find_address(array[low + 1]) - find_address(array[low])
    except gdb.error:
        raise Backwards() from None
    if not 0 <= stride < MAX_STRIDE:
        raise Backwards()
    return stride


def escape(text: object) -> str:
    # gdb refuses to print what the locale lacks.
    return str(text).translate(SEPARATORS).encode("ascii", "backslashreplace").decode()


class Listing:
    def __init__(self, room: int, is_fortran: bool) -> None:
        self.room, self.is_fortran = room, is_fortran
        self.items: List[str] = []
        self.classes: Set[str] = set()  # Whose static members have been listed.
        self.is_partial = False

    def add(self, kind: str, name: str, *fields: object) -> None:
        self.items.append("\x1d".join([kind, name] + [escape(field) for field in fields]))

    def add_array(self, name: str, kind: str, size: int, address: int, axes: List[Axis]) -> None:
        self.add("array", name, kind, size, "cpu", "", address,
                 *(" ".join(str(axis[i]) for axis in axes) for i in (0, 1)))

    def subscript(self, name: str, index: object, is_inner: bool) -> str:
        """gdb takes the last subscript of a Fortran array first."""
        if not self.is_fortran:
            return "%s[%s]" % (name, index)
        head, _, outer = name.rpartition("(")
        return "%s(%s,%s" % (head, index, outer) if is_inner else "%s(%s)" % (name, index)

    def list_members(self, name: str, value: Any) -> Iterator[Tuple[str, Any, Any]]:
        for field in value.type.strip_typedefs().fields():
            if hasattr(field, "bitpos") and not field.artificial:
                is_named = field.name and not field.is_base_class
                selector = ("%" if self.is_fortran else ".") + escape(field.name)
                yield name + (selector if is_named else ""), field, value[field]

    def list_columns(self, name: str, value: Any, axes: List[Axis],
                     is_inner: bool) -> Iterator[Tuple[str, str, int, int, List[Axis]]]:
        """Yields an array for each number in `value`, which is the first element along `axes`."""
        kind = value.type.strip_typedefs()
        number = name_number(kind)
        if number:
            yield name, number, kind.sizeof, find_address(value), axes
        elif kind.code == gdb.TYPE_CODE_ARRAY and len(axes) < MAX_AXES:
            if axes and not is_inner and kind.dynamic:
                raise NotPlain()  # Each element has its own allocation.
            low, high = kind.range()
            if high >= low:
                axis = high - low + 1, find_stride(value, low) if high > low else 0
                mark = "\x02%d,%d\x02" % (len(axes), low)
                yield from self.list_columns(self.subscript(name, mark, is_inner), value[low],
                                             axes + [axis], True)
        elif (kind.code == gdb.TYPE_CODE_STRUCT and kind.tag not in TENSORS and not kind.dynamic
              and not gdb.default_visualizer(value)):
            for inner, field, member in self.list_members(name, value):
                if field.bitsize:
                    raise NotPlain()
                yield from self.list_columns(inner, member, axes, False)
        else:
            raise NotPlain()

    def take_plain(self, name: str, value: Any, axes: List[Axis], is_inner: bool) -> bool:
        try:
            columns = self.list_columns(name, value, axes, is_inner)
            found = list(itertools.islice(columns, MAX_COLUMNS + 1))
        except (NotPlain, gdb.error, AttributeError):  # gdb 9 has no Type.dynamic.
            return False
        for column in found if len(found) <= MAX_COLUMNS else ():
            self.add_array(*column)
        return len(found) <= MAX_COLUMNS

    def take_vector(self, name: str, value: Any) -> bool:
        try:
            start, finish = (value["_M_impl"][end] for end in ("_M_start", "_M_finish"))
        except gdb.error:
            try:
                start, finish = value["__begin_"], value["__end_"]
            except gdb.error:
                return False
        if start.type.strip_typedefs().code != gdb.TYPE_CODE_PTR or int(finish - start) <= 0:
            return False
        first = start.dereference()
        return self.take_plain(name + "[\x020,0\x02]", first,
                               [(int(finish - start), first.type.sizeof)], False)

    def take_printed(self, name: str, printer: Any, depth: int) -> None:
        hint = printer.display_hint() if hasattr(printer, "display_hint") else None
        if hasattr(printer, "children"):
            key = ""
            for index, (label, child) in enumerate(printer.children()):
                if self.room <= 0:
                    self.is_partial = True
                    return
                if hint == "map" and index % 2 == 0:
                    key = escape(child)
                    if "..." in key:
                        self.take("%s[key %d]" % (name, index // 2), child, depth)
                    continue
                selector = ("[%s]" % key if hint == "map" else "[%d]" % index if hint == "array"
                            else escape(label if label.startswith("[") else "." + label))
                self.take(name + selector, child, depth)
        self.take(name, printer.to_string() if hasattr(printer, "to_string") else None, depth)

    def take_string(self, name: str, address: int, character: Any, length: int) -> None:
        """With the length -1 it ends at a NUL."""
        size = character.sizeof
        if length > MAX_TEXT_LENGTH:  # gdb would allocate it, even if the length is nonsense.
            self.add_array(name, "uint%d" % (8 * size), size, address, [(length, size)])
        elif length and address:
            encoding = {2: "utf-16-le", 4: "utf-32-le"}.get(size, "utf-8")
            if length < 0:
                pointer = gdb.Value(address).cast(character.pointer())
                text = pointer.string(encoding, "backslashreplace")
            else:
                data = gdb.selected_inferior().read_memory(address, length * size)
                text = bytes(data).decode(encoding, "backslashreplace")
            self.add("text", name, text)
        else:
            self.add("repr", name, "0x0" if length else '""')

    def take_array(self, name: str, value: Any, depth: int, is_inner: bool) -> None:
        try:
            if self.take_plain(name, value, [], is_inner):
                return
        except Backwards:
            self.add("repr", name, value.format_string(max_elements=0))
            return
        low, high = value.type.strip_typedefs().range()
        for index in range(low, min(high, low + self.room) + 1):
            self.take(self.subscript(name, index, is_inner), value[index], depth, True)

    def take_static_members(self, name: str, value: Any, kind: Any, depth: int) -> None:
        """gdb prints these too. Only arrays and records can be cut short."""
        if kind.tag in self.classes:
            return
        self.classes.add(kind.tag)
        for field in kind.fields():
            if (not hasattr(field, "bitpos") and
                    field.type.strip_typedefs().code in (gdb.TYPE_CODE_ARRAY, *RECORDS) and
                    not value[field].is_optimized_out):
                self.take("%s.%s" % (name, escape(field.name)), value[field], depth)

    def take_value(self, name: str, value: Any, depth: int, is_inner: bool) -> None:
        if value.type.strip_typedefs().code in REFERENCES:
            value = value.referenced_value()
        kind = value.type.strip_typedefs().unqualified()
        tag = kind.tag or ""
        if tag in TENSORS:
            word = gdb.lookup_type("unsigned long")
            impl = (value["impl_"]["target_"] if value.address is None
                    else value.address.cast(word.pointer()).dereference())
            self.add("tensor", name, int(impl))
            return
        if tag.startswith("std::") and "::vector<" in tag.partition("<")[0] + "<":
            if self.take_vector(name, value):
                return
        printer = gdb.default_visualizer(value)
        if printer:
            self.take_printed(name, printer, depth)
        elif kind.code == gdb.TYPE_CODE_ARRAY:
            self.take_array(name, value, depth, is_inner)
        elif kind.code in RECORDS:
            for inner, _, member in self.list_members(name, value):
                self.take(inner, member, depth)
            self.take_static_members(name, value, kind, depth)
        elif kind.code == gdb.TYPE_CODE_PTR and is_c_string(kind):
            self.take_string(name, int(value), kind.target(), -1)
        elif kind.code == gdb.TYPE_CODE_STRING and value.address is not None:
            self.take_string(name, find_address(value), kind.target(),
                             kind.sizeof // kind.target().sizeof)
        else:
            self.add("repr", name, value.format_string(max_elements=0))

    def take(self, name: str, value: Any, depth: int, is_inner: bool = False) -> None:
        self.room -= 1
        if self.room < 0 or depth > MAX_DEPTH:
            self.is_partial = True
            return
        try:
            if isinstance(value, gdb.Value):
                self.take_value(name, value, depth + 1, is_inner)
            elif type(value).__name__ == "LazyString":
                character = value.type.strip_typedefs().target()
                self.take_string(name, value.address, character, value.length)
            elif value is not None:
                self.add("repr", name, value)
        except Exception:
            self.is_partial = True


def is_too_large(text: object) -> bool:
    return "max-value-size" in str(text)


def evaluate(expression: str) -> Any:
    """gdb reads all of `p[0]@n` at once, and refuses if that is long."""
    try:
        return gdb.parse_and_eval(expression)
    except gdb.error as error:
        if not is_too_large(error):
            raise
    limit = gdb.parameter("max-value-size")
    gdb.execute("set max-value-size %#x" % MAX_EVALUATED_BYTES)
    try:
        return gdb.parse_and_eval(expression)
    finally:
        gdb.execute("set max-value-size %#x" % limit)


def list_elements(array: Any) -> Iterator[Tuple[str, Any]]:
    low, high = array.type.strip_typedefs().range()
    return (("", array[index]) for index in range(low, high + 1))


def preview(value: Any, is_fortran: bool, letter: str) -> str:
    """Prints the start of a value that is too large for gdb. `letter` is a format's, or ""."""
    if value.type.strip_typedefs().code in REFERENCES:
        value = value.referenced_value()
    kind = value.type.strip_typedefs()
    if kind.sizeof <= (gdb.parameter("max-value-size") or kind.sizeof):
        text: str = value.format_string(**({"format": letter} if letter else {}))
        if not is_too_large(text) or kind.code not in (gdb.TYPE_CODE_ARRAY, *RECORDS):
            return text
    if kind.code not in RECORDS and kind.target().sizeof == 1 and not letter and (
            kind.code == gdb.TYPE_CODE_STRING or "char" in str(kind.target())):
        start = value.address.cast(kind.target().pointer())
        return '"%s"...' % repr(start.string("utf-8", "backslashreplace", 200))[1:-1]
    parts = list_elements(value) if kind.code not in RECORDS else (
        ("%s = " % field.name if field.name else "", value[field])
        for field in kind.fields() if hasattr(field, "bitpos") and not field.artificial)
    text = ""
    for label, part in parts:
        if len(text) > PREVIEW_LENGTH and kind.code not in RECORDS:
            text += "..."
            break
        text += (", " if text else "") + label + preview(part, is_fortran, letter)
    return ("(%s)" if is_fortran else "{%s}") % text


def measure(value: Any, items: List[str]) -> List[str]:
    """Returns the items that tell how long a string or an array is, and that sum up its numbers."""
    fields = items[0].split("\x1d") if len(items) == 1 else ["", "."]
    if fields[:2] == ["text", ""]:
        return ["characters\x1d%d" % len(re.sub(r"\\(x..|u....|U.{8})", "?", fields[2]))]
    count, kind = 1, value.type.strip_typedefs()
    if fields[0] == "array" and not re.search("[.%]", fields[1]):
        for length in fields[7].split():
            count *= int(length)
        is_text = (kind.code == gdb.TYPE_CODE_ARRAY and kind.target().sizeof == 1
                   and kind.target().name == "char")
        return ["characters\x1d%d" % count] if is_text else ["elements\x1d%d" % count, "summary"]
    while kind.code == gdb.TYPE_CODE_ARRAY:
        low, high = kind.range()
        count, kind = count * max(high - low + 1, 0), kind.target().strip_typedefs()
    return ["elements\x1d%d" % count] * (count > 1)


def describe(value: Any, room: int, is_fortran: bool, letter: Optional[str] = None) -> str:
    """Adds a preview unless `letter` is None."""
    listing = Listing(room, is_fortran)
    listing.take("", value, 0)
    about = ["partial"] * listing.is_partial
    try:
        about += measure(value, listing.items)
        if letter is not None:
            about.append("preview\x1d" + escape(preview(value, is_fortran, letter)))
    except (gdb.error, RuntimeError, AttributeError):
        pass  # The text stays as gdb has printed it.
    return "\x1c".join(listing.items + about)


def find_variable(name: str, n_skipped: int, level: int) -> Any:
    """Of several variables with one name, gdb lists the innermost first."""
    frame = gdb.selected_frame() if level < 0 else gdb.newest_frame()
    for _ in range(level):
        frame = frame.older()
    block, found = frame.block(), []
    while block:
        found += [symbol for symbol in block if symbol.name == name]
        block = None if block.function else block.superblock
    return found[n_skipped].value(frame)


def find_watched(expression: str, printed: str) -> Any:
    """A watchpoint is often hit in a callee, where its names mean nothing, or something else.

    So this looks in each frame, and fails unless just one value there is printed so.
    """
    selected, frame, found = gdb.selected_frame(), gdb.newest_frame(), {}
    try:
        for _ in range(MAX_FRAMES):
            frame.select()
            try:
                value = gdb.parse_and_eval(expression)
                if printed.endswith(value.format_string()):
                    found[find_address(value)] = value
            except gdb.error:
                pass
            frame = frame.older()
            if not frame:
                break
    finally:
        selected.select()
    [only] = found.values()
    return only
