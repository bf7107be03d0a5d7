#include "front_end/verdict/verdict.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/failure_causes.h"
#include "front_end/verdict/from_chains.h"
#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/from_failure.h"
#include "front_end/verdict/from_stacks.h"
#include "front_end/verdict/positions.h"

static bool means_hang(const RkVerdict *verdict)
{
    return verdict && (verdict->kind == RK_VERDICT_DEADLOCK || verdict->kind == RK_VERDICT_STALL ||
                       verdict->kind == RK_VERDICT_EXCEPTION);
}

RkVerdict *rk_verdict_deepen(RkVerdict *verdict, const RkReport *report)
{
    return rk_verdict_blame_exception(rk_verdict_follow_chains(verdict, report), report);
}

void rk_report_conclude(RkReport *report)
{
    if (report->failures->len > 0) {
        rk_report_conclude_failure(report, NULL);
        return;
    }
    rk_report_sort(report);
    rk_verdict_free(report->verdict);
    report->verdict = rk_verdict_deepen(rk_verdict_from_stacks(report), report);
    // One sample cannot tell a hang from a slow moment.
    report->outcome =
        report->samples > 1 && means_hang(report->verdict) ? RK_OUTCOME_HANG : RK_OUTCOME_RUNNING;
}

void rk_report_conclude_failure(RkReport *report, RkVerdict *waits)
{
    rk_failures_find_causes(report);
    rk_report_sort(report);
    rk_verdict_free(report->verdict);
    report->verdict = rk_verdict_blame_leavers(rk_verdict_from_failure(report, waits), report);
    rk_verdict_free(waits);
    const RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    bool is_exit =
        first->kind == RK_VERDICT_EXIT || (first->kind == RK_VERDICT_EXCEPTION && !first->signal);
    report->outcome = rk_failure_is_kill(first) ? RK_OUTCOME_KILLED
                      : is_exit                 ? RK_OUTCOME_EXIT
                                                : RK_OUTCOME_CRASH;
}

void rk_report_add_later_failure(RkReport *report, const RkFailure *failure)
{
    RK_FOREACH_VALUE (const RkFailure, known, report->failures) {
        if (known->rank == failure->rank && !rk_failure_is_kill(known)) {
            return;
        }
    }
    g_array_append_vals(report->failures, failure, 1);
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(failure->rank);
    g_autofree char *text = g_strdup_printf("died of %s afterwards", failure->signal);
    rk_verdict_add_detail(report->verdict, ranks, text, NULL);
}

void rk_report_conclude_standstill(RkReport *report, int64_t quiet_us, bool in_mpi)
{
    report->outcome = RK_OUTCOME_HANG;
    if (means_hang(report->verdict)) {
        return;
    }
    g_autofree char *time = rk_duration_format(quiet_us);
    rk_verdict_free(report->verdict);
    RkVerdict *verdict = report->verdict =
        rk_verdict_new(RK_VERDICT_STALL, RK_CERTAINTY_LIKELY,
                       "no rank has %s for %s, and nothing shows that one holds up another.",
                       in_mpi ? "finished an MPI call" : "read or written anything", time);
    verdict->advice = rk_text_intern("If this job is just slow, give it a longer --hang-after.");
    g_autoptr(GPtrArray) positions = rk_positions_find(report);
    RK_FOREACH (const RkPosition, position, positions) {
        g_autofree char *text = rk_position_describe(position, in_mpi ? "MPI" : NULL);
        rk_verdict_add_detail(verdict, position->ranks, text, &position->place);
        if (report->size == 1) {
            rk_verdict_add_culprit(verdict, position->ranks, &position->place);
        }
    }
    report->verdict = rk_verdict_follow_chains(verdict, report);
}
