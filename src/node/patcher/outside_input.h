/* outside_input.h: finds the instructions by which code takes input without calling a library. */
#pragma once

#include "node/doctor/binary.h"

typedef enum {
    RK_INPUT_CYCLE_COUNTER, /* rdtsc and rdtscp. */
    RK_INPUT_RANDOM_NUMBER, /* rdrand and rdseed. */
    RK_INPUT_SYSTEM_CALL,
    RK_N_INPUT_KINDS,
} RkInputKind;

/**
 * Sets the entry of @addresses for each kind to the first such instruction in @binary, or to 0. It
 * sees the code that has unwind tables, and nothing in a build without Zydis.
 */
void rk_outside_input_find(const RkBinary *binary, uint64_t addresses[RK_N_INPUT_KINDS]);
