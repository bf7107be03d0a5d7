/* local_variables.h: which local variable a copy began in. The rank knows only the stack frame. */
#pragma once

#include "node/doctor/binary.h"

typedef struct {
    const char *name; /* The binary owns it. */
    uint64_t size;
    uint64_t offset; /* Of the byte that was asked for. */
    Dwarf_Die type;
    bool is_shared; /* Other variables lie over some of it, so the type says little. */
} RkLocalVariable;

/**
 * Finds the variable that holds the byte @below_cfa under the CFA of a frame at @pc. Returns false
 * if that is not certain, as in optimised code, where variables and temporaries share their places.
 */
bool rk_local_variable_find(RkBinary *binary, uint64_t pc, uint64_t below_cfa,
                            RkLocalVariable *variable);

/** The same, but also in optimised code if the statement at @pc names the variable. */
bool rk_local_variable_find_passed(RkBinary *binary, uint64_t pc, uint64_t below_cfa,
                                   RkLocalVariable *variable);
