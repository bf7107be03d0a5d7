/* code_place.h: the function and the source text at an address of a binary. */
#pragma once

#include "node/doctor/binary.h"

typedef struct {
    Dwarf_Die function;
    const RkUnit *unit;
    const char *file; /* As the line table has it. */
    int line;
    char *source; /* The whole file. */
} RkCodePlace;

/** Fails if the source is missing, or is newer than @binary. */
bool rk_code_place_find(RkBinary *binary, uint64_t pc, RkCodePlace *place);

void rk_code_place_clear(RkCodePlace *place);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkCodePlace, rk_code_place_clear)
