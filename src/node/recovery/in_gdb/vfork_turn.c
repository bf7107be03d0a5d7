#include "node/recovery/in_gdb/vfork_turn.h"

#include "common/base/scoped.h"

#include <sys/wait.h>

// Under `catch vfork` gdb may not stop the other threads at all.
#define MAX_TURN_US (2 * G_TIME_SPAN_SECOND)

static bool has_running_thread(const RkTracees *tracees, const RkTracedProcess *process)
{
    RK_FOREACH (const RkGdbTracee, tracee, tracees->threads) {
        if (tracee->process == process && !tracee->stop.code) {
            return true;
        }
    }
    return false;
}

void rk_vfork_turn_update(RkTracees *tracees)
{
    RkVforkTurn *turn = &tracees->vfork_turn;
    if (!turn->tid || tracees->is_in_round) {
        return;
    }
    const RkGdbTracee *parent = rk_tracees_find(tracees, turn->tid);
    if (!parent || (turn->reported_us &&
                    (!parent->stop.code || !has_running_thread(tracees, parent->process) ||
                     g_get_monotonic_time() > turn->reported_us + MAX_TURN_US))) {
        *turn = (RkVforkTurn){0};
    }
}

bool rk_vfork_turn_holds_back(RkTracees *tracees, const siginfo_t *info)
{
    RkVforkTurn *turn = &tracees->vfork_turn;
    const RkGdbTracee *tracee = rk_tracees_find(tracees, info->si_pid);
    if (!turn->tid && tracee && info->si_code == CLD_TRAPPED &&
        info->si_status >> 8 == PTRACE_EVENT_VFORK) {
        turn->tid = tracee->tid;
    }
    const RkGdbTracee *parent = turn->tid ? rk_tracees_find(tracees, turn->tid) : NULL;
    if (!parent) {
        return false;
    }
    if (tracee == parent && !turn->reported_us) {
        turn->reported_us = tracees->is_in_round ? 0 : g_get_monotonic_time();
        return !turn->reported_us;
    }
    return !tracee || tracee->process != parent->process;
}
