/* stub.h: the process that traces a replay for gdb, and lets it run backwards.
 *
 * It speaks gdb's remote protocol, in which `bs` and `bc` go back. It only needs to be there on
 * x86-64 with Zydis; absent/ stands in elsewhere. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/**
 * Before each stop, the stub prints this to gdb's console, then four numbers: the id of the process
 * that gdb sees, an RkHistoryLimit, whether the stop is for that, and whether the user's changes
 * have been undone.
 */
#define RK_STUB_STATUS "rankle-stub "

/* What `monitor` can tell the stub. */
#define RK_STUB_START "start" /* The program starts here, so earlier history is of no use. */
#define RK_STUB_READY "ready" /* An interruption that is still pending has been dealt with. */
#define RK_STUB_READY_TO_CONTINUE                                                                  \
    "continue" /* The same, and gdb is to make no steps of the user's. */

bool rk_stub_is_built(void);

/** Serves gdb on standard input and output, until that goes or the process @pid ends. */
bool rk_stub_serve(pid_t pid, GError **error);
