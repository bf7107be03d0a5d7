#include "node/reverse/code.h"

#include "node/patcher/plan.h"

#include <string.h>
#include <unistd.h>

enum {
    // Leaves room for the distance from an instruction to the data that it names.
    REACH = 1 << 30,
    SEARCHED_BYTES = 2048,
};

RkDecoded rk_code_decode(const RkCopy *copy, uint64_t address)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ssize_t size = pread(copy->memory, bytes, sizeof bytes, (off_t)address);
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (size <= 0 ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded))) {
        return (RkDecoded){0};
    }
    ZydisInstructionCategory category = decoded.meta.category;
    bool is_repeated = decoded.attributes &
                       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    bool is_relative = decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE;
    return (RkDecoded){
        decoded.length,
        decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL,
        is_repeated,
        !is_repeated && decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
            !decoded.raw.imm[0].is_relative && category != ZYDIS_CATEGORY_SYSCALL &&
            category != ZYDIS_CATEGORY_INTERRUPT && category != ZYDIS_CATEGORY_RET &&
            decoded.mnemonic != ZYDIS_MNEMONIC_UD2,
        is_relative ? decoded.raw.disp.offset : 0,
    };
}

// Looks for any bytes nearby that could be a direct jump to @target. A jump that this misses makes
// a fork go astray, which is then noticed.
static bool may_be_jumped_to(const RkCopy *copy, uint64_t target)
{
    uint8_t code[2 * SEARCHED_BYTES];
    uint64_t start = target - SEARCHED_BYTES;
    ssize_t size = pread(copy->memory, code, sizeof code, (off_t)start);
    if (size <= 0) {
        start = target / RK_PAGE_BYTES * RK_PAGE_BYTES;
        size = pread(copy->memory, code, sizeof code, (off_t)start);
    }
    for (ssize_t at = 0; at + RK_JUMP_BYTES <= size; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 1, sizeof distance);
        uint8_t opcode = code[at];
        bool is_short = (opcode & 0xf0) == 0x70 || (opcode & 0xf0) == 0xe0,
             is_long = (opcode & 0xf0) == 0x80 || opcode == 0xe9 || opcode == 0xe8;
        if ((is_short && start + at + RK_SHORT_JUMP_BYTES + (int8_t)code[at + 1] == target) ||
            (is_long && start + at + RK_JUMP_BYTES + distance == target)) {
            return true;
        }
    }
    return false;
}

static bool is_within_reach(uint64_t from, uint64_t to)
{
    return to - from + REACH < UINT64_C(2) * REACH;
}

RkMovableCode rk_code_find_movable(const RkCopy *copy)
{
    RkMovableCode code = {copy->registers.rip};
    for (size_t i = 0; i < RK_N_AREAS; i++) {
        code.area = is_within_reach(code.address, copy->areas[i]) ? copy->areas[i] : code.area;
    }
    for (size_t n_distances = 0; code.size < RK_JUMP_BYTES;) {
        uint64_t address = code.address + code.size;
        RkDecoded next = rk_code_decode(copy, address);
        int32_t distance = 0;
        if (next.distance_offset) {
            rk_copy_read(copy, address + next.distance_offset, &distance, sizeof distance);
            code.distance_offsets[n_distances++] = code.size + next.distance_offset;
        }
        if (!code.area || !next.is_movable || !is_within_reach(address, address + distance) ||
            (code.size && may_be_jumped_to(copy, address))) {
            return (RkMovableCode){code.address};
        }
        code.size += next.size;
    }
    rk_copy_read(copy, code.address, code.bytes, code.size);
    return code;
}
