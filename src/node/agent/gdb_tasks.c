#include "node/agent/gdb_tasks.h"

#include "common/base/scoped.h"
#include "node/control/called_functions.h"
#include "node/control/slow_breakpoints.h"
#include "node/control/state_changes.h"
#include "node/control/stops.h"
#include "node/control/workers.h"
#include "node/gdb/gdb_instance.h"
#include "node/gdb/orphans.h"

// How often /proc is searched for what gdb does not report: new children, and some exits.
#define CHECK_US (500 * G_TIME_SPAN_MILLISECOND)

struct RkGdbTasks {
    RkPool *pool;
    RkPublishFunc publish;
    void *data;
    GHashTable *followers; // From an RkInstance to its Follower.
};

typedef struct {
    RkTaskFunc run;
    void *data;
} Posted;

typedef struct {
    RkGdbTasks *tasks;
    RkInstance *instance;
    RkTask *task;
    GQueue posted;
    int64_t check_at_us;
} Follower;

static void publish(RkGdbTasks *tasks, const GPtrArray *inferiors)
{
    g_autoptr(RkAnswers) changes = rk_answers_new(), log = rk_answers_new();
    rk_state_changes_take(inferiors, changes);
    rk_answers_add_all(log, tasks->pool->log);
    rk_answers_clear(tasks->pool->log);
    if (changes->items->len > 0 || log->items->len > 0) {
        tasks->publish(changes, log, tasks->data);
    }
}

static void run_posted(Follower *follower)
{
    while (!g_queue_is_empty(&follower->posted)) {
        g_autofree Posted *posted = g_queue_pop_head(&follower->posted);
        posted->run(posted->data);
    }
}

static void catch_up(Follower *follower)
{
    RkInstance *instance = follower->instance;
    if (!rk_gdb_is_connected(rk_gdb_state(instance)->gdb)) {
        rk_orphans_take(instance, false);
    }
    if (g_get_monotonic_time() >= follower->check_at_us) {
        rk_orphans_retry(instance);
        rk_gdb_instance_find_ended(instance);
        RK_FOREACH (RkInferior, inferior, instance->inferiors) {
            rk_workers_find_new(inferior);
        }
        rk_slow_breakpoints_check(instance);
        follower->check_at_us = g_get_monotonic_time() + CHECK_US;
    }
    rk_gdb_instance_attach_new(instance);
    rk_called_functions_settle(instance->inferiors);
    rk_stops_settle(instance->inferiors);
    publish(follower->tasks, instance->inferiors);
}

// What gdb prints while the task is busy wakes nobody, so this looks for its effects.
static int64_t find_due_us(const Follower *follower, bool was_connected)
{
    const RkInstance *instance = follower->instance;
    bool has_work = follower->posted.length > 0 || rk_gdb_instance_has_new(instance) ||
                    was_connected != rk_gdb_is_connected(rk_gdb_state(instance)->gdb) ||
                    follower->tasks->pool->log->items->len > 0;
    return has_work ? 0 : MIN(rk_stops_due_us(instance->inferiors), follower->check_at_us);
}

static void follow(void *data)
{
    Follower *follower = data;
    RkInstance *instance = follower->instance;
    while (rk_lock_try(&instance->lock, RK_NO_DEADLINE)) {
        bool was_connected = rk_gdb_is_connected(rk_gdb_state(instance)->gdb);
        run_posted(follower);
        catch_up(follower);
        rk_lock_release(&instance->lock);
        rk_wait((RkWakeUp){.condition = rk_gdb_activity(rk_gdb_state(instance)->gdb),
                           .is_cancellable = true},
                find_due_us(follower, was_connected));
    }
}

static void follower_free(gpointer data)
{
    Follower *follower = data;
    rk_task_join(follower->task);
    run_posted(follower);
    g_free(follower);
}

RkGdbTasks *rk_gdb_tasks_new(RkPool *pool, RkPublishFunc publish_func, void *data)
{
    RkGdbTasks tasks = {pool, publish_func, data,
                        g_hash_table_new_full(NULL, NULL, NULL, follower_free)};
    return g_memdup2(&tasks, sizeof tasks);
}

void rk_gdb_tasks_free(RkGdbTasks *tasks)
{
    g_autoptr(GList) followers = g_hash_table_get_values(tasks->followers);
    for (const GList *link = followers; link; link = link->next) {
        rk_task_cancel(((Follower *)link->data)->task);
    }
    g_hash_table_unref(tasks->followers);
    g_free(tasks);
}

// Returns the follower of @instance, which will look at its ranks once the caller waits.
static Follower *wake_follower(RkGdbTasks *tasks, RkInstance *instance)
{
    Follower *follower = g_hash_table_lookup(tasks->followers, instance);
    if (!follower) {
        follower = g_memdup2(&(Follower){tasks, instance}, sizeof *follower);
        follower->task = rk_task_start(follow, follower);
        g_hash_table_insert(tasks->followers, instance, follower);
    }
    rk_condition_notify(rk_gdb_activity(rk_gdb_state(instance)->gdb));
    return follower;
}

void rk_gdb_tasks_add(RkGdbTasks *tasks, RkInferior *inferior)
{
    if (inferior->instance) {
        wake_follower(tasks, inferior->instance);
    } else {
        g_autoptr(GPtrArray) lost = RK_LIST(inferior);
        publish(tasks, lost);
    }
}

void rk_gdb_tasks_catch_up(RkGdbTasks *tasks, RkInstance *instance)
{
    catch_up(wake_follower(tasks, instance));
}

void rk_gdb_tasks_post(RkGdbTasks *tasks, RkInstance *instance, RkTaskFunc run, void *data)
{
    g_queue_push_tail(&wake_follower(tasks, instance)->posted,
                      g_memdup2(&(Posted){run, data}, sizeof(Posted)));
}
