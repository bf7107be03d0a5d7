#include "front_end/watch/signal_relay.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/task.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

// A scheduler signals a job's processes one by one.
#define WITNESS_PATIENCE_US (50 * G_TIME_SPAN_MILLISECOND)
#define WITNESS_MEMORY_US G_TIME_SPAN_SECOND

// A signal does not say whether it was sent to us alone or to the job as well, which must not get
// it twice. The witness is an idle child whose pid nobody knows: what it gets was sent to all.
struct RkSignalRelay {
    int fd;
    sigset_t first_mask;
    struct sigaction first_child_action;
    pid_t witness;
    int witness_pipe; // A byte for each signal that the witness gets.
    int64_t witnessed_us[NSIG];
    bool expects_stop;
};

// Runs in a forked child, which uses neither GLib nor the event loop.
static void run_witness(pid_t parent, int witness_pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "signal-witness");
    dup2(witness_pipe, 0);
    rk_close_from(1);
    sigset_t all;
    sigfillset(&all);
    for (bool has_parent = getppid() == parent; has_parent;) {
        int number = sigwaitinfo(&all, NULL);
        has_parent = number < 0 || write(0, &(uint8_t){number}, 1) == 1;
    }
    _exit(0);
}

RkSignalRelay *rk_signal_relay_new(GError **error)
{
    g_autoptr(RkSignalRelay) relay = g_new0(RkSignalRelay, 1);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &relay->first_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->first_child_action);
    relay->fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    int ends[2] = {-1, -1};
    pid_t self = getpid();
    relay->witness = relay->fd >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (relay->witness == 0) {
        run_witness(self, ends[1]);
    }
    bool ok = relay->witness > 0 || rk_fail_errno(error, "cannot prepare to pass signals on");
    rk_close(&ends[1]);
    relay->witness_pipe = ends[0];
    return ok ? g_steal_pointer(&relay) : NULL;
}

void rk_signal_relay_free(RkSignalRelay *relay)
{
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    rk_close(&relay->fd);
    rk_close(&relay->witness_pipe);
    g_free(relay);
}

void rk_signal_relay_restore(const RkSignalRelay *relay)
{
    sigaction(SIGCHLD, &relay->first_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->first_mask, NULL);
}

int rk_signal_relay_fd(const RkSignalRelay *relay)
{
    return relay->fd;
}

int rk_signal_relay_next(RkSignalRelay *relay, pid_t *sender)
{
    struct signalfd_siginfo signal;
    if (read(relay->fd, &signal, sizeof signal) != sizeof signal) {
        return 0;
    }
    *sender = (pid_t)signal.ssi_pid;
    return (int)signal.ssi_signo;
}

static bool was_sent_to_all(RkSignalRelay *relay, int number)
{
    int64_t now_us = g_get_monotonic_time(), deadline_us = now_us + WITNESS_PATIENCE_US;
    int64_t *witnessed_us = relay->witnessed_us;
    for (;;) {
        // The kernel merges equal signals that are pending together, so one of ours may stand for
        // several of the witness's. All that are in the pipe are therefore used up.
        bool is_known = witnessed_us[number] && witnessed_us[number] > now_us - WITNESS_MEMORY_US;
        bool is_readable = is_known ? rk_fd_is_ready(relay->witness_pipe, POLLIN)
                                    : rk_wait_for_fd(relay->witness_pipe, G_IO_IN, deadline_us);
        uint8_t seen;
        if (!is_readable || read(relay->witness_pipe, &seen, 1) != 1) {
            witnessed_us[number] = 0;
            return is_known;
        }
        witnessed_us[seen % NSIG] = now_us;
    }
}

void rk_signal_relay_forward(RkSignalRelay *relay, int number, pid_t child)
{
    // These are about this process's own children and writes.
    if (number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ) {
        return;
    }
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT) {
        relay->expects_stop = number != SIGCONT;
    }
    if (!was_sent_to_all(relay, number) || getpgid(child) != getpgrp()) {
        kill(child, number);
    }
}

void rk_signal_take_default(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    bool is_stop = number == SIGTSTP;
    prctl(PR_SET_DUMPABLE, is_stop);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

bool rk_signal_relay_reap(RkSignalRelay *relay, pid_t child, int *wait_status)
{
    // Whoever stops the child alone will continue it alone, and would leave us stopped for good.
    if (waitpid(child, wait_status, WNOHANG | (relay->expects_stop ? WUNTRACED : 0)) != child) {
        return false;
    }
    if (WIFSTOPPED(*wait_status)) {
        relay->expects_stop = false;
        rk_signal_take_default(SIGTSTP);
        return false;
    }
    return true;
}
