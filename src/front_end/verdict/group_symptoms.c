#include "front_end/verdict/group_symptoms.h"

#include "common/base/scoped.h"
#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/group_waits.h"

static bool gave_up(const RkGroupWaits *waits, uint32_t rank)
{
    return rank < waits->size && waits->ranks[rank].gave_up;
}

static bool has_missed(const RkGroupWaits *waits, uint32_t victim, uint32_t rank)
{
    const RkGroupWait *wait = gave_up(waits, victim) ? waits->ranks[victim].waits : NULL;
    if (!wait || !wait->meeting) {
        return wait && wait->op->peer == (int32_t)rank;
    }
    return rk_rank_set_contains(wait->meeting->lacking, rank) &&
           !rk_rank_set_contains(wait->meeting->late, rank);
}

// A rank that has raised an exception may take longer to exit than its victims do.
static const RkStack *find_own_exception(const RkGroupWaits *waits)
{
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        const RkGroupThreads *threads = &waits->ranks[rank].threads;
        if (!threads->traceback || threads->activity.mpi || gave_up(waits, rank)) {
            continue;
        }
        for (uint32_t victim = 0; victim < waits->size; victim++) {
            if (has_missed(waits, victim, rank)) {
                return threads->traceback;
            }
        }
    }
    return NULL;
}

bool rk_failures_weed_symptoms(RkReport *report)
{
    if (!report->group_records->len ||
        g_array_index(report->failures, RkFailure, 0).kind == RK_VERDICT_TERMINATED) {
        return false;
    }
    g_autoptr(RkGroupWaits) waits =
        rk_group_waits_new(report, &(RkWaitHistory){0}, MIN(report->size, RK_MAX_RANKS));
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(RkFailure));
    RK_FOREACH_VALUE (const RkFailure, failure, report->failures) {
        g_array_append_vals(own, failure, !gave_up(waits, failure->rank));
    }
    const RkStack *traceback = own->len ? NULL : find_own_exception(waits);
    if (traceback) {
        RkFailure failure = rk_failure_from_exception(traceback);
        g_array_append_val(own, failure);
    }
    if (!own->len) {
        return true;
    }
    RK_FOREACH (RkStack, stack, report->stacks) {
        stack->failed = stack == traceback ||
                        (stack->failed && !gave_up(waits, rk_rank_set_next(stack->ranks, 0)));
    }
    g_array_append_vals(g_array_set_size(report->failures, 0), own->data, own->len);
    return false;
}

// A group that is not made yet has no record, so here only the error's text shows a timeout.
RkRankSet *rk_report_find_absent_from_setup(const RkReport *report)
{
    RkRankSet *absent = rk_rank_set_new();
    const RkStack *traceback = rk_report_find_exception(report);
    // These are PyTorch's own words.
    if (!traceback || !rk_stack_sets_up_group(traceback) ||
        !g_regex_match_simple("timed out|(wait|socket) timeout", traceback->exception,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        return absent;
    }
    uint32_t size = MIN(report->size, RK_MAX_RANKS);
    g_autofree RkGroupThreads *threads = rk_group_threads_survey(report, size);
    // A rank that waits in another call may be no member, and wait for the members.
    for (int takes_waiting = 0; takes_waiting < 2 && rk_rank_set_is_empty(absent);
         takes_waiting++) {
        for (uint32_t rank = 0; rank < size; rank++) {
            RkHostState state = threads[rank].state;
            if (!threads[rank].traceback &&
                (takes_waiting ? state >= RK_HOST_IN_GPU : state == RK_HOST_ELSEWHERE)) {
                rk_rank_set_add(absent, rank);
            }
        }
    }
    return absent;
}
