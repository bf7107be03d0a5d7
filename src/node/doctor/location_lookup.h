/* location_lookup.h: where a breakpoint's location is in one binary, by its line tables and
 * symbols. */
#pragma once

#include "common/model/location.h"
#include "node/doctor/binary.h"

/** Texts are interned. */
typedef struct {
    enum {
        RK_LOOKUP_ABSENT,
        RK_LOOKUP_BARE,  /* It is in the binary, which has no lines for it. */
        RK_LOOKUP_EMPTY, /* The file has lines, but none from this one on in the same function. */
        RK_LOOKUP_MOVED, /* A later line of the same function has code. */
        RK_LOOKUP_EXACT,
    } state;
    const char *file;         /* As the binary knows it. */
    const char *optimisation; /* Of that file. */
    uint32_t line;            /* The first that has code, from the one asked for on; or 0. */
    const char *function;     /* Of that line. */
    const char *alias; /* The only name by which gdb knows a function of Cython's, or NULL. */
    GArray *sites;     /* uint64_t: where that line begins, in each copy of its function. */
    /* The line's lowest address is not its statement's (loop_rows.h), or follows a call that is
     * inlined into it. */
    bool is_misleading;
} RkLocationLookup;

/** @binary owns the result. */
const RkLocationLookup *rk_location_look_up(RkBinary *binary, const RkLocation *location);
