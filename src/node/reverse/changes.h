/* changes.h: what gdb writes into the present, and the functions that it calls there.
 *
 * A replay that has been changed cannot be repeated. So a called function runs in a fork that is
 * then thrown away, and writes are kept undoable until the present is resumed. */
#pragma once

#include "node/reverse/history.h"

typedef struct RkChanges RkChanges;

RkChanges *rk_changes_new(RkHistory *history);
void rk_changes_free(RkChanges *changes);

/** Returns the process that gdb sees: the present, or the fork for calls. */
RkCopy *rk_changes_shown(const RkChanges *changes);

bool rk_changes_write(RkChanges *changes, uint64_t address, const void *bytes, size_t size);

/** Must be called before a register of the shown process is set. */
void rk_changes_save_registers(RkChanges *changes);

/** Tests whether gdb has set up a call, which has not returned. */
bool rk_changes_has_call(const RkChanges *changes);

/** Runs that call, with the @signal or 0. */
RkHalt rk_changes_run_call(RkChanges *changes, const RkTraps *traps, bool is_step, int signal);

/**
 * Ends all calls, and either @keeps or undoes what was written. Returns whether that has made a
 * difference to the present.
 */
bool rk_changes_end(RkChanges *changes, bool keeps);
