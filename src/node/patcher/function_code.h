/* function_code.h: a function's instructions, and which of them can be reached by other means than
 * from the one before. */
#pragma once

#include "node/doctor/binary.h"

#include <Zydis/Zydis.h>

typedef enum {
    RK_MOVE_NEVER,
    RK_MOVE_AS_IT_IS,
    RK_MOVE_JUMP, /* A direct one, perhaps with a condition. */
    RK_MOVE_CALL,
    RK_MOVE_INDIRECT_CALL,
} RkMove;

typedef struct {
    uint64_t address;
    uint8_t size, bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    RkMove move;
    uint64_t target;         /* Of a direct jump or call, or of an operand that counts from rip. */
    uint8_t distance_offset; /* Where that operand is in the bytes, or 0. */
    uint8_t modrm_offset;
    uint8_t condition; /* An RkJumpCondition. */
    bool is_call, is_padding;
    bool ends_flow; /* The next instruction does not run after it. */
    bool is_target;
} RkInstruction;

/**
 * Returns the RkInstructions of the function that holds @address in rising order, with the padding
 * after it. Returns NULL if it cannot be decoded. Addresses are the binary's own.
 */
GArray *rk_function_code_decode(RkBinary *binary, uint64_t address);

/** The same for a function of which only the range of its symbol is known. */
GArray *rk_function_code_decode_range(RkBinary *binary, uint64_t start, uint64_t end);

/** Returns the instruction that begins at @address, or NULL. */
RkInstruction *rk_function_code_find(const GArray *instructions, uint64_t address);
