#include "common/base/task.h"

#include "common/base/coroutine.h"
#include "common/base/scoped.h"

// One wait of one task. It is a source of the main context for as long as it lasts.
typedef struct {
    GSource source;
    RkTask *task; // NULL for the root task.
    bool is_cancellable, is_notified, is_over;
    GPollFD *fds;
    size_t n_fds;
} Wait;

struct RkTask {
    RkCoroutine *coroutine; // NULL once it has returned.
    Wait *wait;             // NULL while it runs.
    bool is_cancelled;
    RkCondition returned;
};

// The task that runs, or NULL for the root task. Like the default main context, there is one.
static RkTask *current;

static bool has_ready_fd(const Wait *wait)
{
    for (size_t i = 0; i < wait->n_fds; i++) {
        if (wait->fds[i].revents) {
            return true;
        }
    }
    return false;
}

static gboolean check_wait(GSource *source)
{
    return has_ready_fd((Wait *)source);
}

static gboolean end_wait(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    Wait *wait = (Wait *)source;
    RkTask *task = wait->task;
    wait->is_over = true;
    if (task) {
        task->wait = NULL;
        current = task;
        bool has_returned = rk_coroutine_resume(task->coroutine);
        current = NULL;
        if (has_returned) {
            g_clear_pointer(&task->coroutine, rk_coroutine_free);
            rk_condition_notify(&task->returned);
        }
    }
    return G_SOURCE_REMOVE;
}

static Wait *begin_wait(RkTask *task, RkWakeUp wake_up, int64_t deadline_us)
{
    static GSourceFuncs functions = {.check = check_wait, .dispatch = end_wait};
    Wait *wait = (Wait *)g_source_new(&functions, sizeof *wait);
    wait->task = task;
    wait->is_cancellable = wake_up.is_cancellable;
    wait->fds = wake_up.fds;
    wait->n_fds = wake_up.n_fds;
    // Otherwise GLib unregisters the descriptors during the dispatch, and so wakes itself up.
    g_source_set_can_recurse(&wait->source, true);
    for (size_t i = 0; i < wait->n_fds; i++) {
        wait->fds[i].revents = 0;
        if (wait->fds[i].fd >= 0) {
            g_source_add_poll(&wait->source, &wait->fds[i]);
        }
    }
    if (deadline_us != RK_NO_DEADLINE) {
        g_source_set_ready_time(&wait->source, MAX(deadline_us, 0));
    }
    g_source_attach(&wait->source, NULL);
    if (task) {
        task->wait = wait;
    }
    return wait;
}

bool rk_wait(RkWakeUp wake_up, int64_t deadline_us)
{
    bool is_cancelled = wake_up.is_cancellable && rk_task_is_cancelled();
    Wait *wait = begin_wait(current, wake_up, is_cancelled ? 0 : deadline_us);
    if (wake_up.condition) {
        g_queue_push_tail(&wake_up.condition->waiters, wait);
    }
    if (current) {
        rk_coroutine_suspend(current->coroutine);
    }
    while (!wait->is_over) {
        g_main_context_iteration(NULL, true);
    }
    if (wake_up.condition && !wait->is_notified) {
        g_queue_remove(&wake_up.condition->waiters, wait);
    }
    bool has_happened = wait->is_notified || has_ready_fd(wait);
    // Now, and not after the dispatch, since the descriptors' array is the caller's.
    g_source_destroy(&wait->source);
    g_source_unref(&wait->source);
    return has_happened;
}

bool rk_wait_for_fd(int fd, GIOCondition events, int64_t deadline_us)
{
    return rk_wait((RkWakeUp){&(GPollFD){fd, events | G_IO_HUP | G_IO_ERR}, 1}, deadline_us);
}

void rk_sleep_until(int64_t deadline_us)
{
    rk_wait((RkWakeUp){0}, deadline_us);
}

void rk_task_yield(void)
{
    rk_sleep_until(0);
}

bool rk_condition_wait(RkCondition *condition, int64_t deadline_us)
{
    return rk_wait((RkWakeUp){.condition = condition}, deadline_us);
}

static void wake(Wait *wait)
{
    if (!wait->is_over) {
        g_source_set_ready_time(&wait->source, 0);
    }
}

void rk_condition_notify(RkCondition *condition)
{
    for (Wait *wait; (wait = g_queue_pop_head(&condition->waiters));) {
        wait->is_notified = true;
        wake(wait);
    }
}

RkTask *rk_task_start(RkTaskFunc run, void *data)
{
    RkTask *task = g_new0(RkTask, 1);
    task->coroutine = rk_coroutine_new(run, data);
    g_source_unref(&begin_wait(task, (RkWakeUp){0}, 0)->source);
    return task;
}

bool rk_task_has_returned(const RkTask *task)
{
    return !task->coroutine;
}

void rk_task_join(RkTask *task)
{
    while (task && !rk_task_has_returned(task)) {
        rk_condition_wait(&task->returned, RK_NO_DEADLINE);
    }
    g_free(task);
}

void rk_task_cancel(RkTask *task)
{
    if (task) {
        task->is_cancelled = true;
    }
    if (task && task->wait && task->wait->is_cancellable) {
        wake(task->wait);
    }
}

void rk_task_stop(RkTask *task)
{
    rk_task_cancel(task);
    rk_task_join(task);
}

bool rk_task_is_cancelled(void)
{
    return current && current->is_cancelled;
}

typedef struct {
    GFunc run;
    void *item, *data;
    RkTask *task;
} Branch;

static void run_branch(void *data)
{
    const Branch *branch = data;
    branch->run(branch->item, branch->data);
}

void rk_task_for_each(const GPtrArray *items, GFunc run, void *data)
{
    g_autoptr(GArray) branches = g_array_sized_new(false, false, sizeof(Branch), items->len);
    RK_FOREACH (void, item, items) {
        g_array_append_vals(branches, &(Branch){run, item, data}, 1);
    }
    RK_FOREACH_VALUE (Branch, branch, branches) {
        branch->task = rk_task_start(run_branch, branch);
    }
    RK_FOREACH_VALUE (Branch, branch, branches) {
        while (!rk_task_has_returned(branch->task) && !rk_task_is_cancelled()) {
            rk_wait((RkWakeUp){.condition = &branch->task->returned, .is_cancellable = true},
                    RK_NO_DEADLINE);
        }
    }
    // Only if the caller was cancelled does any still run.
    RK_FOREACH_VALUE (Branch, branch, branches) {
        rk_task_cancel(branch->task);
    }
    RK_FOREACH_VALUE (Branch, branch, branches) {
        rk_task_join(branch->task);
    }
}

static bool acquire(RkLock *lock, bool is_cancellable, int64_t deadline_us)
{
    if (!lock->is_taken) {
        return lock->is_taken = true;
    }
    RkCondition turn = {0};
    g_queue_push_tail(&lock->waiters, &turn);
    rk_wait((RkWakeUp){.condition = &turn, .is_cancellable = is_cancellable}, deadline_us);
    return !g_queue_remove(&lock->waiters, &turn);
}

RkLock *rk_lock_take(RkLock *lock)
{
    acquire(lock, false, RK_NO_DEADLINE);
    return lock;
}

bool rk_lock_try(RkLock *lock, int64_t deadline_us)
{
    return !rk_task_is_cancelled() && acquire(lock, true, deadline_us);
}

// The lock passes straight to the first waiter, so that no later task can overtake that one.
void rk_lock_release(RkLock *lock)
{
    RkCondition *turn = g_queue_pop_head(&lock->waiters);
    lock->is_taken = turn != NULL;
    if (turn) {
        rk_condition_notify(turn);
    }
}

bool rk_lock_is_taken(const RkLock *lock)
{
    return lock->is_taken;
}
