#include "front_end/verdict/from_exception.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/positions.h"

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

static void add_other_details(RkVerdict *verdict, const RkVerdict *old, const RkRankSet *described)
{
    RK_FOREACH (const RkParty, detail, old->details) {
        if (!rk_rank_set_equal(detail->ranks, described)) {
            rk_verdict_add_detail(verdict, detail->ranks, detail->text, &detail->place);
        }
    }
}

RkVerdict *rk_verdict_blame_exception(RkVerdict *verdict, const RkReport *report)
{
    const RkStack *traceback = rk_report_find_exception(report);
    if (!traceback) {
        return verdict;
    }
    g_autoptr(RkVerdict) old = verdict;
    RkFailure failure = rk_failure_from_exception(traceback);
    const RkFrame *place = rk_stack_activity(traceback).place;
    g_autofree char *where = rk_place_phrase(place ? place : &(RkFrame){0});
    bool is_proven = old && old->certainty == RK_CERTAINTY_PROVEN;
    verdict =
        rk_verdict_new(RK_VERDICT_EXCEPTION, is_proven ? RK_CERTAINTY_PROVEN : RK_CERTAINTY_LIKELY,
                       "rank %u %s%s, and has not ended.%s%s", failure.rank, failure.text, where,
                       is_proven ? " " : "", is_proven ? old->summary : "");
    verdict->advice = rk_text_intern(
        "Python ends only once its threads and exit handlers have, and MPI_Finalize is one of "
        "those. `python -m mpi4py` aborts the job instead.");
    rk_verdict_add_culprit(verdict, traceback->ranks, place);
    rk_verdict_add_detail(verdict, traceback->ranks, failure.text, place);
    if (old) {
        add_other_details(verdict, old, traceback->ranks);
    }
    return verdict;
}

// Returns the ranks that have ended or are on their way out, and have raised nothing.
static RkRankSet *find_leavers(const RkReport *report)
{
    RkRankSet *leavers = rk_labels_ranks_with(report->unreached, RK_CAUSES(RK_UNREACHED_EXITED));
    g_autoptr(RkRankSet) raisers = rk_rank_set_new();
    RK_FOREACH (const RkStack, stack, report->stacks) {
        RkActivity activity = rk_stack_activity(stack);
        bool runs_script = activity.place && rk_frame_is_users(stack, activity.place);
        if (stack->exception) {
            rk_rank_set_add_all(raisers, stack->ranks);
        } else if (rk_stack_is_main(stack) && !stack->child &&
                   (!runs_script || (activity.mpi && activity.mpi_call.kind == RK_MPI_FINALIZE))) {
            rk_rank_set_add_all(leavers, stack->ranks);
        }
    }
    rk_rank_set_remove_all(leavers, raisers);
    return leavers;
}

RkVerdict *rk_verdict_blame_leavers(RkVerdict *verdict, const RkReport *report)
{
    const RkStack *traceback = rk_report_find_exception(report);
    RkActivity activity = traceback ? rk_stack_activity(traceback) : (RkActivity){0};
    g_autoptr(RkRankSet) leavers = find_leavers(report);
    if (!activity.mpi || !activity.place || rk_rank_set_is_empty(leavers) ||
        !(strstr(traceback->exception, "closed by peer") ||
          strstr(traceback->exception, "reset by peer"))) {
        return verdict;
    }
    g_autoptr(RkVerdict) old = verdict;
    g_autofree char *who = rk_rank_set_describe(leavers), *where = rk_place_phrase(activity.place);
    verdict = rk_verdict_new(RK_VERDICT_EXIT, RK_CERTAINTY_LIKELY,
                             "%s left the job while rank %u still waited in %s%s.", who,
                             rk_rank_set_next(traceback->ranks, 0), activity.mpi_call.name, where);
    verdict->advice = rk_text_intern("Every rank must make the same calls. Look for a branch, or a "
                                     "data set that gives one rank fewer batches.");
    // These ranks have exited, so they are shown at the call that they failed to make.
    rk_verdict_add_culprit(verdict, leavers, activity.place);
    rk_verdict_add_detail(verdict, leavers, "left without making this call", activity.place);
    add_other_details(verdict, old, leavers);
    return verdict;
}
