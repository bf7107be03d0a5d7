/* pool.h: the debuggers of one host, the processes that they hold as inferiors, and the caches that
 * they share. A back end's events only update these structures; control/stops.h acts on them. */
#pragma once

#include "node/backend/inferior.h"
#include "node/doctor/binary.h"
#include "node/runtimes/glue.h"
#include "node/runtimes/python_finder.h"
#include "node/symbols/source_text.h"

typedef struct RkPool {
    char *debugger; /* The program; "" to choose one for each rank. */
    /* The connection by which a run has handed the ranks over, or -1; not ours to close. Each
     * debugger keeps it open too, so that the run waits until that has detached, even if we are
     * killed. */
    int handoff;
    GPtrArray *instances; /* RkInstance. The back end frees them. */
    GPtrArray *inferiors;
    RkAnswers *log; /* Tracepoints' values and notices, until they are reported. */

    RkSourceCache *sources;
    RkBinaryCache *binary_cache;
    RkGlue *glue;
    RkModuleCache *modules;
    RkPythonFinder *pythons;
    GHashTable *caches; /* From an RkPoolCache to its table. */
} RkPool;

/** Describes a hash table that one file keeps for each pool. The fields are GHashTable's. */
typedef struct {
    GHashFunc hash;
    GEqualFunc equal;
    GDestroyNotify free_key, free_value;
} RkPoolCache;

/** Returns @pool's table for the static @cache. That is empty at first. */
GHashTable *rk_pool_cache(const RkPool *pool, const RkPoolCache *cache);

RkPool *rk_pool_new(const char *debugger);

/** Frees its inferiors too. Its debuggers must have ended. */
void rk_pool_free(RkPool *pool);

/** Returns the latest inferior that was @pid, or NULL. */
RkInferior *rk_pool_find(const RkPool *pool, pid_t pid);
bool rk_pool_has_rank(const RkPool *pool, uint32_t rank);
