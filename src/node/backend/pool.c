#include "node/backend/pool.h"

#include "common/base/scoped.h"
#include "common/model/shape.h"

RkPool *rk_pool_new(const char *debugger)
{
    RkPool pool = {
        .debugger = g_strdup(debugger),
        .vendors = g_hash_table_new(NULL, NULL),
        .instances = g_ptr_array_new(),
        .inferiors = g_ptr_array_new_with_free_func((GDestroyNotify)rk_inferior_free),
        .handoff = -1,
        .sources = rk_source_cache_new(),
        .wanted_libraries = g_hash_table_new(NULL, NULL),
        .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .elements = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_shape_free),
        .binary_cache = rk_binary_cache_new(),
        .glue = rk_glue_new(),
        .modules = rk_module_cache_new(NULL),
        .extension_entries =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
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
    g_hash_table_unref(pool->wanted_libraries);
    g_hash_table_unref(pool->types);
    g_hash_table_unref(pool->elements);
    rk_binary_cache_free(pool->binary_cache);
    rk_glue_free(pool->glue);
    rk_python_finder_free(pool->pythons);
    rk_module_cache_free(pool->modules);
    g_hash_table_unref(pool->extension_entries);
    rk_answers_free(pool->log);
    g_hash_table_unref(pool->vendors);
    g_free(pool->debugger);
    g_free(pool);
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
