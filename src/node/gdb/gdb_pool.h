/* gdb_pool.h: the gdbs of one host, and the ranks that they hold as inferiors.
 *
 * gdb runs in non-stop mode, so that one rank can stop while the others of its group run. Within a
 * rank all threads stop and go together, as in a plain gdb. Events only update these structures;
 * control/stops.h acts on them. */
#pragma once

#include "node/doctor/binary.h"
#include "node/gdb/inferior.h"
#include "node/runtimes/glue.h"
#include "node/runtimes/python_finder.h"
#include "node/symbols/source_text.h"

typedef struct RkGdbPool {
    char *debugger;      /* "" to choose one for each rank. */
    GHashTable *vendors; /* See vendor.h. From an interned path to whose kernels it has. */
    GPtrArray *instances, *inferiors;
    /* The connection by which a run has lent the ranks, or -1; not ours to close. Each gdb keeps it
     * open too, so that the run waits until that has left the ranks, even if we are killed. */
    int handoff;
    RkSourceCache *sources;
    GHashTable *wanted_libraries; /* See libraries.h. */
    GHashTable *types,
        *elements; /* See value_layout.h: what is known of the types that it has met. */
    RkBinaryCache *binary_cache;
    RkGlue *glue;
    RkModuleCache *modules;
    RkPythonFinder *pythons;
    GHashTable
        *extension_entries; /* See extension_entries.h. From an RkBinary to the names of its own. */
    RkAnswers *log;         /* What tracepoints have seen, and advice, until that has been told. */
} RkGdbPool;

RkGdbPool *rk_gdb_pool_new(const char *debugger);

/** Kills all ranks, and the gdbs. */
void rk_gdb_pool_kill(RkGdbPool *pool);

/** Ends the gdbs, which let their ranks go on with no breakpoints in them. */
void rk_gdb_pool_free(RkGdbPool *pool);

/**
 * Begins to attach to @pid, or with a @core to open that. @program is the executable's path. The
 * inferior becomes stopped, or lost with the reason.
 */
RkInferior *rk_gdb_pool_add(RkGdbPool *pool, uint32_t rank, pid_t pid, const char *program,
                            const char *core);

/** Begins to attach to @pid, as a worker of @head. */
RkInferior *rk_gdb_pool_add_worker(RkInferior *head, pid_t pid);

/** Returns the latest inferior that was @pid, or NULL. */
RkInferior *rk_gdb_pool_find(const RkGdbPool *pool, pid_t pid);
bool rk_gdb_pool_has_rank(const RkGdbPool *pool, uint32_t rank);

/* Old form of rk_gdb_await_events(). */
#define rk_gdb_pool_pump(pool, deadline_us)                                                        \
    rk_sleep_until(MIN(deadline_us, g_get_monotonic_time() + 1000))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGdbPool, rk_gdb_pool_free)
