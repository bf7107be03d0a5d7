#include "node/gdb/gdb_pool.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/shape.h"
#include "node/gdb/backends.h"
#include "node/gdb/orphans.h"
#include "node/gdb/vendor.h"
#include "node/runtimes/cuda_dump.h"
#include "node/target/obstacle.h"

#include <signal.h>

#define EXIT_PATIENCE_US (20 * G_TIME_SPAN_SECOND)

RkGdbPool *rk_gdb_pool_new(const char *debugger)
{
    RkGdbPool pool = {
        .debugger = g_strdup(debugger),
        .vendors = g_hash_table_new(NULL, NULL),
        .instances = g_ptr_array_new_with_free_func((GDestroyNotify)rk_gdb_instance_free),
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

void rk_gdb_pool_kill(RkGdbPool *pool)
{
    RK_FOREACH (RkInferior, inferior, pool->inferiors) {
        rk_inferior_kill(inferior, SIGKILL);
        inferior->state = MAX(inferior->state, RK_ENDED);
        inferior->needs_repair = false;
    }
    // gdb 13 may spin for ever if it is told to quit while its processes die.
    RK_FOREACH (RkGdbInstance, instance, pool->instances) {
        rk_gdb_kill(instance->gdb);
    }
}

void rk_gdb_pool_free(RkGdbPool *pool)
{
    RK_FOREACH (RkGdbInstance, instance, pool->instances) {
        rk_gdb_hang_up(instance->gdb);
    }
    int64_t deadline_us = g_get_monotonic_time() + EXIT_PATIENCE_US;
    RK_FOREACH (RkGdbInstance, instance, pool->instances) {
        RkGdbEnd end = rk_gdb_await_end(instance->gdb, deadline_us);
        if (end != RK_GDB_ALIVE) {
            rk_orphans_take(instance, end == RK_GDB_QUIT);
        }
    }
    RK_FOREACH (RkGdbInstance, instance, pool->instances) {
        rk_orphans_retry(instance);
        rk_gdb_free(instance->gdb);
    }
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

static const char *choose_debugger(const RkInferior *inferior, const char *core)
{
    RkGdbPool *pool = inferior->pool;
    if (*pool->debugger || core) {
        return *pool->debugger ? pool->debugger : rk_cuda_dump_is_dump(core) ? "cuda-gdb" : "gdb";
    }
    const RkVendor *vendor = rk_vendor_of_process(pool, inferior->pid);
    g_autofree char *path = vendor ? g_find_program_in_path(vendor->program) : NULL;
    if (vendor && !path) {
        rk_inferior_notify(inferior, RK_RUN_NOTICE_NO_GPU_DEBUGGER, vendor->program);
    }
    return path ? vendor->program : "gdb";
}

static RkGdbInstance *find_instance(const RkInferior *inferior, const char *program,
                                    const char *core, GError **error)
{
    RkGdbPool *pool = inferior->pool;
    const char *debugger = choose_debugger(inferior, core);
    RK_FOREACH (RkGdbInstance, instance, pool->instances) {
        if (instance->program == program && instance->has_cores == (core != NULL) &&
            instance->backend == rk_backend_of_debugger(debugger) &&
            instance->inferiors->len < instance->backend->traits.max_inferiors &&
            rk_gdb_is_connected(instance->gdb)) {
            return instance;
        }
    }
    RkGdbInstance *instance =
        rk_gdb_instance_start(debugger, program, core != NULL, pool->handoff, error);
    if (instance) {
        g_ptr_array_add(pool->instances, instance);
    }
    return instance;
}

RkInferior *rk_gdb_pool_add(RkGdbPool *pool, uint32_t rank, pid_t pid, const char *program,
                            const char *core)
{
    g_autoptr(GError) error = NULL;
    RkInferior *inferior = rk_inferior_new(pool, rank, pid);
    RkObstacle obstacle = core ? (RkObstacle){0} : rk_obstacle_from_tracer(pid, pid);
    RkGdbInstance *instance =
        obstacle.cause ? NULL : find_instance(inferior, rk_text_intern(program), core, &error);
    if (instance) {
        rk_gdb_instance_add(instance, inferior, core);
    } else {
        rk_inferior_set_ended(
            inferior,
            &(RkEnd){RK_END_OBSTACLE, .detail = error ? error->message : (char *)obstacle.reason});
    }
    return inferior;
}

RkInferior *rk_gdb_pool_add_worker(RkInferior *head, pid_t pid)
{
    RkInferior *worker = rk_inferior_new(head->pool, head->rank, pid);
    worker->rank_process = head;
    rk_gdb_instance_add(head->instance, worker, NULL);
    return worker;
}

RkInferior *rk_gdb_pool_find(const RkGdbPool *pool, pid_t pid)
{
    for (size_t i = pool->inferiors->len; i-- > 0;) {
        if (((RkInferior *)pool->inferiors->pdata[i])->pid == pid) {
            return pool->inferiors->pdata[i];
        }
    }
    return NULL;
}

bool rk_gdb_pool_has_rank(const RkGdbPool *pool, uint32_t rank)
{
    RK_FOREACH (const RkInferior, inferior, pool->inferiors) {
        if (inferior->rank == rank) {
            return true;
        }
    }
    return false;
}
