/* run_requests.c: serves the requests about resuming, stopping and ending ranks. */
#include "common/base/scoped.h"
#include "node/control/rank_call.h"
#include "node/control/run_control.h"
#include "node/gdb/convenience.h"

#include <signal.h>
#include <string.h>

static void resume(const RkRankCall *call)
{
    if (!strchr(call->argument, '$')) {
        rk_run_control_resume(call->inferiors, call->text, call->argument, call->answers);
        return;
    }
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        g_autofree char *argument = rk_convenience_rewrite(inferior, call->argument, NULL);
        rk_run_control_resume(&(GPtrArray){(gpointer *)&inferior, 1}, call->text, argument,
                              call->answers);
    }
}

static void halt(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_run_control_halt(inferior, "Halted");
    }
}

static void release(const RkRankCall *call)
{
    rk_run_control_release(call->pool, call->inferiors, call->answers);
}

// A job that has been released as a whole outlives the session.
static void disown(const RkRankCall *call)
{
    *call->is_launch = false;
}

static void send_signal(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        RK_FOREACH (const RkInferior, worker, inferior->workers) {
            rk_inferior_kill(worker, call->number == SIGKILL ? SIGKILL : 0);
        }
        // When many end at once, gdb does not tell of all.
        if (rk_inferior_kill(inferior, call->number) && call->number == SIGKILL) {
            rk_inferior_change(inferior, RK_ENDED, "Killed");
        }
    }
}

const RkRankHandler rk_run_handlers[] = {
    {"resume", resume, true},
    {"halt", halt},
    {"release", release, .is_for_parents = true},
    {"disown", disown},
    {"kill", send_signal, .is_for_parents = true},
    {NULL},
};
