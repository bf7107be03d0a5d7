#include "rank/mpi_check/dispatch.h"

#include "common/rank_interface/check_link.h"
#include "rank/buffers/stack_frame.h"
#include "rank/mpi_check/arguments.h"
#include "rank/mpi_check/buffers.h"
#include "rank/mpi_check/collectives.h"
#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/lifetime.h"
#include "rank/mpi_check/messages.h"
#include "rank/mpi_check/requests.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/table.h"
#include "rank/mpi_check/trace.h"
#include "rank/mpi_check/value_rules.h"
#include "rank/mpi_check/windows.h"
#include "rank/preload/join.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum {
    CALLBACK_PATIENCE_MS = 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *rank_pid;
static bool is_checking;
static _Atomic bool has_missed_call;

static _Thread_local struct {
    const RkFunction *outer; // The innermost checked call that the thread is in.
    bool is_outer_profiled;
    bool is_in_checker;
} thread;

static void stop_in_child(void)
{
    is_checking = false;
}

static int note_closed(RkWord comm, int key, void *value, void *data)
{
    (void)comm, (void)key, (void)value, (void)data;
    if (is_checking && pthread_mutex_trylock(&lock) == 0) {
        rk_trace_step(RK_TRACE_CLOSED, 0, 0, 0);
        pthread_mutex_unlock(&lock);
    }
    return 0;
}

// The library is linked to run this before any other constructor, even the C library's.
__attribute__((constructor)) static void prepare(int argc, char **argv, char **environment)
{
    (void)argc, (void)argv;
    rk_next_prepare();
    environment = rk_constructor_environment(environment);
    const char *path = rk_variable_find(environment, RK_TRACE_VARIABLE "=");
    const char *job = rk_variable_find(environment, RK_TRACE_JOB_VARIABLE "=");
    rank_pid = path && job ? rk_variable_find(environment, RK_CHECK_TAKEN_VARIABLE "=") : NULL;
    rk_trace_prepare(path);
    rk_lifetime_prepare(job, note_closed);
}

static _Thread_local const void *first_caller;

// The unwinder is loaded now, since the loader must not be waited for under the lock.
static void start(void)
{
    if (rank_pid && strtol(rank_pid, NULL, 10) == getpid() && rk_library_detect(first_caller)) {
        rk_sites_open();
        rk_stack_frame_find((uintptr_t)__builtin_frame_address(0), &(RkStackFrame){0});
        (void)pthread_atfork(NULL, NULL, stop_in_child);
        is_checking = true;
    }
}

// MPI may run a callback under a lock of its own, for which the checker waits in another thread.
static bool take_lock(const RkMpiCall *call)
{
    if (!call->outer) {
        pthread_mutex_lock(&lock);
    }
    for (int waited_ms = 0; call->outer && pthread_mutex_trylock(&lock) != 0; waited_ms++) {
        if (waited_ms == CALLBACK_PATIENCE_MS) {
            has_missed_call = true;
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    thread.is_in_checker = true;
    return true;
}

static void drop_lock(void)
{
    thread.is_in_checker = false;
    pthread_mutex_unlock(&lock);
}

// Tests whether a call from inside another is MPI's own or a tool's, and not a callback's. One that
// ends in a jump to MPI also seems to call from there, but under the MPI_ name.
static bool is_passed_on(const RkFunction *function, bool is_profiled, const void *caller)
{
    const RkFunction *outer = thread.outer;
    const RkAbi *abi = &rk_mpi.abi;
    if (abi->kind != RK_ABI_MPICH && rk_abi_is_component(caller)) {
        return true;
    }
    if (rk_abi_owns(abi, caller)) {
        return is_profiled || !outer->runs_callbacks || rk_call_uses_file(outer->row);
    }
    return is_profiled &&
           (!outer->runs_callbacks || (function == outer && !thread.is_outer_profiled));
}

static bool is_about_window(const RkCall *row)
{
    return row->comm_kind == RK_COMM_WINDOW && row->family != RK_FAMILY_SET_NAME;
}

static void check_family(RkMpiCall *call)
{
    const RkFunction *function = call->function;
    switch (call->row->family) {
    case RK_FAMILY_SEND:
    case RK_FAMILY_RECEIVE:
    case RK_FAMILY_SENDRECV:
    case RK_FAMILY_POLL_PROBE:
    case RK_FAMILY_POST:
        rk_messages_enter(call);
        break;
    case RK_FAMILY_START:
    case RK_FAMILY_WAIT:
    case RK_FAMILY_TEST:
    case RK_FAMILY_CANCEL:
    case RK_FAMILY_REQUEST_FREE:
        rk_requests_enter(call);
        break;
    case RK_FAMILY_COLLECTIVE:
        rk_collectives_enter(call);
        break;
    case RK_FAMILY_OPAQUE:
        if (function->n_operands && rk_function_find(function, "message")) {
            rk_messages_enter_matched(call);
        } else {
            rk_buffers_use_all(call);
        }
        break;
    default:
        break;
    }
}

static void check(RkMpiCall *call)
{
    if (has_missed_call) {
        has_missed_call = false;
        rk_trace_step(RK_TRACE_GAP, 0, 0, 0);
    }
    call->is_running = rk_lifetime_enter(call);
    if (call->is_running) {
        rk_arguments_check(call);
    }
    if (call->is_running && !call->is_bad && is_about_window(call->row)) {
        rk_windows_enter(call);
    }
    if (call->is_running && !call->is_bad) {
        check_family(call);
    }
    if (call->is_running && (call->function->n_operands || call->row->id == RK_CALL_Barrier) &&
        !call->row->persistent) {
        rk_handles_note_traffic();
    }
}

void rk_dispatch_enter(RkMpiCall *call, RkFunction *function, RkWord *args, bool is_profiled,
                       const void *caller)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    call->is_checked = false;
    if (thread.is_in_checker) {
        return;
    }
    int saved_errno = errno;
    first_caller = caller;
    thread.is_in_checker = true;
    pthread_once(&once, start);
    thread.is_in_checker = false;
    memset(call, 0, offsetof(RkMpiCall, message));
    call->outer = thread.outer;
    if (is_checking && !(thread.outer && is_passed_on(function, is_profiled, caller)) &&
        take_lock(call)) {
        if (!function->number) {
            rk_function_describe(function);
            function->rule = rk_value_rule_find(function);
        }
        call->function = function;
        call->row = function->row;
        call->caller = caller;
        call->args = args;
        call->is_checked = true;
        call->is_profiled = is_profiled;
        call->was_outer_profiled = thread.is_outer_profiled;
        thread.outer = function;
        thread.is_outer_profiled = is_profiled;
        check(call);
        drop_lock();
    }
    errno = saved_errno;
}

// A call that was not traced but succeeded, or was traced but failed, would mislead the matching.
// A collective that has failed, as on a file, has still had its turn.
static bool leaves_gap(const RkMpiCall *call, bool succeeded)
{
    return call->function->communicates && succeeded == call->is_bad &&
           (succeeded || call->row->family != RK_FAMILY_COLLECTIVE);
}

static void finish(RkMpiCall *call, bool succeeded)
{
    const RkCall *row = call->row;
    call->is_concurrent = rk_lifetime_is_concurrent();
    if (call->is_provisional) {
        rk_trace_step(RK_TRACE_RETURNED, 0, 0, 0);
    }
    if (call->leave) {
        call->leave(call, succeeded);
    }
    if (call->is_running && leaves_gap(call, succeeded)) {
        rk_trace_step(RK_TRACE_GAP, 0, 0, rk_site_of(call));
    }
    if (call->is_running && succeeded && row->family != RK_FAMILY_FINALIZE) {
        if (is_about_window(row)) {
            rk_windows_leave(call);
        }
        rk_arguments_note_handles(call);
        if (row->created_kind == RK_COMM_WINDOW) {
            rk_windows_leave(call);
        }
        if (call->function->new_request) {
            rk_requests_add(call);
        }
    }
    for (int i = 0; i < call->work.n_buffers; i++) {
        rk_shared_release(call->work.buffers[i].type);
    }
    free(call->glimpse);
    rk_shared_release(call->comm);
    rk_lifetime_leave(call);
}

int rk_dispatch_leave(RkMpiCall *call, int result)
{
    if (!call->is_checked) {
        return result;
    }
    int saved_errno = errno;
    if (is_checking && take_lock(call)) {
        finish(call, result == 0);
        drop_lock();
    }
    thread.outer = call->outer;
    thread.is_outer_profiled = call->was_outer_profiled;
    errno = saved_errno;
    return result;
}

// A signal handler may exit while its thread holds the lock.
__attribute__((destructor)) static void note_exit(void)
{
    if (is_checking && pthread_mutex_trylock(&lock) == 0) {
        rk_lifetime_exit();
        pthread_mutex_unlock(&lock);
    }
}
