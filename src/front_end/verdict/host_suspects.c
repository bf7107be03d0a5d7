#include "front_end/verdict/host_suspects.h"

const char *rk_hosts_find_common(const RkReport *report, const RkRankSet *ranks)
{
    const RkLabel *host = rk_labels_find(report->hosts, rk_rank_set_next(ranks, 0));
    return host && rk_rank_set_is_subset(ranks, host->ranks) ? host->text : NULL;
}

const char *rk_hosts_find_suspect(const RkReport *report, const RkRankSet *culprits)
{
    return report->hosts->items->len > 1 && rk_rank_set_count(culprits) > 1
               ? rk_hosts_find_common(report, culprits)
               : NULL;
}

RkRankSet *rk_hosts_find_losses_behind(const RkReport *report, RkVerdictKind kind,
                                       bool has_culprits)
{
    // A launcher ends the rest after a failure, which may have been where no agent saw it.
    if (kind == RK_VERDICT_KILLED || (kind == RK_VERDICT_TERMINATED && !has_culprits)) {
        return rk_labels_ranks_with(report->unreached,
                                    RK_CAUSES(RK_UNREACHED_LOST_NODE, RK_UNREACHED_LOST_AGENT));
    }
    switch (kind) {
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
