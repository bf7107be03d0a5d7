#include "node/patcher/outside_input.h"

#include <Zydis/Zydis.h>
#include <gelf.h>
#include <string.h>

enum {
    ESCAPE = 0x0f, // Begins the opcode of all these instructions.
    OPCODE_BYTES = 3,
};

typedef struct {
    const uint8_t *bytes;
    uint64_t start, size;
    Dwarf_CFI *unwind_table;
    ZydisDecoder decoder;
} Segment;

// Returns RK_N_INPUT_KINDS if the bytes at @escape are the opcode of no such instruction.
static RkInputKind guess_kind(const uint8_t *escape)
{
    return escape[1] == 0x31 || (escape[1] == 0x01 && escape[2] == 0xf9) ? RK_INPUT_CYCLE_COUNTER
           : escape[1] == 0xc7 && escape[2] >= 0xf0                      ? RK_INPUT_RANDOM_NUMBER
           : escape[1] == 0x05                                           ? RK_INPUT_SYSTEM_CALL
                                                                         : RK_N_INPUT_KINDS;
}

// Such bytes are mostly a part of some operand. A row of the unwind table begins with an
// instruction, so decoding from there tells.
static bool is_instruction(Segment *segment, uint64_t offset)
{
    Dwarf_Frame *frame;
    Dwarf_Addr row;
    if (dwarf_cfi_addrframe(segment->unwind_table, segment->start + offset, &frame) != 0) {
        return false;
    }
    bool has_row = dwarf_frame_info(frame, &row, NULL, NULL) >= 0;
    free(frame);
    ZydisDecodedInstruction decoded = {0};
    for (uint64_t at = row - segment->start; has_row && at <= offset; at += decoded.length) {
        has_row = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
            &segment->decoder, NULL, segment->bytes + at, segment->size - at, &decoded));
    }
    ZydisMnemonic name = has_row ? decoded.mnemonic : ZYDIS_MNEMONIC_INVALID;
    return name == ZYDIS_MNEMONIC_RDTSC || name == ZYDIS_MNEMONIC_RDTSCP ||
           name == ZYDIS_MNEMONIC_RDRAND || name == ZYDIS_MNEMONIC_RDSEED ||
           name == ZYDIS_MNEMONIC_SYSCALL;
}

static void search_segment(Segment *segment, uint64_t addresses[RK_N_INPUT_KINDS])
{
    const uint8_t *end = segment->bytes + segment->size - (OPCODE_BYTES - 1);
    for (const uint8_t *at = segment->bytes; (at = memchr(at, ESCAPE, end - at)); at++) {
        RkInputKind kind = guess_kind(at);
        uint64_t offset = at - segment->bytes;
        if (kind < RK_N_INPUT_KINDS && !addresses[kind] && is_instruction(segment, offset)) {
            addresses[kind] = segment->start + offset;
        }
    }
}

void rk_outside_input_find(const RkBinary *binary, uint64_t addresses[RK_N_INPUT_KINDS])
{
    memset(addresses, 0, RK_N_INPUT_KINDS * sizeof *addresses);
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(binary->module, &bias);
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &file_size);
    Segment segment = {.unwind_table = dwfl_module_eh_cfi(binary->module, &bias)};
    ZydisDecoderInit(&segment.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    GElf_Phdr header;
    for (int i = 0; file && segment.unwind_table && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_flags & PF_X && header.p_filesz >= OPCODE_BYTES &&
            header.p_offset < file_size && header.p_filesz <= file_size - header.p_offset) {
            segment.bytes = file + header.p_offset;
            segment.start = header.p_vaddr;
            segment.size = header.p_filesz;
            search_segment(&segment, addresses);
        }
    }
}
