#include "node/control/breakpoints.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/float_catch.h"
#include "node/control/patch_set.h"
#include "node/control/python_orders.h"
#include "node/control/thread_sets.h"

bool rk_breakpoints_concern_children(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (breakpoint->spec.number != RK_START_BREAKPOINT &&
            !rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind)) {
            return true;
        }
    }
    return false;
}

bool rk_breakpoint_add_start(RkInferior *inferior)
{
    int number = 0;
    RK_FOREACH (const RkInferior, other, inferior->instance->inferiors) {
        const RkRankBreakpoint *shared =
            other->state < RK_ENDED ? rk_breakpoint_find(other, RK_START_BREAKPOINT) : NULL;
        number = shared ? shared->backend_number : number;
    }
    // A Fortran compiler generates main itself, and gives the user's program one of the other
    // names.
    static const char *const names[] = {"MAIN__", "MAIN_", "_QQmain", "main"};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !number; i++) {
        number = inferior->backend->breakpoint->insert_at_function(inferior, names[i]);
    }
    if (number) {
        rk_rank_breakpoints_add(
            inferior, &(RkBreakpointSpec){RK_START_BREAKPOINT, .is_temporary = true}, number);
    }
    return number != 0;
}

// Tests whether any live rank in the same gdb as @inferior has gdb's breakpoint @backend_number.
static bool is_needed(const RkInferior *inferior, int backend_number)
{
    RK_FOREACH (const RkInferior, other, inferior->instance->inferiors) {
        RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(other)) {
            if (other->state < RK_ENDED && breakpoint->backend_number == backend_number) {
                return true;
            }
        }
    }
    return false;
}

void rk_breakpoint_remove(RkInferior *inferior, uint32_t number)
{
    const RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, number);
    if (!breakpoint) {
        return;
    }
    rk_patch_set_clear(inferior);
    int backend_number = breakpoint->backend_number;
    g_array_remove_index(rk_rank_breakpoints(inferior),
                         breakpoint - (RkRankBreakpoint *)rk_rank_breakpoints(inferior)->data);
    rk_corrected_locations_drop(inferior->rank_process, number);
    if (!backend_number) {
        rk_python_send_orders(inferior->rank_process);
    } else if (backend_number == RK_FLOAT_CATCHPOINT) {
        rk_float_catch_update(inferior);
    } else if (!is_needed(inferior, backend_number)) {
        inferior->backend->breakpoint->remove(inferior, backend_number);
    } else if (number != RK_START_BREAKPOINT) {
        // This only saves time: a hit in a rank that lacks the breakpoint is passed over anyway.
        inferior->backend->breakpoint->disable_in_inferior(inferior->rank_process, backend_number);
    }
}

void rk_breakpoints_remove_all(RkInferior *inferior)
{
    rk_patch_set_clear(inferior);
    rk_corrected_locations_clear(inferior);
    while (!rk_inferior_is_worker(inferior) && rk_rank_breakpoints(inferior)->len > 0) {
        rk_breakpoint_remove(
            inferior,
            g_array_index(rk_rank_breakpoints(inferior), RkRankBreakpoint, 0).spec.number);
    }
}

static void apply_change(RkRankBreakpoint *breakpoint, const RkChangeBreakpoint *change)
{
    if (change->change == RK_BREAKPOINT_SET_CONDITION) {
        breakpoint->out_of_scope_at = 0;
        g_free(breakpoint->spec.condition);
        breakpoint->spec.condition = g_strdup(change->condition);
    } else {
        breakpoint->is_disabled = change->change == RK_BREAKPOINT_DISABLE;
    }
}

static void change_in_backend(GArray *edits, const RkChangeBreakpoint *change, RkAnswers *answers)
{
    const RkInferior *first = g_array_index(edits, RkBreakpointEdit, 0).inferior;
    first->backend->breakpoint->change(edits, rk_breakpoint_find(first, change->number)->spec.kind,
                                       change);
    RK_FOREACH_VALUE (const RkBreakpointEdit, edit, edits) {
        RkRankBreakpoint *breakpoint = rk_breakpoint_find(edit->inferior, change->number);
        g_autofree char *error = edit->error;
        if (error) {
            rk_inferior_refuse(edit->inferior, answers, &rk_debugger_text_schema,
                               &(RkDebuggerText){error});
        }
        // Enabling and disabling are recorded even if gdb failed, to agree with the front end. A
        // refused condition is not recorded.
        if (breakpoint && (!error || change->change != RK_BREAKPOINT_SET_CONDITION)) {
            apply_change(breakpoint, change);
        }
    }
}

// Tests whether gdb's @breakpoint is enabled in a live rank of @instance that is not among @except.
static bool is_enabled_elsewhere(const RkInstance *instance, const RkRankBreakpoint *breakpoint,
                                 const GPtrArray *except)
{
    RK_FOREACH (const RkInferior, other, instance->inferiors) {
        const RkRankBreakpoint *shared = rk_breakpoint_find(other, breakpoint->spec.number);
        bool is_excepted = false;
        RK_FOREACH (const RkInferior, inferior, except) {
            is_excepted |= inferior->rank_process == other->rank_process;
        }
        if (shared && other->state < RK_ENDED && !is_excepted && !shared->is_disabled &&
            shared->backend_number == breakpoint->backend_number) {
            return true;
        }
    }
    return false;
}

// A hit in a rank that has the breakpoint disabled is passed over anyway, but that costs a trap.
static void switch_locations(const RkInstance *instance, uint32_t number)
{
    RK_FOREACH (const RkInferior, rank, instance->inferiors) {
        RkRankBreakpoint *breakpoint = rk_breakpoint_find(rank, number);
        if (!breakpoint || breakpoint->backend_number <= 0 || rank->state >= RK_ENDED ||
            rk_inferior_is_worker(rank)) {
            continue;
        }
        const RkBreakpointOps *ops = rank->backend->breakpoint;
        bool are_off = breakpoint->is_disabled && is_enabled_elsewhere(instance, breakpoint, NULL);
        if (are_off != breakpoint->has_locations_off) {
            (are_off ? ops->disable_in_inferior
                     : ops->enable_in_inferior)(rank, breakpoint->backend_number);
        }
        breakpoint->has_locations_off = are_off;
    }
}

void rk_breakpoint_change(const GPtrArray *inferiors, const RkChangeBreakpoint *change,
                          RkAnswers *answers)
{
    g_autoptr(GArray) edits = g_array_new(false, false, sizeof(RkBreakpointEdit));
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, change->number);
        if (!breakpoint) {
            continue;
        }
        rk_patch_set_clear(inferior);
        if (change->change == RK_BREAKPOINT_DELETE) {
            rk_breakpoint_remove(inferior, change->number);
        } else if (change->change == RK_BREAKPOINT_SET_IGNORE_COUNT) {
            breakpoint->n_to_ignore = change->ignore_count;
        } else if (!breakpoint->backend_number) {
            apply_change(breakpoint, change);
            rk_python_send_orders(inferior->rank_process);
        } else if (breakpoint->backend_number == RK_FLOAT_CATCHPOINT) {
            apply_change(breakpoint, change);
            rk_float_catch_update(inferior);
        } else if (change->change == RK_BREAKPOINT_DISABLE &&
                   is_enabled_elsewhere(inferior->instance, breakpoint, inferiors)) {
            apply_change(breakpoint, change);
        } else {
            RkBreakpointEdit edit = {inferior, breakpoint->backend_number};
            g_array_append_val(edits, edit);
        }
    }
    if (edits->len > 0) {
        change_in_backend(edits, change, answers);
    }
    if (inferiors->len > 0) {
        switch_locations(((const RkInferior *)inferiors->pdata[0])->instance, change->number);
    }
}

RkBreakpointStatus rk_breakpoint_status_of(const RkBreakpointSpec *spec, RkBreakpointState state)
{
    return (RkBreakpointStatus){spec->number, spec->kind, spec->location, state,
                                .threads = spec->threads};
}

void rk_breakpoint_report(const RkInferior *inferior, const RkBreakpointStatus *status,
                          RkAnswers *answers)
{
    RkBreakpointStatus own = *status;
    own.lacks_threads = rk_inferior_lacks_threads(inferior, status->threads);
    (status->state == RK_BREAKPOINT_REFUSED ? rk_inferior_refuse : rk_inferior_reply)(
        inferior, answers, &rk_breakpoint_status_schema, &own);
}
