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

static void resume_typed(const RkRankCall *call)
{
    const RkResume *request = call->body;
    g_autofree char *count = g_strdup_printf("%u", request->count);
    g_autofree char *argument = g_strconcat(request->is_plain ? "-plain " : "",
                                            request->count ? count : request->target, NULL);
    RkRankCall untyped = *call;
    untyped.text = rk_resume_verb_enum.values[request->verb];
    untyped.argument = argument;
    resume(&untyped);
}

static void kill_typed(const RkRankCall *call)
{
    RkRankCall untyped = *call;
    untyped.number = ((const RkKill *)call->body)->signal;
    send_signal(&untyped);
}

const RkRankHandler rk_run_handlers[] = {
    {"resume", resume, true},
    {"halt", halt},
    {"release", release, .is_for_parents = true},
    {"disown", disown},
    {"kill", send_signal, .is_for_parents = true},
    {.run = resume_typed, .needs_stop = true, .schema = &rk_resume_schema},
    {.run = halt, .schema = &rk_halt_schema},
    {.run = release, .is_for_parents = true, .schema = &rk_release_schema},
    {.run = disown, .schema = &rk_disown_schema},
    {.run = kill_typed, .is_for_parents = true, .schema = &rk_kill_schema},
    {NULL},
};
