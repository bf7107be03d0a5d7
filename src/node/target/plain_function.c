#include "node/target/plain_function.h"

#include <glib.h>
#include <string.h>

#ifdef __x86_64__

enum {
    MAX_INSTRUCTIONS = 256,
    FETCHED_BYTES = 24, // The longest instruction has 15.
    MAX_PREFIXES = 4,
    ESCAPE = 0x0f00, // Added to an opcode that follows the byte 0x0f.
};

typedef enum {
    GOES_ON,
    RETURNS,
    JUMPS,    // To its operand.
    BRANCHES, // To its operand, or on. So does a call, in the end.
} Flow;

typedef enum {
    NO_OPERAND,
    BYTE,
    DWORD,
    BY_SIZE,      // 4 bytes, or 2 with the prefix 0x66.
    BY_FULL_SIZE, // The same, or 8 with REX.W.
} Operand;

// The opcodes that compilers use for flags and counters. @groups has a bit for each value of the
// ModRM byte's middle field that is accepted, and is 0 if there is no such byte.
static const struct {
    uint16_t first, last;
    uint8_t groups;
    Operand operand;
    Flow flow;
} opcodes[] = {
    // add, or, and, sub, xor, cmp
    {0x00, 0x03, 0xff},
    {0x08, 0x0b, 0xff},
    {0x20, 0x23, 0xff},
    {0x28, 0x2b, 0xff},
    {0x30, 0x33, 0xff},
    {0x38, 0x3b, 0xff},
    {0x80, 0x80, 0xff, BYTE},
    {0x81, 0x81, 0xff, BY_SIZE},
    {0x83, 0x83, 0xff, BYTE},
    {0x50, 0x5f},       // push, pop
    {0x63, 0x63, 0xff}, // movsxd
    {0x84, 0x8b, 0xff}, // test, xchg, mov
    {0x8d, 0x8d, 0xff}, // lea
    {0x90, 0x90},       // nop
    {0x98, 0x99},       // cdqe, cdq
    {0xb0, 0xb7, 0, BYTE},
    {0xb8, 0xbf, 0, BY_FULL_SIZE}, // mov
    {0xc6, 0xc6, 0x01, BYTE},
    {0xc7, 0xc7, 0x01, BY_SIZE},          // mov
    {0xc9, 0xc9},                         // leave
    {0xfe, 0xff, 0x03},                   // inc, dec
    {ESCAPE + 0x1e, ESCAPE + 0x1f, 0xff}, // endbr64, nop
    {ESCAPE + 0x40, ESCAPE + 0x4f, 0xff}, // cmov
    {ESCAPE + 0x90, ESCAPE + 0x9f, 0xff}, // set
    {ESCAPE + 0xb6, ESCAPE + 0xb7, 0xff}, // movzx
    {ESCAPE + 0xbe, ESCAPE + 0xbf, 0xff}, // movsx
    {ESCAPE + 0xc0, ESCAPE + 0xc1, 0xff}, // xadd
    {0xc3, 0xc3, 0, NO_OPERAND, RETURNS},
    {0xeb, 0xeb, 0, BYTE, JUMPS},
    {0xe9, 0xe9, 0, DWORD, JUMPS},
    {0x70, 0x7f, 0, BYTE, BRANCHES},
    {ESCAPE + 0x80, ESCAPE + 0x8f, 0, DWORD, BRANCHES},
    {0xe8, 0xe8, 0, DWORD, BRANCHES},
};

typedef struct {
    Flow flow;
    size_t length;
    int32_t displacement; // Of a jump, from the next instruction.
} Instruction;

// Counts the ModRM byte at @code, and the SIB byte and displacement that it announces.
static size_t count_address_bytes(const uint8_t *code)
{
    unsigned mode = code[0] >> 6, base = code[0] & 7;
    bool has_sib = mode != 3 && base == 4;
    base = has_sib ? code[1] & 7 : base;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static size_t count_operand_bytes(Operand operand, bool is_narrow, bool is_wide)
{
    return operand == NO_OPERAND                       ? 0
           : operand == BYTE                           ? 1
           : operand == BY_FULL_SIZE && is_wide        ? 8
           : operand != DWORD && is_narrow && !is_wide ? 2
                                                       : 4;
}

static bool decode(const uint8_t code[FETCHED_BYTES], Instruction *instruction)
{
    static const uint8_t prefixes[] = {0x2e, 0x64, 0x66, 0xf0, 0xf3}; // cs, fs, size, lock, rep
    const uint8_t *at = code;
    bool is_narrow = false;
    for (; at < code + MAX_PREFIXES && memchr(prefixes, *at, sizeof prefixes); at++) {
        is_narrow |= *at == 0x66;
    }
    bool has_rex = *at >> 4 == 4, is_wide = has_rex && *at & 8;
    at += has_rex;
    unsigned opcode = *at == ESCAPE >> 8 ? ESCAPE + *++at : *at;
    at++;
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++) {
        if (opcode < opcodes[i].first || opcode > opcodes[i].last) {
            continue;
        }
        if (opcodes[i].groups && !(opcodes[i].groups >> (*at >> 3 & 7) & 1)) {
            return false;
        }
        at += opcodes[i].groups ? count_address_bytes(at) : 0;
        size_t operand_bytes = count_operand_bytes(opcodes[i].operand, is_narrow, is_wide);
        int32_t dword;
        memcpy(&dword, at, sizeof dword);
        *instruction = (Instruction){opcodes[i].flow, at + operand_bytes - code,
                                     operand_bytes == 1 ? (int8_t)*at : dword};
        return true;
    }
    return false;
}

// A call into another library goes through the PLT's indirect jump, which is not accepted.
bool rk_function_is_plain(uint64_t address, RkCodeReader read, void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof address);
    g_array_append_val(pending, address);
    for (size_t i = 0; i < pending->len; i++) {
        uint64_t pc = g_array_index(pending, uint64_t, i);
        uint8_t code[FETCHED_BYTES];
        Instruction instruction;
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(pc))) {
            continue;
        }
        if (i > MAX_INSTRUCTIONS || !read(pc, code, sizeof code, data) ||
            !decode(code, &instruction)) {
            return false;
        }
        uint64_t next = pc + instruction.length, target = next + instruction.displacement;
        Flow flow = instruction.flow;
        g_array_append_vals(pending, &next, flow == GOES_ON || flow == BRANCHES);
        g_array_append_vals(pending, &target, flow == JUMPS || flow == BRANCHES);
    }
    return true;
}

#else

bool rk_function_is_plain(uint64_t address G_GNUC_UNUSED, RkCodeReader read G_GNUC_UNUSED,
                          void *data G_GNUC_UNUSED)
{
    return false;
}

#endif
