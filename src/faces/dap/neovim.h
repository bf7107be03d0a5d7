/* neovim.h: tells nvim-dap of stops in the way that it needs.
 *
 * It follows one stopped thread, which is the one that it shows and steps. If another thread stops
 * meanwhile, by default it sends `continue` at once, and that would resume all ranks. It does
 * neither for a stop whose reason is "pause". So one group of ranks gets its true reason, or "halt"
 * for a pause, and all other groups get "pause". */
#pragma once

#include "faces/dap/adapter.h"

/** Emits a `stopped` event for each of the @stops, which are their bodies. */
void rk_neovim_emit_stops(RkAdapter *adapter, const json_t *stops);

/** Has it stop following the thread @id, which it would not do when that thread ends. */
void rk_neovim_leave_thread(RkAdapter *adapter, int id);

/** Notes that it has resumed the thread @id, or with 0 all threads. */
void rk_neovim_note_resume(RkAdapter *adapter, int id);

/**
 * Returns the names to show for @parts, which are RkVariables. nvim-dap sorts them as texts, unless
 * they are C's subscripts. So Fortran's elements are numbered if they would lose their order.
 */
char **rk_neovim_name_parts(const RkAdapter *adapter, const GPtrArray *parts);
