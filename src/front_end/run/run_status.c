#include "front_end/run/run_status.h"

#include "front_end/run/run.h"

#include <signal.h>
#include <sys/wait.h>

void rk_run_status_note_ended_step(RkRunStatus *status, const RkJobLauncher *launcher, pid_t launch)
{
    status->n_ended_steps++;
    status->is_launch_a_launcher |= rk_process_is_launch_command(launch);
    status->may_step_give_one |= launcher->exits_with_one;
}

// A step whose ranks were ended exits with the signal's number, as with MPICH, or with 128 more.
// Intel's mpirun gives 255. Any other status is one that the launch has chosen itself.
static bool passes_on_ended_step(const RkRunStatus *status, int wait_status)
{
    int code = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    return status->n_ended_steps > 0 && code != 0 &&
           (status->is_launch_a_launcher || code % 128 == SIGTERM || code % 128 == SIGKILL ||
            code == UINT8_MAX || (code == 1 && status->may_step_give_one));
}

int rk_run_status_choose(const RkRunStatus *status, int wait_status, bool has_recovered)
{
    if (status->was_launch_ended || passes_on_ended_step(status, wait_status)) {
        return W_EXITCODE(RK_EXIT_HANG_ENDED, 0);
    }
    bool hides_failure = wait_status == 0 && status->has_own_job_failed && !has_recovered;
    return hides_failure ? W_EXITCODE(RK_EXIT_RANK_FAILED, 0) : wait_status;
}
