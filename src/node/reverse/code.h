/* code.h: what the stub needs to know about a process's instructions. */
#pragma once

#include "node/reverse/copy.h"

enum {
    RK_MAX_MOVABLE_BYTES = 24,
    RK_MAX_MOVABLE = 5,
};

typedef struct {
    uint8_t size; /* 0 if it cannot be decoded. */
    bool is_system_call;
    bool is_repeated;        /* A string instruction with a rep prefix. */
    bool is_movable;         /* It neither jumps nor traps. */
    uint8_t distance_offset; /* Where its operand that counts from rip is, or 0. */
} RkDecoded;

RkDecoded rk_code_decode(const RkCopy *copy, uint64_t address);

/** Instructions in a row that can make way for a jump to a trampoline in an area. */
typedef struct {
    uint64_t address, area;
    uint8_t size; /* 0 if there are none. */
    uint8_t bytes[RK_MAX_MOVABLE_BYTES];
    uint8_t distance_offsets[RK_MAX_MOVABLE]; /* In the bytes. They end with 0. */
} RkMovableCode;

/** Returns those that begin with @copy's next instruction. */
RkMovableCode rk_code_find_movable(const RkCopy *copy);
