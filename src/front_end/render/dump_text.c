#include "front_end/render/dump_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

RkVerdict *rk_dumps_word(RkDumpFinding finding, const RkVerdict *waits, const RkRankSet *read)
{
    g_autofree char *who = rk_rank_set_describe(read);
    if (finding == RK_DUMPS_AT_REST) {
        RkVerdict *verdict = rk_verdict_new(RK_VERDICT_UNDECIDED, RK_CERTAINTY_UNKNOWN,
                                            "the dumps of %s show no pending operation.", who);
        verdict->advice = rk_text_intern(
            "If the job hung, it did so outside the recorded calls: gloo records no sends or "
            "receives. `rankle stacks` shows where a running job stands.");
        return verdict;
    }
    RkVerdict *verdict =
        finding == RK_DUMPS_IN_FLIGHT
            ? rk_verdict_new(RK_VERDICT_PROGRESS, RK_CERTAINTY_LIKELY,
                             "the job was making progress: what is pending in the dumps of %s had "
                             "only just been enqueued.",
                             who)
            : rk_verdict_new(RK_VERDICT_UNDECIDED, RK_CERTAINTY_UNKNOWN,
                             "the dumps were taken at different moments, and those of the ranks "
                             "that the others wait for are out of date.");
    RK_FOREACH (const RkParty, detail, waits ? waits->details : NULL) {
        if (rk_rank_set_is_subset(detail->ranks, read)) {
            rk_verdict_add_detail(verdict, detail->ranks, detail->text, &detail->place);
        }
    }
    return verdict;
}
