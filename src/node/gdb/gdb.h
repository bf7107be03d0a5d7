/* gdb.h: one gdb process, and the GDB/MI commands that are in progress in it.
 *
 * A task of its own reads gdb's output, completes the calls, and passes events to a listener.
 *
 * If the agent ends in any way, gdb reads the end of its input, takes its breakpoints out and
 * detaches. For gdb's own death, see orphans.h. */
#pragma once

#include "common/base/task.h"
#include "node/gdb/mi.h"
#include "node/recovery/loader_link.h"

/** Comes before a command that must neither call a function nor write to memory. */
#define RK_GDB_WITHOUT_EFFECTS "with may-call-functions off -- with may-write-memory off -- "

#define RK_GDB_WOULD_ASSIGN                                                                        \
    "Looking must not change the program, and this would assign. Use print to evaluate it once."
#define RK_GDB_WOULD_CALL                                                                          \
    "Looking must not change the program, and this would call one of its functions or "            \
    "operators. Use print to evaluate it once."

typedef struct RkGdb RkGdb;

/** Notes an event. It must not wait. */
typedef void (*RkGdbListener)(RkGdb *gdb, const RkMiRecord *event, void *data);

/** A command, and once it is done, its outcome. */
typedef struct {
    RkGdb *gdb;
    void *owner;
    json_t *result;        /* NULL if it failed. */
    char *error;           /* NULL unless it failed. */
    GString *console;      /* What it printed. */
    bool needs_calls;      /* It failed because it would have called a function of the program. */
    bool needs_write;      /* It failed because it would have written to the program's memory. */
    bool is_interruptible; /* If the task that awaits it is cancelled, gdb gets SIGINT. */
    bool is_cut;           /* It printed more than @console keeps. */
} RkMiCall;

typedef enum {
    RK_GDB_ALIVE,
    RK_GDB_QUIT, /* So it has detached. */
    RK_GDB_DIED,
} RkGdbEnd;

/** A list of RkMiCall. It may be freed before they are done. */
typedef GPtrArray RkMiBatch;

typedef struct {
    const char *program;
    bool preloads; /* It gets the library of node/recovery/library.h, if it can load that. */
    int kept_fd;   /* It keeps a copy of this open until it ends. -1 for none. */
    bool is_own;   /* It came with Rankle, so the user's settings for Python are not for it. */
} RkGdbOptions;

/** Starts a gdb. Fails if that is missing, no gdb, or too old. @listener gets the events. */
RkGdb *rk_gdb_start(RkGdbOptions options, RkGdbListener listener, void *data, GError **error);

/** Returns the number before the first dot of its version. */
uint64_t rk_gdb_version(const RkGdb *gdb);

/** Returns the memory that is shared with the library in @gdb, or NULL if it has none. */
RkLoaderLink *rk_gdb_loader_link(const RkGdb *gdb);

/** Returns how long it has run so far, or has waited for a processor. */
int64_t rk_gdb_read_busy_us(const RkGdb *gdb);

/** Keeps @gdb from calling the program's functions. Who asks for it is told @refusal, a literal. */
void rk_gdb_forbid_calls(RkGdb *gdb, const char *refusal);

/** Turns such calls off for the commands that follow, or back to what they were. */
void rk_gdb_suspend_calls(RkGdb *gdb, bool is_suspended);

/** Suspends calls too, and makes the errors of calls and writes say why; see read_only.h. */
void rk_gdb_set_read_only(RkGdb *gdb, bool is_read_only);
bool rk_gdb_is_read_only(const RkGdb *gdb);

/** Asks @gdb to end, without waiting for that. Calls in progress fail, and events are ignored. */
void rk_gdb_hang_up(RkGdb *gdb);

/** Ends gdb at once. Its breakpoints stay in whatever it still traces. */
void rk_gdb_kill(RkGdb *gdb);

/**
 * Gives a gdb that was hung up on until @deadline_us to end. Does not kill it, since it may hold
 * breakpoints.
 */
RkGdbEnd rk_gdb_await_end(RkGdb *gdb, int64_t deadline_us);

void rk_gdb_free(RkGdb *gdb);

/** Returns false once gdb has closed its output, as it does when it ends. */
bool rk_gdb_is_connected(const RkGdb *gdb);

/** Returns what is notified after gdb has printed something, or has ended. */
RkCondition *rk_gdb_activity(RkGdb *gdb);

RkMiBatch *rk_mi_batch_new(void);

/** Sends a command. Its call is added to @batch and returned; with no batch, nobody sees its end.
 */
RkMiCall *rk_gdb_send(RkGdb *gdb, RkMiBatch *batch, void *owner, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/** Adds a call that was never sent, and has failed with a copy of @error. */
RkMiCall *rk_mi_batch_add_failure(RkMiBatch *batch, RkGdb *gdb, void *owner, const char *error);

/** Waits for all of @batch. A gdb that has gone, or neither answers nor works, fails its calls. */
void rk_mi_batch_await(const RkMiBatch *batch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMiBatch, g_ptr_array_unref)

/** For a gdb that has died, returns words such as "ran out of memory, ..."; or NULL. It may wait.
 */
const char *rk_gdb_explain_end(const RkGdb *gdb);
