/* task.h: the process's one event loop, and the tasks that run on it.
 *
 * A task is a coroutine: a function with a stack of its own. It runs until it waits, and only then
 * does another task run, on the same thread. So code that asks gdb ten questions in a row reads
 * like a sequence, needs no mutex, and still holds up nobody else.
 *
 * The code that main() calls is the root task. While the root task waits, it runs GLib's default
 * main context, which wakes the other tasks. The loop is therefore never nested.
 *
 * Other tasks may change shared data during any wait. Do not keep a pointer into a growing array
 * across a wait, and use an RkLock for work that must not be interleaved.
 *
 * Deadlines are in g_get_monotonic_time(). Only the main thread may use this. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RK_NO_DEADLINE INT64_MAX

typedef struct RkTask RkTask;
typedef void (*RkTaskFunc)(void *data);

/** Something that tasks can wait for, like a condition variable. All zeros is a valid one. */
typedef struct {
    GQueue waiters;
} RkCondition;

/** What ends a wait. Each part is optional. */
typedef struct {
    GPollFD *fds; /* Their `revents` are set on return. Negative descriptors are ignored. */
    size_t n_fds;
    RkCondition *condition;
    bool is_cancellable; /* The wait ends, or does not begin, once the task is cancelled. */
} RkWakeUp;

/** Lets one task at a time through, in the order of arrival. All zeros is a valid one. */
typedef struct {
    bool is_taken;
    GQueue waiters; /* An RkCondition for each. */
} RkLock;

/** Makes a task, which begins to run when the caller next waits. End it with rk_task_join(). */
RkTask *rk_task_start(RkTaskFunc run, void *data);

/** Waits until @task has returned, and frees it. @task may be NULL. */
void rk_task_join(RkTask *task);

/** Asks @task to return soon, by ending its cancellable waits. @task may be NULL. */
void rk_task_cancel(RkTask *task);

/** Cancels @task, and joins it. */
void rk_task_stop(RkTask *task);

bool rk_task_has_returned(const RkTask *task);

/** Tests whether the calling task has been cancelled. */
bool rk_task_is_cancelled(void);

/** Runs @run on each of @items in a task of its own, and waits for all. Passes a cancellation on.
 */
void rk_task_for_each(const GPtrArray *items, GFunc run, void *data);

/**
 * Lets other tasks run until something in @wake_up happens. They get a turn even if @deadline_us
 * has passed.
 *
 * Returns: false if only the deadline or a cancellation has ended the wait.
 */
bool rk_wait(RkWakeUp wake_up, int64_t deadline_us);

/** Waits until @fd has one of @events, or an error. Returns false at @deadline_us. */
bool rk_wait_for_fd(int fd, GIOCondition events, int64_t deadline_us);

void rk_sleep_until(int64_t deadline_us);

/** Lets all other tasks that are ready run once. A task that seldom waits must call this. */
void rk_task_yield(void);

/** Waits for rk_condition_notify(). Returns false at @deadline_us. */
bool rk_condition_wait(RkCondition *condition, int64_t deadline_us);

/** Wakes all tasks that wait for @condition. They run when the caller next waits. */
void rk_condition_notify(RkCondition *condition);

/** Waits for @lock, and returns it for the sake of g_autoptr(RkLock), which releases it. */
RkLock *rk_lock_take(RkLock *lock);

/** The same, but gives up at @deadline_us or once the task is cancelled. */
bool rk_lock_try(RkLock *lock, int64_t deadline_us);

void rk_lock_release(RkLock *lock);
bool rk_lock_is_taken(const RkLock *lock);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLock, rk_lock_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTask, rk_task_stop)
