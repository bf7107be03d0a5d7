#include "node/control/state_changes.h"

#include "common/base/scoped.h"

typedef struct {
    bool is_shown_stopped; // The last change that this process has reported was a stop.
} Reported;

static void add_change(const RkInferior *inferior, const RkStateChange *change, RkAnswers *changes)
{
    if (inferior->rank == RK_FORMER_RANK) {
        return;
    }
    if (change->state == RK_LOST) {
        rk_inferior_refuse(inferior, changes, &rk_state_change_schema, change);
    } else {
        rk_inferior_reply(inferior, changes, &rk_state_change_schema, change);
    }
}

static void take_change(RkInferior *inferior, RkAnswers *changes)
{
    static const RkInferiorPart part = {sizeof(Reported)};
    Reported *reported = rk_inferior_part(inferior, &part);
    RkStateChange *change = g_steal_pointer(&inferior->change);
    if (change->state == RK_STOPPED || !rk_inferior_is_worker(inferior)) {
        add_change(inferior, change, changes);
        reported->is_shown_stopped = change->state == RK_STOPPED;
    } else if (reported->is_shown_stopped && inferior->rank_process->state == RK_RUNNING) {
        // The worker that was shown as stopped has resumed or ended, so report its rank as running.
        add_change(inferior, &(RkStateChange){RK_RUNNING}, changes);
        reported->is_shown_stopped = false;
    }
    rk_schema_free(&rk_state_change_schema, change);
}

void rk_state_changes_take(const GPtrArray *inferiors, RkAnswers *changes)
{
    // Stops come last, since one of a rank's processes may have resumed, and another stopped since.
    for (int wants_stops = 0; wants_stops < 2; wants_stops++) {
        RK_FOREACH (RkInferior, inferior, inferiors) {
            if (inferior->change && (inferior->change->state == RK_STOPPED) == wants_stops) {
                take_change(inferior, changes);
            }
        }
    }
}
