#include "front_end/verdict/from_hosts.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/positions.h"

// Returns the host that has all of @ranks, or NULL.
static const char *find_common_host(const RkReport *report, const RkRankSet *ranks)
{
    const RkLabel *host = rk_labels_find(report->hosts, rk_rank_set_next(ranks, 0));
    return host && rk_rank_set_is_subset(ranks, host->ranks) ? host->text : NULL;
}

// Returns the unreached ranks whose loss would explain the job's state better than its verdict.
static RkRankSet *find_losses_to_blame(const RkReport *report)
{
    const RkVerdict *verdict = report->verdict;
    const RkUnreachedCause *any_loss = RK_CAUSES(RK_UNREACHED_LOST_NODE, RK_UNREACHED_LOST_AGENT);
    if (report->failures->len == 0 || verdict->has_proof) {
        bool is_settled =
            verdict && (verdict->has_proof || verdict->certainty == RK_CERTAINTY_PROVEN ||
                        verdict->kind == RK_VERDICT_EXCEPTION);
        return is_settled ? rk_rank_set_new() : rk_labels_ranks_with(report->unreached, any_loss);
    }
    // A launcher ends the rest after a failure, which may have been where no agent saw it.
    if (verdict->kind == RK_VERDICT_KILLED ||
        (verdict->kind == RK_VERDICT_TERMINATED && !verdict->culprits->len)) {
        return rk_labels_ranks_with(report->unreached, any_loss);
    }
    switch (verdict->kind) {
    // A rank ends in these ways when its peer's node goes down. Losing only an agent ends no rank.
    case RK_VERDICT_TERMINATED:
    case RK_VERDICT_MPI_ERROR:
    case RK_VERDICT_EXIT:
    case RK_VERDICT_EXCEPTION:
        return rk_labels_ranks_with(report->unreached, RK_CAUSES(RK_UNREACHED_LOST_NODE));
    default:
        return rk_rank_set_new();
    }
}

static bool blame_lost(RkReport *report)
{
    g_autoptr(RkRankSet) lost = find_losses_to_blame(report);
    const RkLabel *first = rk_labels_find(report->unreached, rk_rank_set_next(lost, 0));
    if (!first) {
        return false;
    }
    g_autoptr(RkVerdict) old = report->verdict;
    g_autofree char *who = rk_rank_set_describe(lost);
    bool is_silent = first->cause == RK_UNREACHED_LOST_NODE;
    RkVerdict *verdict = report->verdict = rk_verdict_new(
        RK_VERDICT_LOST_NODE, RK_CERTAINTY_LIKELY, "%s %s unreached: %s%s.%s%s", who,
        rk_agree(lost, "is", "are"), first->text,
        rk_rank_set_equal(lost, first->ranks) ? "" : ", and other nodes are lost too",
        report->failures->len ? " " : "", report->failures->len ? old->summary : "");
    verdict->host = find_common_host(report, lost);
    verdict->advice = rk_text_intern(
        is_silent ? "Ranks wait for ever for those on a node that is down or cut off. Check the "
                    "node, and keep the job off it."
                  : "The node answered, so its ranks may still run. The OOM killer or a user may "
                    "have ended the agent; `rankle stacks` starts a new one.");
    rk_verdict_add_culprit(verdict, lost, NULL);
    rk_verdict_add_detail(verdict, lost, rk_agree(lost, "is unreached", "are unreached"), NULL);
    for (size_t i = 0; old && i < old->details->len; i++) {
        const RkParty *detail = old->details->pdata[i];
        if (!rk_rank_set_contains(lost, rk_rank_set_next(detail->ranks, 0))) {
            rk_verdict_add_detail(verdict, detail->ranks, detail->text, &detail->place);
        }
    }
    return true;
}

// A host is suspected only if it has several culprits, since a single one has to run somewhere.
static void suspect_common_host(const RkReport *report, RkVerdict *verdict)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    const char *host = report->hosts->items->len > 1 && rk_rank_set_count(culprits) > 1
                           ? find_common_host(report, culprits)
                           : NULL;
    if (!host) {
        return;
    }
    // A proven deadlock follows from the program's own calls, so the host is not to blame.
    bool is_programs = verdict->has_proof || (verdict->kind == RK_VERDICT_DEADLOCK &&
                                              verdict->certainty == RK_CERTAINTY_PROVEN);
    verdict->host = is_programs ? NULL : host;
    verdict->summary =
        rk_text_intern_printf("%s All the odd ranks run on %s%s.", verdict->summary, host,
                              is_programs ? "" : ", so that node is the suspect");
}

void rk_report_suspect_hosts(RkReport *report)
{
    if (!blame_lost(report) && report->verdict) {
        suspect_common_host(report, report->verdict);
    }
}
