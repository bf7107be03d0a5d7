/* call_site.h: the arguments of a call in progress, from what the caller's DWARF says it passed.
 *
 * GCC and Clang describe call sites in optimised code only, and there only the arguments that
 * travel in registers and that can still be computed after the call has overwritten them. */
#pragma once

#include "node/symbols/unwind.h"

typedef struct {
    const char *callee; /* The symbol that was called. The module owns it. */

    RkMemory *memory;
    const RkMachineFrame *frames;
    size_t n_frames;
    Dwarf_Die function, die;
    uint64_t bias; /* From the DWARF's addresses to the process's. */
} RkCallSite;

/**
 * Finds the direct call that @frames[0] is making. The rest of @frames are its callers; they and
 * @memory must outlive @site.
 */
bool rk_call_site_find(RkCallSite *site, RkMemory *memory, const RkMachineFrame *frames,
                       size_t n_frames);

/**
 * Computes the integer or pointer argument number @index, counted from 0. Of a narrow one, the
 * upper bits are arbitrary.
 */
bool rk_call_site_argument(const RkCallSite *site, unsigned index, uint64_t *value);

/** Computes what the register @number held when the function of @frames[0] was entered. */
bool rk_call_site_entry_value(RkMemory *memory, const RkMachineFrame *frames, size_t n_frames,
                              unsigned number, uint64_t *value);
