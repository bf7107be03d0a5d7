#include "front_end/verdict/from_exception.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

const RkStack *rk_report_find_exception(const RkReport *report)
{
    // Each host marks its own first exception. One that a communication call raised is probably the
    // consequence of another, so it is the last choice.
    const RkStack *found = NULL;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->exception && stack->failed &&
            (!found || (rk_stack_activity(found).mpi && !rk_stack_activity(stack).mpi))) {
            found = stack;
        }
    }
    return found;
}

RkFailure rk_failure_from_exception(const RkStack *traceback)
{
    return (RkFailure){rk_rank_set_next(traceback->ranks, 0), RK_VERDICT_EXCEPTION,
                       .text = rk_text_intern_printf("raised \"%s\"", traceback->exception)};
}

// Returns the ranks that have ended or are on their way out, and have raised nothing.
static RkRankSet *find_leavers(const RkReport *report)
{
    RkRankSet *leavers = rk_labels_ranks_with(report->unreached, RK_CAUSES(RK_UNREACHED_EXITED));
    g_autoptr(RkRankSet) raisers = rk_rank_set_new();
    RK_FOREACH (const RkStack, stack, report->stacks) {
        RkActivity activity = rk_stack_activity(stack);
        bool runs_script = activity.place && rk_frame_is_users(stack, activity.place);
        if (rk_stack_is_fatal_traceback(stack)) {
            rk_rank_set_add_all(raisers, stack->ranks);
        } else if (rk_stack_is_main(stack) && !stack->child && !stack->exception &&
                   (!runs_script || (activity.mpi && activity.mpi_call.kind == RK_MPI_FINALIZE))) {
            rk_rank_set_add_all(leavers, stack->ranks);
        }
    }
    rk_rank_set_remove_all(leavers, raisers);
    return leavers;
}

RkRankSet *rk_report_find_leavers(const RkReport *report)
{
    const RkStack *traceback = rk_report_find_exception(report);
    RkActivity activity = traceback ? rk_stack_activity(traceback) : (RkActivity){0};
    // These are gloo's and the kernel's own words.
    bool has_lost_peer = activity.mpi && activity.place &&
                         (strstr(traceback->exception, "closed by peer") ||
                          strstr(traceback->exception, "reset by peer"));
    return has_lost_peer ? find_leavers(report) : rk_rank_set_new();
}
