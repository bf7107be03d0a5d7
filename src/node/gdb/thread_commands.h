/* thread_commands.h: gdb's commands on several threads, kept within each rank. Lists are of
 * RkOutcome, and threads have the numbers of `info threads`. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/** The words of `thread apply` before its command. */
typedef struct {
    GArray *numbers; /* uint32_t; empty for all threads. */
    bool is_ascending, is_quiet, goes_on_after_error, is_silent_on_error;
} RkThreadApply;

/** Parses @arguments into @apply, which is to be cleared in any case. Returns the command, or NULL
 * if @arguments are malformed. */
const char *rk_thread_apply_parse(const char *arguments, RkThreadApply *apply);
void rk_thread_apply_clear(RkThreadApply *apply);

/** Calls @run for the first thread of each rank, then for the second, and so on. During a call
 * that thread is the selected one. */
void rk_thread_apply_run(const RkThreadApply *apply, const GPtrArray *outcomes,
                         const RkCommandContext *context,
                         void (*run)(const GPtrArray *outcomes, void *data), void *data);

/** Serves `thread find`. */
void rk_thread_find(const GPtrArray *outcomes, const char *pattern);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkThreadApply, rk_thread_apply_clear)
