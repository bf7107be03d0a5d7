/* extension_entries.h: the functions through which Python enters the user's extensions. A step from
 * Python stops at them, and searches on from there for the user's native code.
 *
 * The hook itself sees calls of plain C functions, in the address ranges that it is given. The
 * callables that bindings such as pybind11 define get breakpoints, which one gdb's ranks share. */
#pragma once

#include "node/backend/pool.h"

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
