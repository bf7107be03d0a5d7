/* data_flow.h: follows the faulty lanes of a result through the instructions after it.
 *
 * An optimiser may compute `b != 0 ? a / b : 0` in all lanes, and then select by a mask. What it
 * selects away is no NaN of the program's. Neither are the spare lanes of a pair of floats. */
#pragma once

#include "common/rank_interface/float_fault.h"

typedef struct {
    uint32_t
        registers;  /* A bit for each vector register that holds the result, or one made of it. */
    uint32_t lanes; /* A bit for each faulty lane that has not been dropped. */
    unsigned element_bytes;
    int selected;  /* The register into which the last instruction has selected, or none. */
    bool may_drop; /* Whether a lane is dropped depends on the lane, or on the data. */
} RkDataFlow;

/** Begins with the @fault of the instruction in @code. */
RkDataFlow rk_data_flow_start(const RkFloatFault *fault, const uint8_t code[RK_FLOAT_CODE_BYTES]);

/**
 * Call this before each later instruction runs. Returns false once the lanes are final: none is
 * left, or the instruction stores or uses them, or is no part of straight-line arithmetic.
 */
bool rk_data_flow_advance(RkDataFlow *flow, const uint8_t code[RK_FLOAT_CODE_BYTES],
                          const RkFloatState *state);
