#include "front_end/watch/standby.h"

#include "common/base/error.h"
#include "common/base/shortage.h"
#include "common/base/task.h"
#include "front_end/watch/signal_relay.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    UNABLE_STATUS = 2,
};

typedef struct {
    pid_t launch;
    bool keeps_status;
} Standby;

// For when not even a signal relay can be had. Signals are blocked.
static void wait_plainly(RkShortage shortage G_GNUC_UNUSED, void *data)
{
    const Standby *standby = data;
    sigset_t all;
    sigfillset(&all);
    int status = 0;
    while (waitpid(standby->launch, &status, WNOHANG) == 0) {
        siginfo_t signal;
        // The terminal's signals come from the kernel, and reach the job too.
        if (sigtimedwait(&all, &signal, &(struct timespec){.tv_sec = 1}) > 0 &&
            signal.si_code <= SI_USER && signal.si_pid != getpid()) {
            kill(standby->launch, signal.si_signo);
        }
    }
    _exit(!standby->keeps_status ? UNABLE_STATUS
          : WIFSIGNALED(status)  ? 128 + WTERMSIG(status)
                                 : WEXITSTATUS(status));
}

// The exec frees the memory, ends the threads, and closes the connections to the agents, which then
// let the ranks go. The signals stay blocked.
static void stand_by(RkShortage shortage, void *data)
{
    static const char outlook[] = "rankle: the job goes on, no longer watched\n";
    const Standby *standby = data;
    rk_shortage_print(shortage);
    (void)!write(STDERR_FILENO, outlook, strlen(outlook));
    char launch[sizeof "2147483647"];
    (void)snprintf(launch, sizeof launch, "%d", standby->launch);
    execv("/proc/self/exe", (char *[]){"rankle", RK_STANDBY_COMMAND, launch,
                                       standby->keeps_status ? "keep-status" : NULL, NULL});
    wait_plainly(shortage, data);
}

void rk_standby_arm(pid_t launch, bool keeps_status)
{
    static Standby standby;
    standby = (Standby){launch, keeps_status};
    rk_shortage_set_last_resort(stand_by, &standby);
}

void rk_standby_disarm(void)
{
    rk_shortage_set_last_resort(NULL, NULL);
}

int rk_standby_run(char **arguments, GError **error)
{
    guint64 launch;
    if (!arguments[0] ||
        !g_ascii_string_to_unsigned(arguments[0], 10, 1, G_MAXINT, &launch, NULL) ||
        waitid(P_PID, launch, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "only Rankle itself starts this command");
        return W_EXITCODE(UNABLE_STATUS, 0);
    }
    Standby standby = {(pid_t)launch, arguments[1] != NULL};
    rk_shortage_set_last_resort(wait_plainly, &standby);
    g_autoptr(RkSignalRelay) signals = rk_signal_relay_new(NULL);
    if (!signals) {
        wait_plainly(RK_SHORTAGE_NONE, &standby);
    }
    int status;
    while (!rk_signal_relay_reap(signals, standby.launch, &status)) {
        rk_wait_for_fd(rk_signal_relay_fd(signals), G_IO_IN, RK_NO_DEADLINE);
        for (int number; (number = rk_signal_relay_next(signals, &(pid_t){0}));) {
            rk_signal_relay_forward(signals, number, standby.launch);
        }
    }
    rk_standby_disarm();
    return standby.keeps_status ? status : W_EXITCODE(UNABLE_STATUS, 0);
}
