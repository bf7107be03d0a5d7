#include "node/patcher/function_code.h"

#include "common/base/scoped.h"
#include "node/patcher/assembler.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum {
    FUNCTION_ALIGNMENT = 16,
};

typedef struct {
    Elf *elf;
    ZydisDecoder decoder;
    GArray *instructions;
    GArray *addresses; // That operands name. They may be those of labels, or of tables of them.
    bool has_indirect_jump;
} Decoding;

// Returns the file's bytes from @address to the end of their segment.
static const uint8_t *find_bytes(Elf *elf, uint64_t address, size_t *size)
{
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr header;
    for (int i = 0; file && gelf_getphdr(elf, i, &header); i++) {
        uint64_t inside = address - header.p_vaddr;
        if (header.p_type == PT_LOAD && inside < header.p_filesz && header.p_offset < file_size &&
            header.p_filesz <= file_size - header.p_offset) {
            *size = header.p_filesz - inside;
            return (const uint8_t *)file + header.p_offset + inside;
        }
    }
    *size = 0;
    return NULL;
}

static RkMove choose_move(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *first)
{
    ZydisInstructionCategory category = decoded->meta.category;
    bool is_direct = decoded->raw.imm[0].is_relative;
    if (category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT ||
        decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
        return RK_MOVE_NEVER;
    }
    if (category == ZYDIS_CATEGORY_CALL) {
        // The copy pushes the return address before it reads its operand.
        bool uses_stack =
            first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RSP;
        return is_direct ? RK_MOVE_CALL : uses_stack ? RK_MOVE_NEVER : RK_MOVE_INDIRECT_CALL;
    }
    // loop, jrcxz and xbegin are left, which have no form with a long distance or no end.
    bool is_plain_jump = decoded->mnemonic == ZYDIS_MNEMONIC_JMP ||
                         (decoded->opcode & 0xf0) == 0x70 || (decoded->opcode & 0xf0) == 0x80;
    return !is_direct ? RK_MOVE_AS_IT_IS : is_plain_jump ? RK_MOVE_JUMP : RK_MOVE_NEVER;
}

static void read_operands(Decoding *decoding, const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *operands, RkInstruction *instruction)
{
    for (size_t i = 0; i < decoded->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        uint64_t next = instruction->address + instruction->size, named = 0;
        if (is_memory && operand->mem.base == ZYDIS_REGISTER_RIP) {
            named = instruction->target = next + operand->mem.disp.value;
            instruction->distance_offset = decoded->raw.disp.offset;
        } else if (is_memory) {
            named = operand->mem.disp.value;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            named = operand->imm.value.u + (operand->imm.is_relative ? next : 0);
            instruction->target = operand->imm.is_relative ? named : instruction->target;
        }
        g_array_append_vals(decoding->addresses, &named, named != 0);
    }
}

static bool decode(Decoding *decoding, uint64_t address, RkInstruction *instruction)
{
    size_t size;
    const uint8_t *bytes = find_bytes(decoding->elf, address, &size);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!bytes || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoding->decoder, bytes, size, &decoded,
                                                       operands))) {
        return false;
    }
    ZydisMnemonic mnemonic = decoded.mnemonic;
    bool is_jump = mnemonic == ZYDIS_MNEMONIC_JMP;
    *instruction = (RkInstruction){
        address,
        decoded.length,
        .move = choose_move(&decoded, operands),
        .modrm_offset = decoded.raw.modrm.offset,
        .condition = is_jump ? RK_ALWAYS : decoded.opcode & 0x0f,
        .is_call = decoded.meta.category == ZYDIS_CATEGORY_CALL,
        .is_padding = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3,
        .ends_flow = is_jump || mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_UD2 ||
                     mnemonic == ZYDIS_MNEMONIC_HLT,
    };
    memcpy(instruction->bytes, bytes, decoded.length);
    read_operands(decoding, &decoded, operands, instruction);
    decoding->has_indirect_jump |= is_jump && !instruction->target;
    return true;
}

// What follows a jump, or a call that may never return, is reached from elsewhere unless it is
// padding. This finds the landing pads of exceptions too, since no code runs on into those.
static bool decode_range(Decoding *decoding, uint64_t start, uint64_t end)
{
    RkInstruction before = {.is_call = true};
    bool is_cut_off = true;
    for (uint64_t address = start; address < end; address += before.size) {
        RkInstruction instruction;
        if (!decode(decoding, address, &instruction)) {
            return false;
        }
        is_cut_off |= before.ends_flow || before.is_call;
        instruction.is_target = before.is_call || (is_cut_off && !instruction.is_padding);
        is_cut_off &= instruction.is_padding;
        // The kernel restarts a system call by moving the pc back from the next instruction.
        if (before.size == 2 && before.bytes[0] == 0x0f && before.bytes[1] == 0x05) {
            instruction.move = RK_MOVE_NEVER;
        }
        g_array_append_val(decoding->instructions, instruction);
        before = instruction;
    }
    return true;
}

static void decode_padding(Decoding *decoding, uint64_t address)
{
    size_t count = decoding->instructions->len;
    uint64_t end = (address + FUNCTION_ALIGNMENT - 1) / FUNCTION_ALIGNMENT * FUNCTION_ALIGNMENT;
    RkInstruction instruction;
    while (address < end && decode(decoding, address, &instruction) && instruction.is_padding) {
        instruction.move = RK_MOVE_NEVER;
        g_array_append_val(decoding->instructions, instruction);
        address += instruction.size;
    }
    if (address < end) {
        g_array_set_size(decoding->instructions, count);
    }
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = ((const RkInstruction *)a)->address,
             second = ((const RkInstruction *)b)->address;
    return (first > second) - (first < second);
}

RkInstruction *rk_function_code_find(const GArray *instructions, uint64_t address)
{
    return bsearch(&(RkInstruction){address}, instructions->data, instructions->len,
                   sizeof(RkInstruction), compare_addresses);
}

static bool mark(const Decoding *decoding, uint64_t address)
{
    RkInstruction *instruction = rk_function_code_find(decoding->instructions, address);
    if (instruction) {
        instruction->is_target = true;
    }
    return instruction != NULL;
}

// A switch's table has addresses, or distances from its own start. It is taken to go on as long as
// they lead into the function.
static void mark_table(const Decoding *decoding, uint64_t table, size_t entry_bytes)
{
    size_t size;
    const uint8_t *bytes = find_bytes(decoding->elf, table, &size);
    const RkInstruction *first = &g_array_index(decoding->instructions, RkInstruction, 0),
                        *last = first + decoding->instructions->len - 1;
    for (size_t at = 0; at + entry_bytes <= size; at += entry_bytes) {
        uint64_t entry = 0;
        memcpy(&entry, bytes + at, entry_bytes);
        uint64_t target = entry_bytes == sizeof(int32_t) ? table + (int32_t)entry : entry;
        if (target < first->address || target > last->address + last->size) {
            return;
        }
        mark(decoding, target);
    }
}

// The labels of a computed goto may be in a table that only the loader fills in, but each begins a
// line.
static void mark_lines(const Decoding *decoding, Dwarf_Die *function)
{
    Dwarf_Die unit;
    Dwarf_Lines *lines;
    size_t count = 0;
    if (dwarf_diecu(function, &unit, NULL, NULL)) {
        dwarf_getsrclines(&unit, &lines, &count);
    }
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool is_statement;
        if (dwarf_lineaddr(line, &address) == 0 &&
            dwarf_linebeginstatement(line, &is_statement) == 0 && is_statement) {
            mark(decoding, address);
        }
    }
}

// Code that is written by hand may jump from one function into the middle of another.
static bool is_in_assembly(Dwarf_Die *function)
{
    Dwarf_Die unit;
    return dwarf_diecu(function, &unit, NULL, NULL) &&
           dwarf_srclang(&unit) == DW_LANG_Mips_Assembler;
}

static void decoding_clear(Decoding *decoding)
{
    g_clear_pointer(&decoding->instructions, g_array_unref);
    g_array_unref(decoding->addresses);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decoding, decoding_clear)

// Returns false if the binary is for another processor.
static bool decoding_init(Decoding *decoding, const RkBinary *binary)
{
    *decoding = (Decoding){dwfl_module_getelf(binary->module, &(Dwarf_Addr){0}),
                           .instructions = g_array_new(false, false, sizeof(RkInstruction)),
                           .addresses = g_array_new(false, false, sizeof(uint64_t))};
    ZydisDecoderInit(&decoding->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    GElf_Ehdr header;
    return gelf_getehdr(decoding->elf, &header) && header.e_machine == EM_X86_64;
}

static void mark_targets(const Decoding *decoding)
{
    g_array_sort(decoding->instructions, compare_addresses);
    RK_FOREACH_VALUE (const uint64_t, named, decoding->addresses) {
        if (!mark(decoding, *named) && decoding->has_indirect_jump) {
            mark_table(decoding, *named, sizeof(int32_t));
            mark_table(decoding, *named, sizeof(uint64_t));
        }
    }
}

GArray *rk_function_code_decode(RkBinary *binary, uint64_t address)
{
    Dwarf_Addr base, start, end;
    Dwarf_Die function;
    g_auto(Decoding) decoding = {0};
    if (!decoding_init(&decoding, binary) || !binary->debug_info ||
        !rk_debug_info_find_function(binary->debug_info, address, &function) ||
        is_in_assembly(&function)) {
        return NULL;
    }
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, &start, &end)) > 0;) {
        if (!decode_range(&decoding, start, end)) {
            return NULL;
        }
        decode_padding(&decoding, end);
    }
    mark_targets(&decoding);
    if (decoding.has_indirect_jump) {
        mark_lines(&decoding, &function);
    }
    return g_steal_pointer(&decoding.instructions);
}

GArray *rk_function_code_decode_range(RkBinary *binary, uint64_t start, uint64_t end)
{
    g_auto(Decoding) decoding = {0};
    if (!decoding_init(&decoding, binary) || start >= end || !decode_range(&decoding, start, end)) {
        return NULL;
    }
    decode_padding(&decoding, end);
    mark_targets(&decoding);
    return g_steal_pointer(&decoding.instructions);
}
