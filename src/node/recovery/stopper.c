#include "node/recovery/stopper.h"

#include "node/target/proc.h"

#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_US = 20,
    POLLS_PER_SLOWING = 2, // A thread that has not come soon is waiting for a core.
    MAX_SLOWING = 32,
    POLLS_PER_CHECK = 100,
};

bool rk_ptrace(int request, pid_t tid, uint64_t address, void *data)
{
    return syscall(SYS_ptrace, request, tid, address, data) == 0;
}

void rk_clear_debug_registers(pid_t tid)
{
    rk_ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg[7]), NULL);
}

// Polls, since a blocking wait would never return for a main thread that is killed: its end is
// reported only after those of the other threads have been collected.
int rk_stopper_await(const RkStopper *stopper)
{
    for (unsigned polls = 1; g_get_monotonic_time() < stopper->deadline_us; polls++) {
        siginfo_t info = {0};
        RkProcStat stat;
        if (waitid(P_PID, stopper->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
            return 0;
        }
        if (info.si_pid) {
            return info.si_code == CLD_TRAPPED ? info.si_status : 0;
        }
        if (polls % POLLS_PER_CHECK == 0 &&
            (!rk_proc_stat(stopper->tid, &stat) || stat.state == 'Z')) {
            return 0;
        }
        g_usleep(POLL_US * MIN(1 + polls / POLLS_PER_SLOWING, MAX_SLOWING));
    }
    return 0;
}

// Tells a signal-delivery-stop from a group-stop, an event and a syscall-stop.
static bool read_signal(pid_t tid, int code, siginfo_t *info)
{
    return code < NSIG && rk_ptrace(PTRACE_GETSIGINFO, tid, 0, info);
}

static bool await_code(RkStopper *stopper, int request, int wanted)
{
    for (int code; (code = rk_stopper_await(stopper));) {
        siginfo_t info;
        bool is_signal = read_signal(stopper->tid, code, &info);
        if (code == wanted && (is_signal || code == RK_STOP_SYSTEM_CALL)) {
            return true;
        }
        stopper->deferred_signals |= is_signal ? RK_SIGNAL_BIT(code) : 0;
        // A SIGCONT may have discarded our SIGSTOP, so send it again. If it is still pending, the
        // two merge.
        if (wanted == SIGSTOP) {
            rk_stopper_send(stopper, SIGSTOP, 0);
        }
        rk_ptrace(request, stopper->tid, 0, NULL);
    }
    return false;
}

bool rk_stopper_run_to(RkStopper *stopper, int request, int code)
{
    return rk_ptrace(request, stopper->tid, 0, NULL) && await_code(stopper, request, code);
}

bool rk_stopper_send(const RkStopper *stopper, int number, int mark)
{
    siginfo_t info = {.si_signo = number, .si_errno = mark, .si_code = SI_QUEUE};
    return syscall(SYS_rt_tgsigqueueinfo, stopper->pid, stopper->tid, number, &info) == 0;
}

bool rk_stopper_stop(RkStopper *stopper, bool is_stopped)
{
    siginfo_t info;
    if (!rk_stopper_send(stopper, SIGSTOP, 0) ||
        (is_stopped && !rk_ptrace(PTRACE_SYSCALL, stopper->tid, 0, NULL)) ||
        !await_code(stopper, PTRACE_SYSCALL, SIGSTOP) ||
        !read_signal(stopper->tid, SIGSTOP, &info)) {
        return false;
    }
    // Our SIGSTOP has merged with one of gdb's, which gdb may be waiting for.
    if (info.si_code == SI_TKILL) {
        stopper->deferred_signals |= RK_SIGNAL_BIT(SIGSTOP);
    }
    return true;
}

void rk_stopper_finish(RkStopper *stopper)
{
    for (int number = 1; number < NSIG; number++) {
        if (stopper->deferred_signals & RK_SIGNAL_BIT(number)) {
            syscall(SYS_tgkill, stopper->pid, stopper->tid, number);
        }
    }
    stopper->deferred_signals = 0;
}
