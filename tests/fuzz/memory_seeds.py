"""Writes the seeds for heaps.c into the current folder. Those of Python are this process's own."""
import asyncio
import collections
import ctypes
import gc
import os
import struct
import sys
import threading
import types

import numpy

PAGE = 4096
OWN_MEMORY = os.open("/proc/self/mem", os.O_RDONLY)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


class Memory:
    """The words that are not zero, by address."""

    def __init__(self):
        self.words = {}
        self.seen = set()

    def put(self, address, data):
        for at in range(0, len(data), 8):
            word = data[at:at + 8].ljust(8, b"\0")
            if any(word) or at == 0:
                self.words[address + at] = word

    def copy(self, address, size):
        try:
            self.put(address & ~7, os.pread(OWN_MEMORY, size + address % 8, address & ~7))
        except (OSError, OverflowError):
            pass  # It was no pointer.

    def word(self, address):
        return int.from_bytes(self.words.get(address, b""), "little")

    def copy_pointees(self, address, size, pointee_size):
        for at in range(address, address + size, 8):
            self.copy(self.word(at), pointee_size)

    def copy_type(self, kind):
        self.copy(id(kind), min(sys.getsizeof(kind), 896))
        self.copy(self.word(id(kind) + 24), 24)  # Its name.

    def copy_object(self, value, depth=3):
        """Copies what the object points to as well, since a list's items and such lie apart."""
        if id(value) in self.seen or depth < 0:
            return
        self.seen.add(id(value))
        self.copy_type(type(value))
        self.copy(id(value) - 32, 32 + min(sys.getsizeof(value), 400))
        if isinstance(value, (list, dict, set, bytearray)):
            self.copy_pointees(id(value) + 24, 24, min(sys.getsizeof(value), 2000))
        parts = gc.get_referents(value) + (list(value) if isinstance(value, dict) else [])
        if isinstance(value, types.CodeType):
            parts = [value.co_name, value.co_qualname, value.co_filename, value.co_linetable,
                     value.co_varnames, *value.co_varnames]
            self.copy_pointees(id(value) + 96, 8, 128)  # The names of all its variables.
        for part in parts:
            if not isinstance(part, (type, types.ModuleType, types.FunctionType)):
                self.copy_object(part, depth - 1)

    def save(self, path, root):
        pieces = []
        for address, word in sorted(self.words.items()):
            start, data = pieces[-1] if pieces else (0, b"")
            if start + len(data) == address and len(data) < 248 and address % PAGE:
                pieces[-1] = start, data + word
            else:
                pieces.append((address, word))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(words(root, sys.version_info.minor))
            for address, data in pieces:
                file.write(struct.pack("<QB", address, len(data)) + data)


class Point:
    def __init__(self):
        vars(self).update(x=1.5, name="é")


class Slotted:
    __slots__ = ("key",)

    def __init__(self):
        self.key = 3


def save_objects():
    loop = [1]
    loop.append(loop)
    values = [-2**40, 10**40, 0.25, 1j, "key", "é€", "\U0001f600", b"\0\xff", bytearray(b"ab"),
              (None, True), loop, {"key": [2]}, {1: 2.0}, {3, "key"}, range(1, 9, 2), Point(),
              Slotted(), collections.OrderedDict(key=1), collections.deque([1]),
              numpy.arange(12.0).reshape(3, 4).T, numpy.float32(2)]
    for number, value in enumerate(values):
        memory = Memory()
        memory.copy_object(value)
        if isinstance(value, (numpy.ndarray, numpy.generic)):
            memory.copy_object(value.dtype)
            memory.copy_pointees(id(value) + 16, 32, 96)
        memory.save(f"python_objects/{number}", id(value))


def save_threads():
    """Copies the states of the interpreter and of a thread that waits inside a task."""
    has_arrived, may_leave = threading.Lock(), threading.Lock()
    found = {}
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    ctypes.pythonapi.PyInterpreterState_Get.restype = ctypes.c_void_p

    async def wait(numbers, table, point):
        found.update(state=ctypes.pythonapi.PyThreadState_Get(), frame=sys._getframe())
        has_arrived.release()
        may_leave.acquire()

    has_arrived.acquire()
    may_leave.acquire()
    thread = threading.Thread(target=asyncio.run, args=(wait([1] * 6, {"key": "a"}, Point()),))
    thread.start()
    has_arrived.acquire()
    memory = Memory()
    runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
    memory.copy(runtime, 400)
    memory.copy(ctypes.pythonapi.PyInterpreterState_Get(), 1024)
    memory.copy(found["state"], 200)
    memory.copy_pointees(found["state"], 80, 32)
    frame = found["frame"]
    for value in frame.f_locals.values():
        memory.copy_object(value, 2)
    for frame in frame, frame.f_back:
        memory.copy(id(frame), 32)
        memory.copy_pointees(id(frame) + 24, 8, 160)  # The interpreter's own frame.
        memory.copy_object(frame.f_code)
    memory.save("python_threads/waiting", runtime)
    may_leave.release()
    thread.join()


def save_recorder(name, is_new):
    """Makes up a flight recorder of PyTorch 2.10, or else of 2.6, with three entries."""
    variables, recorder, group, traceback, entries = range(0x10000, 0x15000, PAGE)
    memory = Memory()
    data = b""

    def string(text):
        return words(entries + len(data) + 16, len(text)) + text.ljust(16, b"\0")

    def small_vector(room, *values):
        start = entries + len(data) + 16
        return words(start, len(values) | room << 32, *values).ljust(16 + 8 * room, b"\0")

    for number, call in enumerate([b"nccl:broadcast", b"nccl:send 0->1", b"nccl:all_reduce"]):
        is_p2p, is_retired = number == 1, number == 0
        data += words(number) + words(0) * is_new + words(0)
        data += string(b"default_pg")
        data += string(b"0")
        data += words(1 + number // 2, is_p2p, number)
        data += string(call)
        data += words(traceback, 0, 0, 0, 2**60, 1000, is_p2p, 0, 0, 0, 2**60 + 1, is_retired)
        for _ in "input", "output":
            data += small_vector(4, 1)
            data += words(group + 512, group + 513, group + 513)
        data += small_vector(8, 5, 5)
        if is_new:
            data += words(0)
            data += string(b"python")
        data += words(is_retired)
    memory.put(entries, data)
    memory.put(variables, words(1, recorder, 0))
    head = words(1, 0, 0, 0, 0, 0, entries, entries + len(data), entries + len(data), 8, 3, 3)
    if is_new:  # The epoch, and an empty std::unordered_map.
        head += words(0, recorder + len(head) + 56, 1, 0, 0, 0x3f800000, 0, 0)
    memory.put(recorder, head + words(0, 0, group, group, group, 1))
    memory.put(group, words(0, recorder + len(head) + 8, 0, 0, 0, group + 48, -1, -1, -1))
    memory.put(group + 512, b"\6")
    memory.put(traceback, words(traceback + 40, traceback + 64, traceback + 80, traceback + 80,
                                traceback + 40, 0, traceback + 80, 0, 1, 2)
               + b"N5torch17CapturedTracebackE")
    memory.save(f"flight_recorders/{name}", variables)


save_objects()
save_threads()
save_recorder("new", True)
save_recorder("old", False)
