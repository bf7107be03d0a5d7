"""Writes a synthetic CUDA dump around a real cubin of kernels.cu, laid out as cudacoredump.h says.

The threads' places come from marked lines of the source, by way of the cubin's disassembly.
"""

import argparse
import re
import struct
from pathlib import Path

LOUSER = 0x80000000
TYPES = dict(glob=2, local=3, shared=4, regs=5, image=7, bt=8, dev=9, ctx=10, sm=11, grid=12,
             cta=13, warp=14, lane=15, module=16, pred=17, param=18, uregs=19, upred=20)
# The size of an entry in each driver's tables. The last is one that does not exist yet.
SIZES = {
    400: dict(dev=80, grid=104, sm=8, cta=24, warp=32, lane=48),
    590: dict(dev=88, grid=136, sm=48, cta=56, warp=80, lane=56),
    999: dict(dev=96, grid=160, sm=64, cta=64, warp=96, lane=72),
}
SECTION = struct.Struct("<IIQQQQIIQQ")
LOAD_ADDRESS, CONTEXT, MODULE, GRID, N_SMS = 0x7F0000100000, 0x1000, 0x2000, 1, 132
GLOBAL_ADDRESS = 0x7C0000000000
ILLEGAL_ADDRESS, ASSERT, BLOCK_BARRIER = 14, 12, 3


class Cubin:
    """An image as the driver leaves it: text, symbols and debug information have addresses."""

    def __init__(self, path):
        self.image = image = bytearray(Path(path).read_bytes())
        table, count, names = struct.unpack_from("<Q12xHH", image, 0x28)
        sections = [list(SECTION.unpack_from(image, table + 64 * i)) for i in range(count)]
        address = LOAD_ADDRESS
        for i, section in enumerate(sections):
            is_constant = self.text(sections[names][4] + section[0]) == ".nv.constant3"
            if is_constant:
                self.constants = address, image[section[4]:section[4] + section[5]]
            if is_constant or section[2] & 4:
                section[3], address = address, address + (section[5] + 0xFFF & ~0xFFF)
                SECTION.pack_into(image, table + 64 * i, *section)
        symbols = next(section for section in sections if section[1] == 2)
        values, self.functions = [], {}
        for at in range(symbols[4], symbols[4] + symbols[5], 24):
            name, _, _, home, value, _ = struct.unpack_from("<IBBHQQ", image, at)
            values.append(value + (sections[home][3] if home < count else 0))
            struct.pack_into("<Q", image, at + 8, values[-1])
            self.functions[self.text(sections[symbols[6]][4] + name)] = values[-1]
        for section in sections:
            if section[1] in (4, 9) and "debug" in self.text(sections[names][4] + section[0]):
                for at in range(section[4], section[4] + section[5], section[9]):
                    place, kind, symbol = struct.unpack_from("<QII", image, at)
                    place += sections[section[7]][4]
                    if kind in (2, 4):
                        addend_at = place if section[1] == 9 else at + 16
                        addend, = struct.unpack_from("<q", image, addend_at)
                        struct.pack_into("<Q", image, place, values[symbol] + addend)
        self.listing = Path(path).with_suffix(".sass").read_text()

    def text(self, at):
        return self.image[at:self.image.index(0, at)].decode()

    def entry(self, kernel):
        return next(v for n, v in self.functions.items() if re.match(rf"_Z\d+{kernel}", n))

    def find(self, function, pattern, index=0):
        """Returns the address of one of the instructions of `function` that match."""
        base, is_inside, found = 0, False, []
        for line in self.listing.splitlines():
            if line.endswith(":"):
                base = base if line[0] == "$" else self.functions[line[:-1]]
                is_inside = function in line.split("$")[-1]
            elif is_inside and re.search(pattern, line):
                found.append(base + int(line.split()[0], 16))
        return found[index]


class Dump:
    def __init__(self, driver):
        self.sizes = SIZES[driver]
        self.strings = bytearray(1)
        self.body = bytearray(64)
        self.sections = [bytes(64)]

    def string(self, text):
        self.strings += text.encode() + b"\0"
        return len(self.strings) - len(text.encode()) - 1

    def add(self, name, kind, data, parent=(0, 0), size=0, address=0):
        name = self.string(name)
        self.body += bytes(-len(self.body) % 8)
        self.sections.append(
            SECTION.pack(name, kind, 0, address, len(self.body), len(data), *parent, 0, size))
        self.body += data
        return len(self.sections) - 1

    def table(self, name, kind, entries, parent=(0, 0)):
        size = self.sizes.get(kind) or len(entries[0])
        data = b"".join(entry.ljust(size, b"\0")[:size] for entry in entries)
        return self.add(".cudbg." + name, LOUSER + TYPES[kind], data, parent, size)

    def memory(self, name, kind, data, parent=(0, 0), address=0):
        self.add(".cudbg." + name, LOUSER + TYPES[kind], data, parent, address=address)

    def write(self, path):
        self.string(".strtab")
        self.add(".strtab", 3, self.strings + b".strtab\0")
        self.body += bytes(-len(self.body) % 8)
        count = len(self.sections)
        if count >= 0xFF00:
            self.sections[0] = SECTION.pack(0, 0, 0, 0, 0, count, count - 1, 0, 0, 0)
        numbers = (count, count - 1) if count < 0xFF00 else (0, 0xFFFF)
        self.body[:64] = struct.pack("<4s5B7xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 0x33, 7, 4, 190, 1, 0,
                                     0, len(self.body), 0, 64, 0, 0, 64, *numbers)
        Path(path).write_bytes(self.body + b"".join(self.sections))


def plan(cubin, scene, n_blocks):
    """Returns the kernel, its shape, and for each block each thread's (stack, exception)."""
    def call(function):
        return cubin.find(function, "CALL") + 16

    if scene == "stuck":
        threads = [([cubin.find("await_flag", r"LDG?\.E"), call("relay")], 0)]
        threads += [([cubin.find("relay", "WARPSYNC")], 0)] * 31
        threads += [([cubin.find("relay", "BAR") + 16], 0)] * 96
        return "relay", (4, 128), {2: threads}
    if scene == "memory":
        return "smooth", (16, 64), {12: [([cubin.find("smooth", r"ST\.E", -1)], 0)] * 64}
    if scene == "assert":
        threads = [([cubin.find("insist", "BSYNC")], 0)] * 32
        threads[9] = ([call("insist") - 16], ASSERT)
        return "insist", (1, 32), {0: threads}
    store = [cubin.find("put", r"STG?\.E"), call("scatter")]
    blocks = {block: [([cubin.find("scatter", "S2R")], 0)] * 64 for block in range(n_blocks)}
    if scene in ("past", "left"):
        store = [store[0] + 16, store[1]] if scene == "past" else store[1:]
    blocks[5] = [(store, 0)] * 32 + [(store, ILLEGAL_ADDRESS if scene == "warp" else 0)] * 32
    blocks[5][37] = (store, ILLEGAL_ADDRESS)
    return "scatter", (max(8, n_blocks), 64), {} if scene == "late" else blocks


def floats(values):
    return struct.pack(f"<{len(values)}f", *values)


def add_warp(dump, suffix, threads, first, parent, entry, has_memory):
    lanes = dump.table("lntbl" + suffix, "lane", [
        struct.pack("<2Q8I", stack[0], stack[0] - entry & 0xFFF, lane, first + lane, 0, 0,
                    exception, len(stack) - 1, 0, 0)
        for lane, (stack, exception) in enumerate(threads)], parent)
    dump.memory("uregs" + suffix, "uregs", bytes(4 * 63), parent)
    dump.memory("upred" + suffix, "upred", bytes(4 * 8), parent)
    for lane, (stack, _) in enumerate(threads):
        name = f"{suffix}.ln{lane}"
        dump.memory("regs" + name, "regs", bytes(4 * 32), (lanes, lane))
        dump.memory("pred" + name, "pred", bytes(4 * 8), (lanes, lane))
        if has_memory:
            dump.memory("local" + name, "local", floats([first + lane] * 64), (lanes, lane))
        if len(stack) > 1:
            dump.table("bt" + name, "bt", [struct.pack("<2Q2I", pc - entry & 0xFFF, pc, level, 0)
                                           for level, pc in enumerate(stack[1:])], (lanes, lane))


def describe_warp(number, threads, scene, wild_store):
    faults = [wild_store if scene in ("past", "left") else stack[0]
              for stack, exception in threads if exception and scene != "unplaced"]
    leader = next((thread for thread in threads if thread[1]), threads[0])
    active = sum(1 << lane for lane, thread in enumerate(threads) if thread[0] == leader[0])
    barrier = BLOCK_BARRIER if scene == "stuck" and number > 0 else 0
    return struct.pack("<Q16I", faults[0] if faults else 0, number, 0xFFFFFFFF, active, 0,
                       bool(faults), 0, 32, 0, 0, 0, 0, active, 0, 0, barrier, 0)


def synthesize(arguments):
    cubin, dump = Cubin(arguments.cubin), Dump(arguments.driver)
    cubin.image[8] = arguments.abi or cubin.image[8]
    kernel, (n_blocks, n_threads), blocks = plan(cubin, arguments.scene, arguments.blocks)
    entry = cubin.entry(kernel)
    names = [dump.string(name) for name in ("Synthetic GPU", "GH100GL-A", "sm_90")]
    device = dump.table("devtbl", "dev", [
        struct.pack("<3Q14I", *names, 0, 1, 0, N_SMS, 64, 32, 255, 8, 9, 0, 16, 0, 63, 8)]), 0
    context = dump.table("ctxtbl.dev0", "ctx", [
        struct.pack("<4Q2I", CONTEXT, 0x7E0000000000, 0x7D0000000000, 0, 0, 0)], device), 0
    module = dump.table("modtbl.dev0.ctx0", "module", [struct.pack("<Q", MODULE)], context), 0
    dump.memory("relfimg.dev0.ctx0", "image", cubin.image, module)
    dump.table("gridtbl.dev0", "grid", [
        struct.pack("<7Q12I", GRID, CONTEXT, 0x3000, entry, MODULE, 0, 0x210, 2, 0, 2, 32,
                    n_blocks, 1, 1, n_threads, 1, 1, 0, 0)], device)
    has_memory = arguments.scene == "memory"
    if has_memory:
        dump.memory("global.0", "glob", floats(range(1024)), address=GLOBAL_ADDRESS)
        dump.memory("global.1", "glob", cubin.constants[1], address=cubin.constants[0])
    wild_store = cubin.find("put", r"STG?\.E")
    late = struct.pack("<4IQ", 0, 0, ILLEGAL_ADDRESS, 1, wild_store)
    sms = dump.table("smtbl.dev0", "sm", [
        late if arguments.scene == "late" and sm == 0 else struct.pack("<I", sm)
        for sm in range(N_SMS)], device)
    for sm in range(min(N_SMS, len(blocks))):
        own = list(blocks.items())[sm::N_SMS]
        ctas = dump.table(f"ctatbl.dev0.sm{sm}", "cta",
                          [struct.pack("<Q3I", GRID, block, 0, 0) for block, _ in own], (sms, sm))
        for cta, (_, threads) in enumerate(own):
            suffix = f".dev0.sm{sm}.cta{cta}"
            if has_memory:
                dump.memory("shared" + suffix, "shared", floats(range(512, 1024)), (ctas, cta))
            groups = [threads[first:first + 32] for first in range(0, n_threads, 32)]
            warps = dump.table("wptbl" + suffix, "warp", [
                describe_warp(cta * len(groups) + i, group, arguments.scene, wild_store)
                for i, group in enumerate(groups)], (ctas, cta))
            for i, group in enumerate(groups):
                add_warp(dump, f"{suffix}.wp{i}", group, 32 * i, (warps, i), entry, has_memory)
    dump.write(arguments.output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubin")
    parser.add_argument(
        "scene",
        choices=["fault", "warp", "past", "left", "unplaced", "late", "assert", "stuck", "memory"],
        help="past: the warp has run on in its function; left: it has returned from that; "
        "unplaced: the fault has no address")
    parser.add_argument("output")
    parser.add_argument("--driver", type=int, choices=SIZES, default=590)
    parser.add_argument("--abi", type=int, help="the cubin's version of it, in place of nvcc's")
    parser.add_argument("--blocks", type=int, default=1, help="that run beside the faulting one")
    synthesize(parser.parse_args())
