#include "node/target/call_restart.h"

#include "common/base/scoped.h"
#include "node/target/interrupted_call.h"
#include "node/target/sleeping_thread.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

// A thread that was seen asleep in a call.
typedef struct {
    RkSleepingThread place;
    int64_t n_sleeps;
    char *io; // How many bytes it has read and written.
    int64_t since_us;
} Sleep;

// A restarted call that has a timeout.
typedef struct {
    long number;
    uint64_t sp;
    int64_t since_us, deadline_us, expired_result;
    bool is_interrupted; // For its deadline.
} Wait;

struct RkCallDeadlines {
    GHashTable *sleeps, *waits; // By thread.
};

typedef struct {
    pid_t tid;
    struct user_regs_struct kernel;
    RkSystemCall call;
} Stopped;

static bool read_stopped(pid_t tid, Stopped *thread)
{
    thread->tid = tid;
    return rk_thread_read_registers(tid, &thread->kernel) &&
           rk_system_call_from_kernel(&thread->kernel, &thread->call);
}

static void set_result(Stopped *thread, int64_t result)
{
    thread->call.result = result;
    rk_system_call_to_kernel(&thread->call, &thread->kernel);
    rk_thread_write_registers(thread->tid, &thread->kernel);
}

// After SIGSTOP and SIGCONT the program gets EINTR without a tracer too. Taking the thread out of
// its call keeps the stops that SIGCONT brings from restarting it.
static void keep_interrupted(Stopped *thread)
{
    if (thread->call.number != SYS_io_pgetevents) { // The kernel restarts this one by itself.
        thread->call.number = -1;
        set_result(thread, -EINTR);
    }
}

// Only on the way through its handling of signals does the kernel act on RK_RESULT_RESTART.
static bool can_restart_at(int stop)
{
    return rk_stop_signal(stop) || stop == RK_STOP_INTERRUPT;
}

void rk_call_restart(pid_t tid, int stop)
{
    Stopped thread;
    if (!read_stopped(tid, &thread) || !rk_call_was_interrupted(&thread.call)) {
        return;
    }
    if (rk_stop_is_group_stop(stop)) {
        keep_interrupted(&thread);
    } else if (can_restart_at(stop)) {
        set_result(&thread, RK_RESULT_RESTART);
    }
}

static void sleep_free(Sleep *sleep)
{
    g_free(sleep->io);
    g_free(sleep);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sleep, sleep_free)

static GHashTable *sleeps_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sleep_free);
}

RkCallDeadlines *rk_call_deadlines_new(void)
{
    RkCallDeadlines deadlines = {sleeps_new(), g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&deadlines, sizeof deadlines);
}

void rk_call_deadlines_free(RkCallDeadlines *deadlines)
{
    g_hash_table_unref(deadlines->sleeps);
    g_hash_table_unref(deadlines->waits);
    g_free(deadlines);
}

static Sleep *read_sleep(pid_t tid)
{
    Sleep sleep = {0};
    if (!rk_sleeping_thread_read(tid, &sleep.place) ||
        !rk_call_fails_after_stop(sleep.place.call.number)) {
        return NULL;
    }
    g_autofree char *io = g_strdup_printf("task/%d/io", tid);
    sleep.io = rk_proc_read(tid, io, NULL);
    // The counts of calls come after those of bytes, and rise when a read is interrupted too.
    char *calls = sleep.io ? strstr(sleep.io, "syscr") : NULL;
    if (calls) {
        *calls = '\0';
    }
    sleep.n_sleeps = rk_proc_status_number(tid, "voluntary_ctxt_switches");
    sleep.since_us = g_get_monotonic_time();
    return g_memdup2(&sleep, sizeof sleep);
}

// Returns when the thread's call was first seen. A stop counts as a sleep of its own.
static int64_t find_start_us(const RkCallDeadlines *deadlines, pid_t tid, const Sleep *now,
                             int n_stops)
{
    const Sleep *before = g_hash_table_lookup(deadlines->sleeps, GINT_TO_POINTER(tid));
    bool is_same_call = before && now && before->n_sleeps + n_stops == now->n_sleeps &&
                        memcmp(&before->place, &now->place, sizeof now->place) == 0 &&
                        g_strcmp0(before->io, now->io) == 0;
    return is_same_call ? before->since_us : g_get_monotonic_time();
}

void rk_call_deadlines_sample(RkCallDeadlines *deadlines, const GArray *tids)
{
    GHashTable *sleeps = sleeps_new();
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        Sleep *sleep = read_sleep(*tid);
        if (sleep) {
            sleep->since_us = find_start_us(deadlines, *tid, sleep, 0);
            g_hash_table_insert(sleeps, GINT_TO_POINTER(*tid), sleep);
        }
    }
    g_hash_table_unref(deadlines->sleeps);
    deadlines->sleeps = sleeps;
}

static uint64_t stack_pointer(const Stopped *thread)
{
    RkRegisters registers = rk_registers_from_kernel(&thread->kernel);
    return rk_registers_sp(&registers);
}

static Wait *add_wait(RkCallDeadlines *deadlines, const Stopped *thread, RkCallTimeout timeout)
{
    gpointer key = GINT_TO_POINTER(thread->tid);
    g_autoptr(Sleep) now =
        g_hash_table_contains(deadlines->sleeps, key) ? read_sleep(thread->tid) : NULL;
    int64_t since_us = find_start_us(deadlines, thread->tid, now, 1);
    Wait *wait = g_new(Wait, 1);
    *wait = (Wait){thread->call.number, stack_pointer(thread), since_us,
                   since_us + timeout.duration_us, timeout.expired_result};
    g_hash_table_insert(deadlines->waits, key, wait);
    return wait;
}

// At the entry or exit of a call. Returns whether @wait goes on.
static bool follow_call(const Stopped *thread, const Wait *wait)
{
    bool is_entry = thread->call.result == -ENOSYS;
    if (thread->call.number != wait->number || stack_pointer(thread) != wait->sp ||
        (!is_entry && !rk_call_was_interrupted(&thread->call))) {
        return false;
    }
    // Any stop cancels an earlier PTRACE_INTERRUPT, and the call cannot be restarted from this one.
    if (!is_entry || wait->is_interrupted) {
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    }
    return true;
}

// Returns whether the call now has a deadline. @wait is NULL at its first interruption.
static bool restart_call(RkCallDeadlines *deadlines, pid_t pid, Stopped *thread, const Wait *wait)
{
    if (!wait) {
        RkCallTimeout timeout = rk_call_read_timeout(&thread->call, pid);
        if (timeout.duration_us < 0) {
            // With an unknown timeout, restarts could put the call's end off for ever.
            set_result(thread, timeout.duration_us == RK_TIMEOUT_NONE ? RK_RESULT_RESTART : -EINTR);
            return false;
        }
        wait = add_wait(deadlines, thread, timeout);
    }
    bool has_time = g_get_monotonic_time() < wait->deadline_us;
    set_result(thread, has_time ? RK_RESULT_RESTART : wait->expired_result);
    return has_time;
}

bool rk_call_deadlines_restart(RkCallDeadlines *deadlines, pid_t pid, pid_t tid, int stop)
{
    const Wait *wait = g_hash_table_lookup(deadlines->waits, GINT_TO_POINTER(tid));
    Stopped thread;
    bool is_in_call = read_stopped(tid, &thread), goes_on = false;
    if (stop == RK_STOP_SYSTEM_CALL) {
        goes_on = wait && is_in_call && follow_call(&thread, wait);
    } else if (!can_restart_at(stop)) {
        rk_call_restart(tid, stop);
    } else if (is_in_call && rk_call_was_interrupted(&thread.call)) {
        goes_on = restart_call(deadlines, pid, &thread, wait);
    } else {
        goes_on = wait != NULL; // The thread is on its way back into the call.
    }
    if (!goes_on) {
        rk_call_deadlines_forget(deadlines, tid);
    }
    return goes_on;
}

int64_t rk_call_deadlines_waited_us(const RkCallDeadlines *deadlines, pid_t tid)
{
    const Wait *wait = g_hash_table_lookup(deadlines->waits, GINT_TO_POINTER(tid));
    return wait ? g_get_monotonic_time() - wait->since_us : 0;
}

void rk_call_deadlines_forget(RkCallDeadlines *deadlines, pid_t tid)
{
    g_hash_table_remove(deadlines->waits, GINT_TO_POINTER(tid));
}

int64_t rk_call_deadlines_enforce(RkCallDeadlines *deadlines)
{
    int64_t now_us = g_get_monotonic_time(), next_us = INT64_MAX;
    GHashTableIter waits;
    g_hash_table_iter_init(&waits, deadlines->waits);
    for (gpointer tid, value; g_hash_table_iter_next(&waits, &tid, &value);) {
        Wait *wait = value;
        if (wait->deadline_us > now_us) {
            next_us = MIN(next_us, wait->deadline_us);
        } else if (!wait->is_interrupted) {
            wait->is_interrupted = true;
            ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(tid), NULL, NULL);
        }
    }
    return next_us;
}
