/* run_requests.c: serves the requests about resuming, stopping and ending ranks. */
#include "common/base/scoped.h"
#include "node/control/rank_call.h"
#include "node/control/release.h"
#include "node/control/run_control.h"
#include "node/control/stepping.h"
#include "node/control/used_variables.h"
#include "node/control/worker_group.h"

#include <signal.h>

static void resume(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_used_variables_check(inferior);
    }
    rk_run_control_resume(call->inferiors, call->body, call->answers);
}

static void halt(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_stepping_halt(inferior, RK_STOP_HALT, false);
    }
}

static void release(const RkRankCall *call)
{
    rk_release_ranks(call->inferiors, call->answers);
}

// A job that has been released as a whole outlives the session.
static void disown(const RkRankCall *call)
{
    *call->is_launch = false;
}

static void send_signal(const RkRankCall *call)
{
    int signal = ((const RkKill *)call->body)->signal;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        RK_FOREACH (const RkInferior, worker, rk_workers_list(inferior)) {
            rk_inferior_kill(worker, signal == SIGKILL ? SIGKILL : 0);
        }
        // When many processes end at once, gdb does not report every exit.
        if (rk_inferior_kill(inferior, signal) && signal == SIGKILL) {
            rk_inferior_set_ended(inferior, &(RkEnd){RK_END_KILLED});
        }
    }
}

const RkRankHandler rk_run_handlers[] = {
    {.run = resume, .schema = &rk_resume_schema, .needs_stop = true},
    {.run = halt, .schema = &rk_halt_schema},
    {.run = release, .schema = &rk_release_schema, .is_for_parents = true},
    {.run = disown, .schema = &rk_disown_schema},
    {.run = send_signal, .schema = &rk_kill_schema, .is_for_parents = true},
    {NULL},
};
