#include "node/gdb/gdb_pool.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/backends.h"
#include "node/gdb/container_root.h"
#include "node/gdb/gdb_choice.h"
#include "node/gdb/gdb_instance.h"
#include "node/gdb/hung_inputs.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/orphans.h"
#include "node/gdb/vendor.h"
#include "node/reverse/stub.h"
#include "node/runtimes/cuda_dump.h"
#include "node/runtimes/replayed.h"
#include "node/target/obstacle.h"

#include <signal.h>

#define EXIT_PATIENCE_US (20 * G_TIME_SPAN_SECOND)

void rk_gdb_pool_kill(RkPool *pool)
{
    RK_FOREACH (RkInferior, inferior, pool->inferiors) {
        rk_inferior_kill(inferior, SIGKILL);
        rk_inferior_set_state_unreported(inferior, RK_ENDED);
        rk_gdb_inferior(inferior)->needs_repair = false;
    }
    // gdb 13 may spin for ever if it is told to quit while its processes die.
    RK_FOREACH (RkInstance, instance, pool->instances) {
        rk_gdb_kill(rk_gdb_state(instance)->gdb);
    }
}

void rk_gdb_pool_free(RkPool *pool)
{
    RK_FOREACH (RkInstance, instance, pool->instances) {
        rk_gdb_hang_up(rk_gdb_state(instance)->gdb);
    }
    int64_t deadline_us = g_get_monotonic_time() + EXIT_PATIENCE_US;
    RK_FOREACH (RkInstance, instance, pool->instances) {
        RkGdbEnd end = rk_gdb_await_end(rk_gdb_state(instance)->gdb, deadline_us);
        if (end != RK_GDB_ALIVE) {
            rk_orphans_take(instance, end == RK_GDB_QUIT);
        }
    }
    RK_FOREACH (RkInstance, instance, pool->instances) {
        rk_orphans_retry(instance);
        rk_gdb_free(rk_gdb_state(instance)->gdb);
        rk_gdb_instance_free(instance);
    }
    rk_pool_free(pool);
}

static const char *choose_debugger(const RkInferior *inferior, const char *core)
{
    RkPool *pool = inferior->pool;
    if (*pool->debugger || core) {
        return *pool->debugger              ? pool->debugger
               : rk_cuda_dump_is_dump(core) ? rk_vendor_cuda.program
                                            : rk_gdb_default_program();
    }
    const RkVendor *vendor = rk_vendor_of_process(pool, inferior->pid);
    g_autofree char *path = vendor ? g_find_program_in_path(vendor->program) : NULL;
    if (vendor && !path) {
        rk_inferior_notify(inferior, RK_RUN_NOTICE_NO_GPU_DEBUGGER, vendor->program);
    }
    return path ? vendor->program : rk_gdb_default_program();
}

static RkInstance *find_instance(const RkInferior *inferior, const char *program, const char *core,
                                 GError **error)
{
    RkPool *pool = inferior->pool;
    const char *debugger = choose_debugger(inferior, core);
    const RkBackend *backend = !core && rk_stub_is_built() && rk_process_is_replay(inferior->pid)
                                   ? &rk_backend_replay
                                   : rk_backend_of_debugger(debugger);
    RK_FOREACH (RkInstance, instance, pool->instances) {
        if (instance->has_cores == (core != NULL) &&
            rk_container_root_fits(instance, program, core ? 0 : inferior->pid) &&
            instance->backend == backend &&
            instance->inferiors->len < instance->backend->traits.max_inferiors &&
            rk_gdb_is_connected(rk_gdb_state(instance)->gdb)) {
            return instance;
        }
    }
    const char *hung_source = NULL;
    if (!core && !rk_gdb_inputs_check(pool->binary_cache, inferior->pid, &hung_source, error)) {
        return NULL;
    }
    RkInstance *instance =
        rk_gdb_instance_start(backend, debugger, program, core != NULL, pool->handoff, error);
    if (instance) {
        rk_container_root_adopt(instance, core ? 0 : inferior->pid);
        g_ptr_array_add(pool->instances, instance);
    }
    if (instance && hung_source) {
        rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set source open off");
        rk_inferior_notify(inferior, RK_RUN_NOTICE_HUNG_SOURCE, hung_source);
    }
    return instance;
}

RkInferior *rk_gdb_pool_add(RkPool *pool, uint32_t rank, pid_t pid, const char *program,
                            const char *core)
{
    g_autoptr(GError) error = NULL;
    RkInferior *inferior = rk_inferior_new(pool, rank, pid);
    inferior->core = rk_text_intern(core);
    RkObstacle obstacle = core ? (RkObstacle){0} : rk_obstacle_from_tracer(pid, pid);
    RkInstance *instance =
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
