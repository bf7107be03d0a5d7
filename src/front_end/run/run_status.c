#include "front_end/run/run_status.h"

#include "front_end/run/run.h"

#include <signal.h>
#include <sys/wait.h>

void rk_run_status_note_ended_step(RkRunStatus *status, const RkJobLauncher *launcher, pid_t launch)
{
    status->n_ended_steps++;
    status->is_launch_a_launcher |= rk_process_is_launch_command(launch);
    status->may_step_give[(uint8_t)launcher->ended_status] = true;
}

// A step whose ranks were ended exits with the signal's number, as with MPICH, or with 128 more,
// or with its launcher's fixed status. Any other status is one that the launch has chosen itself.
static bool passes_on_ended_step(const RkRunStatus *status, int wait_status)
{
    int code = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    return status->n_ended_steps > 0 && code != 0 &&
           (status->is_launch_a_launcher || code % 128 == SIGTERM || code % 128 == SIGKILL ||
            (WIFEXITED(wait_status) && status->may_step_give[code]));
}

int rk_run_status_choose(const RkRunStatus *status, int wait_status, bool has_recovered)
{
    if (status->was_launch_ended || passes_on_ended_step(status, wait_status)) {
        return W_EXITCODE(RK_EXIT_HANG_ENDED, 0);
    }
    bool hides_failure = wait_status == 0 && status->has_own_job_failed && !has_recovered;
    return hides_failure ? W_EXITCODE(RK_EXIT_RANK_FAILED, 0) : wait_status;
}
