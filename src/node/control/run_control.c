#include "node/control/run_control.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "node/control/line_calls.h"
#include "node/control/post_mortem.h"
#include "node/control/python_entry.h"
#include "node/control/reversing.h"
#include "node/control/stepping.h"

// Returns whether @request cannot be served in @inferior, and then sets @refusal.
static bool find_refusal(RkInferior *inferior, const RkResume *request, RkRunRefusal *refusal)
{
    RkResumeVerb verb = request->verb;
    if (inferior->instance->has_cores) {
        *refusal = (RkRunRefusal){RK_RUN_REFUSAL_CORE_FILE};
        return true;
    }
    if (rk_resume_verb_is_reverse(verb)) {
        *refusal = (RkRunRefusal){0};
        return rk_reversing_find_refusal(inferior, verb, refusal);
    }
    char *name = verb == RK_RESUME_STEP && !request->is_plain ? request->target : NULL;
    if (name && (*name < '1' || *name > '9') && !rk_call_may_be_meant(inferior, name)) {
        *refusal = (RkRunRefusal){RK_RUN_REFUSAL_NO_SUCH_CALL, name};
        return true;
    }
    if (!rk_frame_is_python(&inferior->place) && rk_resume_verb_is_step(verb) &&
        verb != RK_RESUME_STEPI) {
        rk_python_entry_prepare_return(inferior);
    }
    if (!rk_frame_is_python(&inferior->place) || verb == RK_RESUME_CONTINUE ||
        verb == RK_RESUME_SIGNAL) {
        return false;
    }
    if (rk_post_mortem_find(inferior, inferior->thread)) {
        *refusal = (RkRunRefusal){RK_RUN_REFUSAL_POST_MORTEM};
        return true;
    }
    if (verb != RK_RESUME_NEXT && verb != RK_RESUME_STEP && verb != RK_RESUME_FINISH &&
        (verb != RK_RESUME_UNTIL || request->target)) {
        *refusal = (RkRunRefusal){RK_RUN_REFUSAL_NOT_FOR_PYTHON};
        return true;
    }
    *refusal = (RkRunRefusal){RK_RUN_REFUSAL_NO_PYTHON_HOOK,
                              .obstacle = rk_python_entry_prepare_step(inferior)};
    return refusal->obstacle != RK_PYTHON_OBSTACLE_NONE;
}

static void add_order(RkInferior *inferior, const RkResume *request, GArray *orders,
                      RkAnswers *answers)
{
    // The target is expanded for each rank and parsed again, since $rank may expand to a count.
    RkResume own = {request->verb, request->count, .is_plain = request->is_plain};
    if (request->target) {
        g_autofree char *target = inferior->backend->run->expand_target(inferior, request->target);
        rk_resume_set_argument(&own, target);
    }
    RkRunRefusal refusal;
    if (find_refusal(inferior, &own, &refusal)) {
        rk_inferior_refuse(inferior, answers, &rk_run_refusal_schema, &refusal);
    } else {
        RkResumeOrder order = rk_resume_verb_is_reverse(own.verb)
                                  ? rk_reversing_begin(inferior, &own)
                                  : rk_stepping_begin(inferior, &own);
        g_array_append_val(orders, order);
    }
    g_free(own.target);
}

// Those that fail for lack of symbols are added to @again, to be retried, unless that is NULL.
static void try_resume(const GPtrArray *inferiors, const RkResume *request, GPtrArray *again,
                       RkAnswers *answers)
{
    g_autoptr(GArray) orders = g_array_new(false, false, sizeof(RkResumeOrder));
    RK_FOREACH (RkInferior, inferior, inferiors) {
        add_order(inferior, request, orders, answers);
    }
    if (orders->len > 0) {
        RkResumeOrder *first = &g_array_index(orders, RkResumeOrder, 0);
        first->inferior->backend->run->resume(first, orders->len);
    }
    RK_FOREACH_VALUE (const RkResumeOrder, order, orders) {
        RkInferior *inferior = order->inferior;
        g_autofree char *error = order->error;
        if (error) {
            rk_stepping_end(inferior);
            rk_reversing_end(inferior);
        }
        if (again && order->lacks_symbols) {
            g_ptr_array_add(again, inferior);
        } else if (error) {
            rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema,
                               &(RkDebuggerText){g_strchomp(error)});
        } else if (inferior->state < RK_ENDED) {
            rk_inferior_set_running(inferior);
        }
    }
}

void rk_run_control_resume(const GPtrArray *inferiors, const RkResume *request, RkAnswers *answers)
{
    // finish, advance and `until LOCATION` need the caller's frame.
    if (request->verb == RK_RESUME_FINISH || request->verb == RK_RESUME_ADVANCE ||
        (request->verb == RK_RESUME_UNTIL && request->target)) {
        rk_native_stacks_prepare_unwinding(inferiors);
    }
    g_autoptr(GPtrArray) again = g_ptr_array_new();
    try_resume(inferiors, request, again, answers);
    if (again->len > 0) {
        ((RkInferior *)again->pdata[0])->backend->inspect->read_all_symbols(again);
        try_resume(again, request, NULL, answers);
    }
}

void rk_run_control_halt_for_abort(RkInferior *inferior, pid_t tid, RkAbortCause cause)
{
    inferior->thread = inferior->backend->inspect->find_thread(inferior, tid, inferior->thread);
    rk_stepping_halt_for_abort(inferior, cause);
    g_autoptr(GPtrArray) only = RK_LIST(inferior);
    rk_inferiors_pause(only);
}
