/* extension_entries.h: the ways from Python into the user's extensions, which are watched during a
 * step.
 *
 * The hook itself sees calls of plain C functions, in the ranges that it is given. For the
 * callables that bindings define there are breakpoints, which the ranks of one gdb share. */
#pragma once

#include "node/gdb/gdb_pool.h"

/** Tests whether @address is in a library of the user's that has line tables. */
bool rk_extension_entries_lead_to(RkInferior *inferior, uint64_t address);

/** Watches all entries that @inferior has loaded. */
void rk_extension_entries_open(RkInferior *inferior);

/** Watches the function of the interned @name too. */
void rk_extension_entries_add(RkInferior *inferior, const char *name);

/** Tests whether @event is the hit of an entry. */
bool rk_extension_entries_are_hit(const RkInferior *inferior, const RkStopEvent *event);

/** Takes the breakpoints out, unless another of the gdb's inferiors still needs them. */
void rk_extension_entries_close(RkInferior *inferior);
