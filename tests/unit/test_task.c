/* Tasks on the event loop: their order, their waits, cancellation and locks. */
#include "common/base/scoped.h"
#include "common/base/task.h"

#include <glib-unix.h>
#include <signal.h>

typedef struct {
    GString *log;
    RkCondition condition;
    RkLock lock;
    int pipe[2];
} Shared;

static void read_pipe(void *data)
{
    Shared *shared = data;
    g_string_append(shared->log, "wait ");
    g_assert_true(rk_wait_for_fd(shared->pipe[0], G_IO_IN, RK_NO_DEADLINE));
    g_string_append(shared->log, "read ");
}

static void test_a_waiting_task_holds_up_nobody(void)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Shared shared = {log};
    g_assert_true(g_unix_open_pipe(shared.pipe, FD_CLOEXEC, NULL));
    RkTask *reader = rk_task_start(read_pipe, &shared);
    g_assert_cmpstr(log->str, ==, "");
    rk_task_yield();
    g_assert_false(rk_wait_for_fd(shared.pipe[0], G_IO_IN, g_get_monotonic_time() + 1000));
    g_string_append(log, "write ");
    g_assert_false(rk_task_has_returned(reader));
    rk_close(&shared.pipe[1]);
    rk_task_join(reader);
    g_assert_cmpstr(log->str, ==, "wait write read ");
    g_assert_true(rk_wait_for_fd(shared.pipe[0], G_IO_IN, 0));
    rk_close(&shared.pipe[0]);
}

static void wait_twice(void *data)
{
    Shared *shared = data;
    for (int i = 0; i < 2; i++) {
        bool is_notified = rk_wait(
            (RkWakeUp){.condition = &shared->condition, .is_cancellable = true}, RK_NO_DEADLINE);
        g_string_append(shared->log, is_notified ? "notified " : "cancelled ");
    }
}

static void test_notify_and_cancel(void)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Shared shared = {log};
    RkTask *task = rk_task_start(wait_twice, &shared);
    rk_task_yield();
    rk_condition_notify(&shared.condition);
    rk_task_yield();
    rk_task_stop(task);
    rk_task_stop(rk_task_start(wait_twice, &shared));
    g_assert_cmpstr(log->str, ==, "notified cancelled cancelled cancelled ");
    g_assert_true(g_queue_is_empty(&shared.condition.waiters));
}

static void log_under_lock(void *name, void *data)
{
    Shared *shared = data;
    g_autoptr(RkLock) held = rk_lock_take(&shared->lock);
    g_assert_true(rk_lock_is_taken(held));
    g_string_append(shared->log, name);
    rk_task_yield();
    g_string_append(shared->log, name);
}

static void test_lock_keeps_the_order_of_arrival(void)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Shared shared = {log};
    g_autoptr(GPtrArray) names = RK_LIST("a", "b", "c");
    rk_task_for_each(names, log_under_lock, &shared);
    g_assert_cmpstr(log->str, ==, "aabbcc");
    g_assert_false(rk_lock_is_taken(&shared.lock));
}

static void try_lock(void *data)
{
    Shared *shared = data;
    g_string_append(shared->log, rk_lock_try(&shared->lock, RK_NO_DEADLINE) ? "taken" : "gave up");
}

static void test_giving_up_on_a_lock(void)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Shared shared = {log};
    rk_lock_take(&shared.lock);
    g_assert_false(rk_lock_try(&shared.lock, 0));
    RkTask *task = rk_task_start(try_lock, &shared);
    rk_task_yield();
    rk_task_stop(task);
    g_assert_cmpstr(log->str, ==, "gave up");
    rk_lock_release(&shared.lock);
    g_assert_false(rk_lock_is_taken(&shared.lock));
}

static void wait_in_branch(void *item G_GNUC_UNUSED, void *shared)
{
    wait_twice(shared);
}

static void start_branches(void *shared)
{
    g_autoptr(GPtrArray) items = RK_LIST("only");
    rk_task_for_each(items, wait_in_branch, shared);
}

static void test_cancellation_reaches_branches(void)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Shared shared = {log};
    RkTask *task = rk_task_start(start_branches, &shared);
    while (g_queue_is_empty(&shared.condition.waiters)) {
        rk_task_yield();
    }
    rk_task_stop(task);
    g_assert_cmpstr(log->str, ==, "cancelled cancelled ");
}

static void block_signal(void *signals)
{
    sigprocmask(SIG_BLOCK, signals, NULL);
}

static void test_tasks_share_the_signal_mask(void)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR2);
    rk_task_join(rk_task_start(block_signal, &signals));
    sigprocmask(SIG_UNBLOCK, &signals, &before);
    g_assert_true(sigismember(&before, SIGUSR2));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/task/wait", test_a_waiting_task_holds_up_nobody);
    g_test_add_func("/task/notify-and-cancel", test_notify_and_cancel);
    g_test_add_func("/task/lock", test_lock_keeps_the_order_of_arrival);
    g_test_add_func("/task/lock-given-up", test_giving_up_on_a_lock);
    g_test_add_func("/task/cancel-branches", test_cancellation_reaches_branches);
    g_test_add_func("/task/signal-mask", test_tasks_share_the_signal_mask);
    return g_test_run();
}
