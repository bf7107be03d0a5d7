/* signal_handling.h: `handle`, for each rank.
 *
 * gdb has one table of signals for all of its inferiors. Where its ranks differ about a signal, gdb
 * is told to stop at it, and each rank's own entry then decides what becomes of that stop. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/** Serves `handle` with its @arguments, for a list of RkOutcome. */
void rk_signal_handling_change(const GPtrArray *outcomes, const char *arguments);

/** Returns gdb's @listing from `info signals`, with @inferior's own entries. */
char *rk_signal_handling_amend_listing(const RkInferior *inferior, const char *listing);

/**
 * Takes the stop of @thread at @signal, which may be NULL, and discards the signal if the rank is
 * not to get it. Returns whether the rank is to go on without stopping.
 */
bool rk_signal_handling_passes_over(const RkInferior *inferior, int thread, const char *signal);
