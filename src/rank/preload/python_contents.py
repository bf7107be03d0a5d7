"""Lists all that a value holds, in the form that node/backend/content_listing.h describes.

python_values.py loads this when it first shows a value. Arrays are only located here: the agent
reads their memory. No module is imported for it, and nothing is recorded for autograd.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator

    # python_values.py provides these.
    list_attributes: Callable[[object], dict[str, object]]
    show: Callable[[object, int], str]
    LIBRARY_FOLDERS: tuple[str, ...]

MAX_WHOLE_CHARACTERS = 1 << 27
MAX_DEPTH, MAX_AXES = 40, 16
MAX_ITEMS, MAX_COPIED_BYTES = 200000, 1 << 30
MAX_LISTED_ITEMS, MAX_LISTED_BYTES = 20000, 1 << 25  # Of one among many variables.
OBJECT_BYTES = 64  # About what one costs that is made from an array's element.
MAX_TEXT_CHARACTERS = 1 << 24  # Of all texts together. Others are left to the agent as bytes.
MAX_EXACT_INTEGER = 1 << 53  # In a double.
SEPARATORS = {code: f"\\x{code:02x}" for code in (0, 2, 0x1c, 0x1d, 0x1e, 0x1f)}
SCALARS = (int, float, bool, complex, str, bytes, type(None))
MAPPING_PROXY = type(vars(type))
DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
MARKS_OF_LOSS = ("...", "tensor(", "array(")
CONVERTED_PACKAGES = ("jax", "jaxlib", "pandas")
SPARSE_INDICES = {"torch.sparse_coo": ("indices",),
                  "torch.sparse_csr": ("crow_indices", "col_indices"),
                  "torch.sparse_bsr": ("crow_indices", "col_indices"),
                  "torch.sparse_csc": ("ccol_indices", "row_indices"),
                  "torch.sparse_bsc": ("ccol_indices", "row_indices")}


def is_a(value: object, module: str, name: str) -> bool:
    """Tests for a class of a module that the program has imported."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def find_package(value: object) -> str:
    return str(type(value).__module__).partition(".")[0]


def has_trusted_repr(value: object) -> bool:
    """Tests for a library's class that prints itself. Its attributes are often only caches."""
    kind: Any = type(value)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return (kind.__repr__ is not object.__repr__ and find_package(value) != "torch"
            and any(folder in file for folder in LIBRARY_FOLDERS))


def is_shown_in_full(value: object, text: str) -> bool:
    """`text` is the value's repr(). An address counts as a loss, since it tells nothing."""
    return type(value) in SCALARS or not any(mark in text for mark in (*MARKS_OF_LOSS, " at 0x"))


def list_entries(entries: Iterable[tuple[object, object]]) -> Iterator[tuple[str, object]]:
    """A key such as a tensor, as in an optimizer's state, is named by its position."""
    for index, (key, item) in enumerate(list(entries)):
        text = "tensor(" if is_a(key, "torch", "Tensor") else show(key, MAX_TEXT_CHARACTERS)
        if is_shown_in_full(key, text):
            yield f"[{text}]", item
        else:
            yield f".keys()[{index}]", key
            yield f".values()[{index}]", item


def join(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))


class Listing:
    def __init__(self, kept: list[object], use: str) -> None:
        self.kept = kept  # What must live on until the agent has read it.
        self.room = MAX_LISTED_ITEMS if use == "listed" else MAX_ITEMS
        self.room_for_copies = MAX_LISTED_BYTES if use == "listed" else MAX_COPIED_BYTES
        self.is_for_reading = use == "shape"  # By the front end, which wants arrays in one piece.
        self.copies_all = use == "copied"  # The program runs on before the agent reads.
        self.items: list[str] = []
        self.path: list[int] = []
        self.objects: dict[int, str] = {}
        self.characters = 0
        self.is_partial = False
        self.is_exact = True  # It has only built-in values, which repr() gives in full.

    def add(self, *fields: object) -> None:
        self.room -= 1
        self.items.append("\x1d".join(str(field).translate(SEPARATORS) for field in fields))

    def add_array(self, name: str, kind: str, size: int, device: str, gap: str, address: int,
                  counts: Iterable[int], strides: Iterable[int]) -> None:
        gap = "layout" if len(tuple(counts)) > MAX_AXES else gap
        self.add("array", name, kind, size, device, gap, address, join(counts), join(strides))

    def add_bytes(self, name: str, kind: str, size: int, data: bytes) -> None:
        self.kept.append(data)
        address = id(data) + bytes.__basicsize__ - 1
        self.add_array(name, kind, size, "cpu", "", address, [len(data) // size], [size])

    def add_text(self, kind: str, name: str, text: str) -> None:
        if self.characters + len(text) > MAX_TEXT_CHARACTERS:
            self.add_bytes(name, "uint8", 1, text.encode("utf-8", "backslashreplace"))
        else:
            self.characters += len(text)
            self.add(kind, name, text)

    def take_scalar(self, name: str, value: Any) -> None:
        if isinstance(value, float):
            self.add("real", name, repr(value))
        elif isinstance(value, int) and -1 << 63 <= value < 1 << 63:
            self.add("int", name, int(value))
        elif isinstance(value, str):
            self.add_text("text", name, value)
        elif isinstance(value, bytes) and value:
            self.add_bytes(name, "uint8", 1, value)
        else:
            self.add_text("repr", name, hex(value) if isinstance(value, int) else repr(value))

    def take_numbers(self, name: str, values: list[Any]) -> bool:
        """Packs a list of nothing but numbers, so that its length is no limit."""
        kinds = set(map(type, values))
        if not kinds <= {int, float, bool} or int in kinds and any(
                abs(value) > MAX_EXACT_INTEGER for value in values if type(value) is int):
            return False
        if not self.may_copy(8 * len(values)):
            return False
        packed: Any = memoryview(bytearray(8 * len(values)))
        packed = packed.cast("d" if float in kinds else "q") if values else packed
        for index, value in enumerate(values):
            packed[index] = value
        self.add_bytes(name, "float64" if float in kinds else "int64", 8, packed.tobytes())
        return True

    def may_copy(self, n_bytes: int) -> bool:
        if n_bytes > self.room_for_copies:
            return False
        self.room_for_copies -= n_bytes
        return True

    def reserve(self, n_bytes: int) -> None:
        if not self.may_copy(n_bytes):
            raise MemoryError()  # take() notes that something is missing.

    def take_numpy(self, name: str, value: Any) -> None:
        numpy = sys.modules["numpy"]
        array = numpy.asarray(value)
        if is_a(value, "numpy.ma", "MaskedArray"):
            self.reserve(array.nbytes)
            mask = numpy.ma.getmaskarray(value)
            self.take_all(name, [(".mask", mask), (".filled()", numpy.asarray(value.filled()))])
            return
        if array.dtype.names:
            self.take_all(name, [(f"[{field!r}]", array[field]) for field in array.dtype.names])
            return
        if array.dtype.hasobject or array.dtype.kind in "SU":
            self.reserve(OBJECT_BYTES * array.size)
            self.take(name, array.tolist())
            return
        needs_copy = self.copies_all or self.is_for_reading and not array.flags.c_contiguous
        gap = ""
        if not array.dtype.isnative or needs_copy:
            if self.may_copy(array.nbytes):
                array = array.astype(array.dtype.newbyteorder("="), order="C")
            else:
                gap = "too-large"
        self.kept.append(array)
        if not name and not is_a(value, "numpy", "generic"):
            self.add("summary")
        self.add_array(name, array.dtype.name, array.itemsize, "cpu", gap,
                       array.__array_interface__["data"][0], array.shape, array.strides)

    def locate(self, tensor: Any) -> tuple[str, Any]:
        """Returns the gap, and a tensor with the same elements that lies in the host's memory."""
        if tensor.device.type == "meta":
            return "no-data", tensor
        needs_copy = self.copies_all or self.is_for_reading and not tensor.is_contiguous()
        if tensor.is_quantized or str(tensor.dtype).startswith("torch.float8"):
            if not self.may_copy(4 * tensor.numel()):
                return "too-large", tensor
            tensor = tensor.dequantize() if tensor.is_quantized else tensor.detach().float()
        elif tensor.is_mkldnn:
            tensor = tensor.detach().to_dense()
        # Sharded training frees a parameter's storage, and leaves its shape.
        last = sum((count - 1) * step for count, step in zip(tensor.shape, tensor.stride()))
        end = (tensor.storage_offset() + last + 1) * tensor.element_size()
        if tensor.numel() and (not tensor.data_ptr() or end > tensor.untyped_storage().nbytes()):
            return "no-data", tensor
        if tensor.device.type != "cpu" or needs_copy or tensor.is_conj() or tensor.is_neg():
            if not self.may_copy(tensor.numel() * tensor.element_size()):
                return "too-large" if tensor.device.type == "cpu" else "on-device", tensor
            tensor = tensor.detach().to("cpu", copy=True).resolve_conj().resolve_neg().contiguous()
        return "", tensor

    def take_dense(self, name: str, tensor: Any) -> None:
        try:
            gap, located = self.locate(tensor)
        except Exception:
            gap = "layout"
        kind, device = str(tensor.dtype).rpartition(".")[2], str(tensor.device)
        if gap:
            self.add_array(name, kind, 0, device, gap, 0, tensor.shape, ())
            return
        self.kept.append(located)
        size = located.element_size()
        if located.dtype != tensor.dtype:
            kind += " as float32"
        self.add_array(name, kind, size, device, "", located.data_ptr(), tensor.shape,
                       [size * step for step in located.stride()])

    def take_tensor(self, name: str, tensor: Any) -> None:
        indices = SPARSE_INDICES.get(str(tensor.layout))
        if hasattr(type(tensor), "__tensor_flatten__"):  # It wraps others, as a DTensor does.
            inner = tensor.__tensor_flatten__()[0]
            self.take_all(name, [(f".{member}", getattr(tensor, member)) for member in inner])
        elif tensor.is_nested:
            self.take(name, tensor.detach().unbind())
        elif indices:
            tensor = tensor.detach().coalesce() if tensor.is_sparse else tensor.detach()
            if not name:
                self.add("summary", join(tensor.shape))
            self.add("repr", name + ".shape", tuple(tensor.shape))
            for method in (*indices, "values"):
                self.take_dense(f"{name}.{method}()", getattr(tensor, method)())
        else:
            if not name:
                self.add("summary")
            self.take_dense(name, tensor)

    def take_all(self, name: str, children: Iterable[tuple[str, object]]) -> None:
        if not name:
            self.add("keyed")
        n_before = len(self.items)
        for selector, child in children:
            if self.room <= 0:
                self.is_partial = True
                return
            self.take(name + selector, child)
        if name and len(self.items) == n_before:
            self.add("repr", name, "{}")

    def take_container(self, name: str, value: Any) -> bool:
        kind = type(value)
        if issubclass(kind, dict):
            self.take_all(name, list_entries(dict.items(value)))
        elif kind is MAPPING_PROXY:
            self.take_all(name, list_entries(value.items()))
        elif issubclass(kind, (set, frozenset)):
            self.reserve(OBJECT_BYTES * len(value))
            # Their order differs from process to process.
            texts = [show(item, MAX_TEXT_CHARACTERS) for item in value]
            self.is_partial |= not all(map(is_shown_in_full, value, texts))
            self.add_text("repr", name, "{" + ", ".join(sorted(texts)) + "}")
        elif issubclass(kind, (list, tuple, *DICT_VIEWS)) or is_a(value, "collections", "deque"):
            base: Any = next((base for base in (list, tuple) if issubclass(kind, base)), kind)
            values = list(base.__iter__(value))
            if not self.take_numbers(name, values):
                self.take_all(name, ((f"[{index}]", item) for index, item in enumerate(values)))
        else:
            return False
        # A subclass may hold more. What is private is bookkeeping, as in a state dict.
        for key, item in list_attributes(value).items() if kind not in (list, tuple, dict) else ():
            if not str(key).startswith("_"):
                self.take(f"{name}.{key}", item)
        return True

    def take_object(self, name: str, value: object) -> None:
        if id(value) in self.objects:
            self.add("repr", name, f"<the same as {self.objects[id(value)]}>")
            return
        if type(value) in (type(join), type(len), type(self.add)):
            self.add("repr", name, f"<function {getattr(value, '__qualname__', '')}>")
            return
        attributes = list_attributes(value)
        for base, method in (float, "__float__"), (int, "__int__"), (str, "__str__"):
            if issubclass(type(value), base) and not has_trusted_repr(value):
                plain = getattr(base, method)(value)
                if not attributes:
                    self.take_scalar(name, plain)
                    return
                attributes[method + "()"] = plain
        if not attributes or has_trusted_repr(value):
            text = show(value, sys.maxsize)
            if text.startswith("<") and " at 0x" in text and not attributes:
                self.add("opaque", name, type(value).__name__)
                self.is_partial |= not self.is_for_reading  # A shape has an omission for it.
                return
            if not attributes or is_shown_in_full(value, text):
                # The array module prints all digits, unlike NumPy and PyTorch.
                self.is_partial |= (any(mark in text for mark in MARKS_OF_LOSS)
                                    and not is_a(value, "array", "array"))
                self.add_text("repr", name, text)
                return
        self.objects[id(value)] = name or "the whole"
        self.kept.append(value)  # So that no other object gets its id.
        self.take_all(name, ((f".{key}", item) for key, item in attributes.items()))

    def take(self, name: str, value: Any) -> None:
        kind = type(value)
        self.is_exact &= kind in SCALARS or kind in (list, tuple, dict)
        if kind in SCALARS:
            self.take_scalar(name, value)
        elif id(value) in self.path:
            self.add("repr", name, "<itself>")
        elif len(self.path) > MAX_DEPTH:
            self.is_partial = True
        else:
            self.path.append(id(value))
            try:
                self.take_compound(name, value)
            except Exception:
                self.is_partial = True
            self.path.pop()

    def take_compound(self, name: str, value: Any) -> None:
        if is_a(value, "torch", "Tensor"):
            # A subclass's __torch_function__ is the program's code.
            with sys.modules["torch"]._C.DisableTorchFunction():
                self.take_tensor(name, value)
        elif is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "generic"):
            self.take_numpy(name, value)
        elif find_package(value) in CONVERTED_PACKAGES and hasattr(type(value), "__array__"):
            self.take_converted(name, value)
        elif type(value) is bytearray and value:
            self.reserve(len(value))
            self.take_scalar(name, bytes(value))
        elif not self.take_container(name, value):
            self.take_object(name, value)

    def take_converted(self, name: str, value: Any) -> None:
        self.reserve(8 * value.size)
        array = sys.modules["numpy"].asarray(value)
        labels = [(f".{axis}", getattr(value, axis).to_numpy()) for axis in ("index", "columns")
                  if find_package(value) == "pandas" and hasattr(value, axis)]
        self.take_all(name, [(".values" if labels else ".__array__()", array), *labels])


def show_whole(value: object) -> str:
    """NumPy, PyTorch and pandas are told for this moment to leave no element out."""
    numpy, torch, pandas = (sys.modules.get(name) for name in ("numpy", "torch", "pandas"))
    undo: list[Any] = []
    try:
        contexts = [numpy.printoptions(threshold=sys.maxsize, floatmode="unique")] if numpy else []
        if pandas and hasattr(pandas, "option_context"):
            limits = ("max_rows", "max_columns", "max_colwidth", "max_seq_items")
            contexts.append(pandas.option_context(
                *(word for limit in limits for word in ("display." + limit, None))))
        for context in contexts:
            context.__enter__()
            undo.append(lambda context=context: context.__exit__(None, None, None))
        options = getattr(getattr(torch, "_tensor_str", None), "PRINT_OPTS", None)
        if options:
            earlier = options.threshold
            undo.append(lambda: setattr(options, "threshold", earlier))
            options.threshold = float("inf")
        return show(value, MAX_WHOLE_CHARACTERS)
    finally:
        for step in undo:
            step()


def measure(value: object, items: list[str]) -> list[str]:
    """Returns the items that tell how long a string or container is, and sum up its numbers."""
    base: Any = next((base for base in (str, bytes, list, tuple, dict, set, frozenset)
                      if issubclass(type(value), base)), None)
    if not base:
        return []
    unit = "characters" if base in (str, bytes) else "elements"
    is_numbers = unit == "elements" and len(items) == 1 and items[0].startswith("array\x1d")
    return [f"{unit}\x1d{base.__len__(value)}"] + ["summary"] * is_numbers


def list_contents(value: object, kept: list[object], use: str, is_cut: bool) -> str:
    """`use` is "named", "listed", "copied" or "shape". Returns "" if repr() tells all."""
    listing = Listing(kept, use)
    listing.take("", value)
    if listing.room <= 0 and is_cut and use != "shape":
        listing.add_text("repr", ".__repr__()", show(value, sys.maxsize))  # It has the rest.
    if use != "shape" and not is_cut and (listing.is_exact or is_a(value, "numpy", "number")):
        return ""
    about = measure(value, listing.items) if is_cut and use != "shape" else []
    return "\x1c".join(listing.items + about + ["partial"] * listing.is_partial)
