/* data_flow.h: follows the faulty lanes of a result through the instructions after it.
 *
 * An optimiser may compute `b != 0 ? a / b : 0` in all lanes, and then select by a mask. What it
 * selects away is no NaN of the program's. Neither are the spare lanes of a pair of floats. It may
 * also compute a guarded scalar before a loop, and then never use it. */
#pragma once

#include "common/rank_interface/float_fault.h"

typedef struct {
    /* These have a bit for each vector register, and then for each mask register. */
    uint64_t registers; /* It holds the result, or something that is made of it. */
    uint64_t singles;   /* Its elements have four bytes. */
    uint64_t shuffled;  /* The faulty lanes may have changed their places. */
    uint64_t disguised; /* They may look like any number, as after a comparison. */

    uint32_t lanes;  /* A bit for each faulty lane that has not been dropped. */
    uint32_t stored; /* Those that have been stored, which nothing can drop any more. */
    unsigned selected_bytes;
    int selected;  /* The register into which the last instruction has selected, or none. */
    bool may_drop; /* Whether a lane is dropped depends on the lane, or on the data. */
    bool is_scalar;
    bool has_branched;  /* It is a scalar, and has been followed past a jump. */
    int written;        /* The register that the last instruction has computed, or none. */
    bool may_be_unused; /* It has gone where it cannot be followed, and was not used until then. */
    bool may_be_pair;   /* It has four floats, and an upper one is faulty. */
} RkDataFlow;

/** Begins with the @fault of the instruction in @code. */
RkDataFlow rk_data_flow_start(const RkFloatFault *fault, const uint8_t code[RK_FLOAT_CODE_BYTES]);

/**
 * Call this before each later instruction runs. Returns false once the lanes are final: none is
 * left, or the instruction stores or uses them, or may leave the function.
 */
bool rk_data_flow_advance(RkDataFlow *flow, const uint8_t code[RK_FLOAT_CODE_BYTES],
                          const RkFloatState *state);
