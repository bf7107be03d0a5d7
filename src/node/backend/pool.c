#include "node/backend/pool.h"

#include "common/base/scoped.h"

RkPool *rk_pool_new(const char *debugger)
{
    RkPool pool = {
        .debugger = g_strdup(debugger),
        .instances = g_ptr_array_new(),
        .inferiors = g_ptr_array_new_with_free_func((GDestroyNotify)rk_inferior_free),
        .handoff = -1,
        .sources = rk_source_cache_new(),
        .binary_cache = rk_binary_cache_new(),
        .glue = rk_glue_new(),
        .modules = rk_module_cache_new(NULL),
        .caches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .log = rk_answers_new(),
    };
    pool.pythons = rk_python_finder_new(pool.modules);
    return g_memdup2(&pool, sizeof pool);
}

void rk_pool_free(RkPool *pool)
{
    g_ptr_array_unref(pool->instances);
    g_ptr_array_unref(pool->inferiors);
    rk_source_cache_free(pool->sources);
    g_hash_table_unref(pool->caches);
    rk_binary_cache_free(pool->binary_cache);
    rk_glue_free(pool->glue);
    rk_python_finder_free(pool->pythons);
    rk_module_cache_free(pool->modules);
    rk_answers_free(pool->log);
    g_free(pool->debugger);
    g_free(pool);
}

GHashTable *rk_pool_cache(const RkPool *pool, const RkPoolCache *cache)
{
    GHashTable *table = g_hash_table_lookup(pool->caches, cache);
    if (!table) {
        table =
            g_hash_table_new_full(cache->hash, cache->equal, cache->free_key, cache->free_value);
        g_hash_table_insert(pool->caches, (gpointer)cache, table);
    }
    return table;
}

RkInferior *rk_pool_find(const RkPool *pool, pid_t pid)
{
    for (size_t i = pool->inferiors->len; i-- > 0;) {
        if (((RkInferior *)pool->inferiors->pdata[i])->pid == pid) {
            return pool->inferiors->pdata[i];
        }
    }
    return NULL;
}

bool rk_pool_has_rank(const RkPool *pool, uint32_t rank)
{
    RK_FOREACH (const RkInferior, inferior, pool->inferiors) {
        if (inferior->rank == rank) {
            return true;
        }
    }
    return false;
}
