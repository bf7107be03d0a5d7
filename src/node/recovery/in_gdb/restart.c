#include "node/recovery/in_gdb/restart.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/call_start.h"
#include "node/target/maps.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define MIN_SAMPLE_GAP_US (100 * G_TIME_SPAN_MILLISECOND)

enum {
    SAMPLE_SHARE = 200, // Sampling takes at most this fraction of a processor.
};

static bool read_call(pid_t tid, struct user_regs_struct *registers, RkSystemCall *call)
{
    return rk_ptrace(PTRACE_GETREGS, tid, 0, registers) &&
           rk_system_call_from_kernel(registers, call);
}

static void set_result(pid_t tid, struct user_regs_struct *registers, RkSystemCall *call,
                       int64_t result)
{
    call->result = result;
    rk_system_call_to_kernel(call, registers);
    rk_ptrace(PTRACE_SETREGS, tid, 0, registers);
}

static bool is_same_call(const RkRestart *restart, const struct user_regs_struct *registers,
                         const RkSystemCall *call)
{
    return restart->state != RK_RESTART_NONE && restart->sp == registers->rsp &&
           restart->pc == registers->rip && restart->call.number == call->number &&
           memcmp(restart->call.arguments, call->arguments, sizeof call->arguments) == 0;
}

// libc's wrappers use neither the red zone nor, after the call, the registers of its arguments.
// Other code may count on the kernel to leave both as they were.
static bool is_in_libc(pid_t tid, uint64_t pc)
{
    g_autoptr(RkMaps) maps = rk_maps_read(tid);
    const RkMapping *mapping = rk_maps_find(maps, pc);
    return mapping && mapping->path &&
           (strstr(mapping->path, "/libc.so.6") || strstr(mapping->path, "/libc-2."));
}

static struct timespec to_timespec(int64_t time_us)
{
    return (struct timespec){time_us / G_USEC_PER_SEC, time_us % G_USEC_PER_SEC * 1000};
}

static void begin_restart(RkGdbTracee *tracee, const struct user_regs_struct *registers,
                          const RkSystemCall *call, int64_t started_us)
{
    RkCallTimeout timeout = rk_call_read_timeout(call, tracee->process->pid);
    tracee->restart = (RkRestart){
        .state = RK_RESTART_PENDING,
        .call = *call,
        .sp = registers->rsp,
        .pc = registers->rip,
        .deadline_us = timeout.duration_us < 0 ? INT64_MAX : started_us + timeout.duration_us,
        .expired_result = timeout.expired_result,
        .is_in_libc = timeout.duration_us >= 0 && is_in_libc(tracee->tid, registers->rip)};
}

void rk_restart_take_stop(RkGdbTracee *tracee)
{
    struct user_regs_struct registers;
    RkSystemCall call;
    if (!read_call(tracee->tid, &registers, &call) || !rk_call_was_interrupted(&call)) {
        return;
    }
    set_result(tracee->tid, &registers, &call, RK_RESULT_RESTART);
    if (is_same_call(&tracee->restart, &registers, &call)) {
        tracee->restart.state = RK_RESTART_PENDING;
    } else {
        // A detour that the thread was on has said when the call began.
        int64_t started_us = tracee->stop.origin.started_us;
        begin_restart(tracee, &registers, &call,
                      started_us ? started_us
                                 : rk_call_start_find(&tracee->call_start, tracee->tid).started_us);
    }
}

void rk_restart_follow_detour(RkGdbTracee *tracee, int64_t started_us)
{
    struct user_regs_struct registers;
    RkSystemCall call;
    if (read_call(tracee->tid, &registers, &call) && rk_call_was_interrupted(&call)) {
        begin_restart(tracee, &registers, &call, started_us);
    }
}

void rk_restart_take_syscall_stop(RkGdbTracee *tracee)
{
    RkRestart *restart = &tracee->restart;
    struct user_regs_struct registers;
    RkSystemCall call;
    bool is_same =
        read_call(tracee->tid, &registers, &call) && is_same_call(restart, &registers, &call);
    if (is_same && call.result == -ENOSYS) { // So it is on entry.
        restart->state = RK_RESTART_WAITING;
    } else if (is_same && call.result == -EINTR) {
        // Restart now: no stop for the signal follows if another thread takes the signal first.
        set_result(tracee->tid, &registers, &call, RK_RESULT_RESTART);
        restart->state = RK_RESTART_PENDING;
    } else {
        restart->state = RK_RESTART_NONE; // The call has ended, perhaps by a signal's handler.
    }
}

bool rk_restart_prepare(RkGdbTracee *tracee)
{
    RkRestart *restart = &tracee->restart;
    struct user_regs_struct registers;
    RkSystemCall call;
    if (restart->state != RK_RESTART_PENDING || restart->deadline_us == INT64_MAX ||
        !read_call(tracee->tid, &registers, &call) || !is_same_call(restart, &registers, &call)) {
        return restart->state == RK_RESTART_WAITING;
    }
    int64_t left_us = MAX(restart->deadline_us - g_get_monotonic_time(), 0);
    RkTimeoutData left;
    uint64_t scratch = registers.rsp - rk_arch.red_zone;
    if (!restart->is_in_libc ||
        !rk_call_shorten_timeout(&call, tracee->tid, left_us, &left, scratch) ||
        !rk_area_write(&tracee->process->area, scratch, &left, sizeof left)) {
        return true;
    }
    set_result(tracee->tid, &registers, &call, RK_RESULT_RESTART);
    restart->call = call;
    restart->state = RK_RESTART_SHORTENED;
    return false;
}

bool rk_restart_resume(RkGdbTracee *tracee, int number)
{
    RkRestart *restart = &tracee->restart;
    bool follows = rk_restart_prepare(tracee);
    // Unless it is followed, the next call with the same arguments could be taken for this one.
    if (restart->state != RK_RESTART_SHORTENED &&
        (!follows || tracee->request == PTRACE_SINGLESTEP)) {
        restart->state = RK_RESTART_NONE;
    }
    int request = tracee->floats.is_stepping                  ? PTRACE_SINGLESTEP
                  : follows && tracee->request == PTRACE_CONT ? PTRACE_SYSCALL
                                                              : tracee->request;
    return rk_ptrace(request, tracee->tid, 0, GINT_TO_POINTER(number));
}

// Ends a followed call at its deadline. The kernel checks for a call's event before it checks for
// signals, so an event that is ready is not lost.
static void end_call(RkGdbTracee *tracee)
{
    RkStopper stopper = rk_tracee_stopper(tracee);
    struct user_regs_struct registers;
    RkSystemCall call;
    tracee->restart.state = RK_RESTART_NONE;
    if (!rk_stopper_stop(&stopper, false)) {
        return;
    }
    if (read_call(tracee->tid, &registers, &call) && rk_call_was_interrupted(&call)) {
        set_result(tracee->tid, &registers, &call, tracee->restart.expired_result);
    }
    rk_stopper_finish(&stopper);
    rk_ptrace(tracee->request, tracee->tid, 0, NULL);
}

// gdb answers a SIGCHLD by calling waitpid().
static void wake_gdb_at(RkTracees *tracees, int64_t time_us)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD};
    struct itimerspec when = {.it_value = to_timespec(time_us)};
    tracees->has_timer =
        tracees->has_timer || timer_create(CLOCK_MONOTONIC, &event, &tracees->timer) == 0;
    if (tracees->has_timer && time_us != tracees->wake_at_us) {
        timer_settime(tracees->timer, TIMER_ABSTIME, &when, NULL);
    }
    tracees->wake_at_us = time_us;
}

static int64_t read_cpu_time_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static void sample(RkTracees *tracees)
{
    int64_t started_us = read_cpu_time_us();
    RK_FOREACH (RkGdbTracee, tracee, tracees->threads) {
        if (!tracee->stop.code && tracee->restart.state != RK_RESTART_WAITING) {
            rk_call_start_sample(&tracee->call_start, tracee->tid);
        }
    }
    tracees->sample_at_us =
        g_get_monotonic_time() +
        MAX(MIN_SAMPLE_GAP_US, SAMPLE_SHARE * (read_cpu_time_us() - started_us));
}

void rk_restart_schedule(RkTracees *tracees)
{
    int64_t next_us = INT64_MAX;
    RK_FOREACH (const RkGdbTracee, tracee, tracees->threads) {
        if (!tracee->stop.code) {
            next_us = MIN(next_us, tracee->restart.state == RK_RESTART_WAITING
                                       ? tracee->restart.deadline_us
                                       : MAX(tracees->sample_at_us, 1));
        }
    }
    if (next_us < INT64_MAX) {
        wake_gdb_at(tracees, next_us);
    }
}

void rk_restart_tick(RkTracees *tracees)
{
    int64_t now_us = g_get_monotonic_time();
    RK_FOREACH (RkGdbTracee, tracee, tracees->threads) {
        if (tracee->restart.state == RK_RESTART_WAITING && !tracee->stop.code &&
            tracee->restart.deadline_us <= now_us) {
            end_call(tracee);
        }
    }
    if (tracees->sample_at_us <= now_us) {
        sample(tracees);
    }
    rk_restart_schedule(tracees);
}
