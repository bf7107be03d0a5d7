#include "node/target/call_restart.h"

#include "common/base/scoped.h"
#include "node/target/detour.h"
#include "node/target/interrupted_call.h"
#include "node/target/partial_transfer.h"
#include "node/target/sleeping_thread.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

// A thread that was seen asleep in a call.
typedef struct {
    RkSleepingThread place;
    int64_t n_sleeps;
    int64_t n_bytes; // How many it has read and written, in calls that have returned.
    RkCallOrigin origin;
} Sleep;

// A restarted call that has a timeout, or a detour that leaves work for the tracer.
typedef struct {
    long number;
    uint64_t sp;
    int64_t since_us, deadline_us, expired_result;
    uint64_t timeout_at; // Where a detour is about to put the socket's timeout, or 0.
    bool is_interrupted; // For its deadline, or to be released.
    bool has_returned;   // With a count, which may be short.
    RkTransferStep step;
} Wait;

struct RkCallDeadlines {
    GHashTable *sleeps, *waits; // By thread.
    bool is_releasing;
};

typedef struct {
    pid_t pid, tid;
    uint64_t detour_code;
    bool is_let_go; // The tracer will not see its next stop.
    struct user_regs_struct kernel;
    RkSystemCall call;
} Stopped;

// Returns whether the thread is in a system call.
static bool read_stopped(Stopped *thread)
{
    return rk_thread_read_registers(thread->tid, &thread->kernel) &&
           rk_system_call_from_kernel(&thread->kernel, &thread->call);
}

static void set_result(Stopped *thread, int64_t result)
{
    thread->call.result = result;
    rk_system_call_to_kernel(&thread->call, &thread->kernel);
    rk_thread_write_registers(thread->tid, &thread->kernel);
}

// After SIGSTOP and SIGCONT the program gets EINTR or a short count without a tracer too. Taking
// the thread out of its call keeps the stops that SIGCONT brings from restarting or continuing it.
static void keep_interrupted(Stopped *thread)
{
    // The kernel restarts io_pgetevents() by itself.
    bool fails = rk_call_was_interrupted(&thread->call) && thread->call.number != SYS_io_pgetevents;
    if (fails || rk_transfer_may_be_short(&thread->kernel)) {
        thread->call.number = -1;
        set_result(thread, fails ? -EINTR : thread->call.result);
    }
}

// The kernel acts on RK_RESULT_RESTART only in its signal handling, where these stops happen.
static bool can_restart_at(int stop)
{
    return rk_stop_signal(stop) || stop == RK_STOP_INTERRUPT;
}

static bool continue_transfer(Stopped *thread, RkTransfer *transfer)
{
    return rk_transfer_continue(thread->pid, &thread->kernel, transfer) &&
           rk_thread_write_registers(thread->tid, &thread->kernel) &&
           rk_system_call_from_kernel(&thread->kernel, &thread->call);
}

static void end_detour(Stopped *thread)
{
    if (rk_detour_end(thread->tid, &thread->kernel, NULL)) {
        rk_thread_write_registers(thread->tid, &thread->kernel);
        rk_system_call_from_kernel(&thread->kernel, &thread->call);
    }
}

// Has the program's call return the count so far, whatever stops follow.
static void end_transfer(Stopped *thread)
{
    end_detour(thread);
    keep_interrupted(thread);
}

void rk_call_restart(pid_t pid, pid_t tid, int stop)
{
    Stopped thread = {pid, tid};
    if (!read_stopped(&thread)) {
        return;
    }
    if (rk_stop_is_group_stop(stop) ||
        (can_restart_at(stop) && rk_transfer_has_lost_file(pid, &thread.kernel))) {
        end_transfer(&thread);
    } else if (can_restart_at(stop) && rk_call_was_interrupted(&thread.call)) {
        set_result(&thread, RK_RESULT_RESTART);
    } else if (stop == RK_STOP_INTERRUPT) {
        // Not at a signal, whose handler would find the thread on a detour.
        continue_transfer(&thread, &(RkTransfer){.origin = {g_get_monotonic_time()}});
    }
}

static GHashTable *sleeps_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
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
    g_autofree char *name = g_strdup_printf("task/%d/io", tid);
    g_autofree char *io = rk_proc_read(tid, name, NULL);
    g_autofree char *fields = g_strconcat("\n", io, NULL);
    sleep.n_bytes = (int64_t)(rk_proc_status_field(fields, "rchar", 10) +
                              rk_proc_status_field(fields, "wchar", 10));
    sleep.n_sleeps = rk_proc_status_number(tid, "voluntary_ctxt_switches");
    return g_memdup2(&sleep, sizeof sleep);
}

// Returns what was noted when the thread was first seen in its present call. The kernel counts each
// of the @n_stops ptrace stops since the last sample as a sleep. @count is what the call returned.
static RkCallOrigin find_origin(const RkCallDeadlines *deadlines, pid_t tid, const Sleep *now,
                                int n_stops, int64_t count)
{
    const Sleep *before = g_hash_table_lookup(deadlines->sleeps, GINT_TO_POINTER(tid));
    RkCallOrigin origin = {g_get_monotonic_time()};
    if (!before || !now || memcmp(&before->place, &now->place, sizeof now->place) != 0 ||
        (now->n_bytes != before->n_bytes && now->n_bytes != before->n_bytes + count)) {
        return origin;
    }
    if (before->n_sleeps + n_stops == now->n_sleeps) {
        return before->origin;
    }
    // It has woken meanwhile. If it was writing, the bytes show that no other call has succeeded.
    long number = now->place.call.number;
    bool counts_bytes = now->n_bytes > 0 && (number == SYS_write || number == SYS_writev);
    origin.file = counts_bytes ? before->origin.file : 0;
    return origin;
}

void rk_call_deadlines_sample(RkCallDeadlines *deadlines, const GArray *tids)
{
    GHashTable *sleeps = sleeps_new();
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        Sleep *sleep = read_sleep(*tid);
        if (sleep) {
            sleep->origin = find_origin(deadlines, *tid, sleep, 0, 0);
            if (!sleep->origin.file) {
                sleep->origin.file = rk_transfer_sample_file(&sleep->place.call, *tid);
            }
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

// Returns the origin of the call that the stop has woken the thread from.
static RkCallOrigin find_interrupted_origin(const RkCallDeadlines *deadlines, const Stopped *thread)
{
    pid_t tid = thread->tid;
    g_autofree Sleep *now =
        g_hash_table_contains(deadlines->sleeps, GINT_TO_POINTER(tid)) ? read_sleep(tid) : NULL;
    return find_origin(deadlines, tid, now, 1, MAX(thread->call.result, 0));
}

// At the entry or exit of the detour that reads a socket's timeout. Returns whether @wait goes on.
static bool follow_timeout_query(const Stopped *thread, Wait *wait)
{
    struct timeval time;
    if (thread->call.number == SYS_getsockopt && thread->call.result == -ENOSYS) {
        return true;
    }
    if (thread->call.number != SYS_getsockopt || thread->call.result != 0 ||
        !rk_memory_read_once(thread->tid, wait->timeout_at, &time, sizeof time)) {
        return false;
    }
    int64_t duration_us = rk_socket_timeout_us(time);
    wait->timeout_at = 0;
    wait->deadline_us = duration_us >= 0 ? wait->since_us + duration_us : INT64_MAX;
    return duration_us >= 0 || wait->step != RK_TRANSFER_ALL;
}

// At the entry or exit of a call. Returns whether @wait goes on.
static bool follow_call(const Stopped *thread, Wait *wait)
{
    if (wait->timeout_at) {
        return follow_timeout_query(thread, wait);
    }
    bool is_entry = thread->call.result == -ENOSYS;
    wait->has_returned = rk_transfer_may_be_short(&thread->kernel);
    if (thread->call.number != wait->number || stack_pointer(thread) != wait->sp ||
        (!is_entry && !wait->has_returned && !rk_call_was_interrupted(&thread->call) &&
         wait->step == RK_TRANSFER_ALL)) {
        return false;
    }
    // Any stop cancels an earlier PTRACE_INTERRUPT, and the call cannot be restarted from this one.
    if (!is_entry || wait->is_interrupted) {
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    }
    return true;
}

// Restarts the call on a detour that ends at the deadline of @wait without the tracer's help.
static void restart_with_time_left(Stopped *thread, const Wait *wait, int64_t left_us)
{
    RkTimeoutData data;
    uint64_t address = rk_detour_locate_data(&thread->kernel, sizeof data);
    RkDetour detour = {RK_DETOUR_REPLACE, thread->call,         &data,
                       sizeof data,       wait->expired_result, {wait->since_us}};
    if (!rk_call_shorten_timeout(&detour.call, thread->pid, left_us, &data, address)) {
        detour.kind = RK_DETOUR_POLL;
        detour.call = rk_call_poll_socket(&thread->call, left_us, &data, address);
    }
    if (rk_detour_begin(thread->pid, &thread->kernel, thread->detour_code, &detour)) {
        rk_thread_write_registers(thread->tid, &thread->kernel);
    }
}

// Returns whether the call must still be followed.
static bool restart_wait(Stopped *thread, const Wait *wait)
{
    int64_t left_us = wait->deadline_us - g_get_monotonic_time();
    set_result(thread, left_us > 0 ? RK_RESULT_RESTART : wait->expired_result);
    if (left_us > 0 && thread->is_let_go && wait->deadline_us != INT64_MAX) {
        restart_with_time_left(thread, wait, left_us);
    }
    return left_us > 0 && !thread->is_let_go;
}

// Before Linux 5.6 only the process itself can read a socket's options. Returns where the timeout
// will be, or 0.
static uint64_t query_timeout(Stopped *thread)
{
    int option = rk_call_timeout_option(thread->call.number);
    uint64_t address = option ? rk_detour_read_socket_option(thread->pid, &thread->kernel,
                                                             thread->detour_code, option)
                              : 0;
    return address && rk_thread_write_registers(thread->tid, &thread->kernel) ? address : 0;
}

// At a call's first interruption. Returns whether the call must be followed.
static bool begin_wait(RkCallDeadlines *deadlines, Stopped *thread, int64_t since_us)
{
    RkCallTimeout timeout = rk_call_read_timeout(&thread->call, thread->pid);
    Wait wait = {thread->call.number, stack_pointer(thread), since_us,
                 since_us + timeout.duration_us, timeout.expired_result};
    if (timeout.duration_us == RK_TIMEOUT_UNKNOWN) {
        wait.deadline_us = INT64_MAX;
        wait.timeout_at = query_timeout(thread);
    }
    if (timeout.duration_us < 0 && !wait.timeout_at) {
        // With an unknown timeout, restarts could put the call's end off for ever.
        set_result(thread, timeout.duration_us == RK_TIMEOUT_NONE ? RK_RESULT_RESTART : -EINTR);
        return false;
    }
    g_hash_table_insert(deadlines->waits, GINT_TO_POINTER(thread->tid),
                        g_memdup2(&wait, sizeof wait));
    return wait.timeout_at || restart_wait(thread, &wait);
}

// After a detour has begun. Returns whether its call must be followed.
static bool follow_transfer(RkCallDeadlines *deadlines, Stopped *thread, const RkTransfer *transfer)
{
    bool has_deadline =
        rk_call_was_interrupted(&thread->call) && begin_wait(deadlines, thread, transfer->since_us);
    if (transfer->step == RK_TRANSFER_ALL || thread->is_let_go) {
        return has_deadline;
    }
    gpointer key = GINT_TO_POINTER(thread->tid);
    if (!has_deadline) {
        Wait wait = {thread->call.number, stack_pointer(thread), transfer->since_us,
                     transfer->poll_ends_us ? transfer->poll_ends_us : INT64_MAX};
        g_hash_table_insert(deadlines->waits, key, g_memdup2(&wait, sizeof wait));
    }
    Wait *wait = g_hash_table_lookup(deadlines->waits, key);
    wait->step = transfer->step;
    return true;
}

// At a stop with a short count. Returns whether the call must be followed.
static bool restart_transfer(RkCallDeadlines *deadlines, Stopped *thread, const Wait *wait)
{
    RkTransfer transfer = {thread->detour_code,
                           wait ? (RkCallOrigin){wait->since_us}
                                : find_interrupted_origin(deadlines, thread),
                           !thread->is_let_go, wait ? wait->step : RK_TRANSFER_ALL};
    if (continue_transfer(thread, &transfer)) {
        return follow_transfer(deadlines, thread, &transfer);
    }
    end_transfer(thread);
    return false;
}

// A signal can come after the kernel has moved the thread back to its system call instruction, with
// the call's number in place of a result. This makes it an interrupted call again.
static void undo_rewind(Stopped *thread, const Wait *wait)
{
    if (!rk_arch_is_after_call(&thread->kernel) && thread->call.result == wait->number &&
        stack_pointer(thread) == wait->sp) {
        uint64_t pc = rk_registers_from_kernel(&thread->kernel).pc;
        rk_arch_move_call(&thread->kernel, pc + rk_arch.system_call_bytes, wait->sp);
        set_result(thread, RK_RESULT_RESTART);
    }
}

// At a stop from which a call can be restarted. Returns whether the call must be followed.
static bool restart_call(RkCallDeadlines *deadlines, Stopped *thread, const Wait *wait)
{
    RkTransferStep step = wait ? wait->step : RK_TRANSFER_ALL;
    if (step != RK_TRANSFER_ALL) {
        undo_rewind(thread, wait);
    }
    // The timeout of a restarted ppoll() leaves out the time for which its thread was stopped.
    bool is_overdue = step == RK_TRANSFER_POLL && g_get_monotonic_time() >= wait->deadline_us;
    if (thread->call.result < 0 &&
        (is_overdue || rk_transfer_has_lost_file(thread->pid, &thread->kernel))) {
        end_transfer(thread);
        return false;
    }
    if (rk_call_was_interrupted(&thread->call)) {
        return wait ? restart_wait(thread, wait)
                    : begin_wait(deadlines, thread,
                                 find_interrupted_origin(deadlines, thread).started_us);
    }
    if (step == RK_TRANSFER_POLL ? thread->is_let_go || thread->call.result != RK_RESULT_RESTART
                                 : rk_transfer_may_be_short(&thread->kernel)) {
        return restart_transfer(deadlines, thread, wait);
    }
    // The thread is on its way back into the call.
    return wait && !wait->has_returned && (step == RK_TRANSFER_ALL || !thread->is_let_go);
}

bool rk_call_deadlines_restart(RkCallDeadlines *deadlines, pid_t pid, pid_t tid, int stop,
                               uint64_t detour_code)
{
    Wait *wait = g_hash_table_lookup(deadlines->waits, GINT_TO_POINTER(tid));
    Stopped thread = {pid, tid, detour_code, deadlines->is_releasing};
    bool is_in_call = read_stopped(&thread), goes_on = false;
    if (stop == RK_STOP_SYSTEM_CALL) {
        goes_on = wait && is_in_call && follow_call(&thread, wait);
    } else if (!can_restart_at(stop)) {
        rk_call_restart(pid, tid, stop);
    } else {
        goes_on = is_in_call ? restart_call(deadlines, &thread, wait) : wait != NULL;
    }
    if (!goes_on) {
        rk_call_deadlines_forget(deadlines, tid);
    }
    return goes_on;
}

void rk_call_deadlines_detach(RkCallDeadlines *deadlines, pid_t pid, pid_t tid, int stop,
                              uint64_t detour_code)
{
    Stopped thread = {pid, tid, detour_code, .is_let_go = true};
    if (stop == RK_STOP_INTERRUPT && read_stopped(&thread)) {
        restart_call(deadlines, &thread,
                     g_hash_table_lookup(deadlines->waits, GINT_TO_POINTER(tid)));
    } else {
        rk_call_restart(pid, tid, stop);
    }
    rk_call_deadlines_forget(deadlines, tid);
}

void rk_call_deadlines_interrupt(RkCallDeadlines *deadlines, pid_t tid)
{
    Stopped thread = {.tid = tid};
    if (read_stopped(&thread)) {
        end_detour(&thread);
    }
    rk_call_deadlines_forget(deadlines, tid);
}

bool rk_call_deadlines_release(RkCallDeadlines *deadlines)
{
    deadlines->is_releasing = true;
    rk_call_deadlines_enforce(deadlines);
    return g_hash_table_size(deadlines->waits) == 0;
}

int64_t rk_call_deadlines_waited_us(const RkCallDeadlines *deadlines, pid_t tid)
{
    const Wait *wait = g_hash_table_lookup(deadlines->waits, GINT_TO_POINTER(tid));
    return wait ? g_get_monotonic_time() - wait->since_us : 0;
}

// Even a detour that does all the rest needs one: a handler with SA_RESTART would restart its call,
// where the program's own call returns the count so far.
bool rk_call_deadlines_needs_tracer(const RkCallDeadlines *deadlines, pid_t tid)
{
    const Wait *wait = g_hash_table_lookup(deadlines->waits, GINT_TO_POINTER(tid));
    Stopped thread = {.tid = tid};
    RkCallOrigin origin;
    return (wait && wait->step != RK_TRANSFER_ALL) ||
           (read_stopped(&thread) && rk_detour_end(tid, &thread.kernel, &origin) && origin.file);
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
        if (wait->deadline_us > now_us && !deadlines->is_releasing) {
            next_us = MIN(next_us, wait->deadline_us);
        } else if (!wait->is_interrupted) {
            wait->is_interrupted = true;
            ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(tid), NULL, NULL);
        }
    }
    return next_us;
}
