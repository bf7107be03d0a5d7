/* inferior_commands.h: commands that are sent to one inferior's gdb, and gdb's state for it. */
#pragma once

#include "node/backend/pool.h"
#include "node/gdb/gdb_state.h"

typedef struct {
    RkMiBatch *attach;   /* That command; NULL for a core file, and until it has been sent. */
    bool has_handler;    /* It would survive its gdb; see orphans.h. */
    bool has_old_frames; /* Its events may be older than gdb's list of its libraries. */
    bool needs_repair;   /* Its gdb has died, and has left something in it. */
    int stepping_thread; /* The thread of the last order, if that was a step; else 0. */
    /* The instruction of a kernel's fault, as cuda-gdb has announced it with the last stop; or 0.
     */
    uint64_t fault_address;
    bool has_exited;
    int exit_code, exit_signal; /* For $_exitcode if it has exited; for $_exitsignal unless 0. */
} RkGdbInferior;

RkGdbInferior *rk_gdb_inferior(const RkInferior *inferior);

static inline RkGdb *rk_gdb_of(const RkInferior *inferior)
{
    return rk_gdb_state(inferior->instance)->gdb;
}

/** Sends the MI command @verb with @arguments, in the selected thread and frame if it is stopped.
 */
RkMiCall *rk_inferior_send(RkInferior *inferior, RkMiBatch *batch, const char *verb,
                           const char *arguments);

/** The same for a command as a user would type it. */
RkMiCall *rk_inferior_console(RkInferior *inferior, RkMiBatch *batch, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/** Sends an MI command as it is, and waits. Returns its result, which the caller frees; or NULL. */
json_t *rk_inferior_ask(const RkInferior *inferior, const char *format, ...) G_GNUC_PRINTF(2, 3);
