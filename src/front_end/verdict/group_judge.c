#include "front_end/verdict/group_judge.h"

#include "common/base/scoped.h"
#include "front_end/verdict/group_pace.h"

bool rk_groups_explain(const RkJudgement *judgement)
{
    const RkGroupWaits *waits = judgement->job->group_waits;
    for (uint32_t rank = 0; !judgement->roles && (rank = rk_rank_set_next(judgement->blame->waiters,
                                                                          rank)) < waits->size;
         rank++) {
        if (waits->ranks[rank].n_waits) {
            return true;
        }
    }
    return judgement->shape == RK_SHAPE_PACE;
}

static bool all_compute(const RkJobGraph *job, const RkRankSet *ranks)
{
    RK_FOREACH_RANK (rank, ranks) {
        if (job->ranks[rank].hindrance || !job->group_waits->ranks[rank].threads.computes) {
            return false;
        }
    }
    return !rk_rank_set_is_empty(ranks);
}

RkVerdictKind rk_groups_rate_waits(const RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    bool has_mismatch = false, has_other = false, gave_up = false;
    RK_FOREACH_RANK (rank, judgement->blame->waiters) {
        const RkGroupWait *wait = rk_group_wait_of(job->group_waits, rank);
        has_mismatch |= wait && rk_meeting_is_mismatch(wait->meeting);
        has_other |= job->group_waits->ranks[rank].threads.has_other || job->ranks[rank].polls;
        gave_up |= job->group_waits->ranks[rank].gave_up;
    }
    if (has_mismatch || (rk_rank_set_is_empty(judgement->blame->ends) && !has_other)) {
        return RK_VERDICT_DEADLOCK;
    }
    bool may_be_slow = !job->history->is_overdue && !gave_up && !job->report->failures->len;
    return may_be_slow && all_compute(job, judgement->blame->culprits) ? RK_VERDICT_IMBALANCE
                                                                       : RK_VERDICT_STALL;
}

bool rk_groups_have_lasted(const RkJudgement *judgement)
{
    RK_FOREACH_RANK (rank, judgement->blame->waiters) {
        if (!judgement->job->group_waits->ranks[rank].has_lasted) {
            return false;
        }
    }
    return true;
}

void rk_groups_drop_loader_chains(RkJudgement *judgement)
{
    const RkGroupWaits *waits = judgement->job->group_waits;
    for (guint i = judgement->chains->len; rk_groups_explain(judgement) && i-- > 0;) {
        const RkChainEvidence *evidence = &g_array_index(judgement->chains, RkChainEvidence, i);
        if (!evidence->chain->fault && evidence->chain->links->len <= 2 &&
            waits->ranks[rk_rank_set_next(evidence->ranks, 0)].threads.worker) {
            g_array_remove_index(judgement->chains, i);
        }
    }
}

RkOpenDoubt rk_groups_find_doubt(const RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    RkOpenDoubt found = {0};
    RK_FOREACH_RANK (rank, judgement->blame->waiters) {
        RkDoubt doubt = job->ranks[rank].doubt;
        if (doubt && (!found.doubt || found.doubt == RK_DOUBT_UNWATCHED)) {
            found = (RkOpenDoubt){doubt, rank};
        }
    }
    return found;
}

static void decide(RkJudgement *judgement, RkShape shape, RkVerdictKind kind)
{
    judgement->shape = shape;
    judgement->kind = kind;
    judgement->shape_matters = true;
}

static bool judge_straggler(RkJudgement *judgement)
{
    judgement->cause = rk_find_straggler(judgement->job->group_waits);
    if (judgement->cause) {
        rk_rank_set_add_all(judgement->blame->culprits, judgement->cause->culprits);
        decide(judgement, RK_SHAPE_PACE, RK_VERDICT_IMBALANCE);
    }
    return judgement->cause;
}

// Nobody is missing from the operations in which the @waiting ranks stand.
static void judge_unexplained(RkJudgement *judgement, const RkRankSet *waiting)
{
    const RkJobGraph *job = judgement->job;
    rk_rank_set_add_all(judgement->blame->waiters, waiting);
    bool has_lasted = rk_groups_have_lasted(judgement);
    RK_FOREACH_RANK (rank, waiting) {
        if (has_lasted && !job->ranks[rank].hindrance && !job->ranks[rank].is_moving &&
            !rk_group_wait_lacks_ranks(rk_group_wait_of(job->group_waits, rank))) {
            rk_rank_set_add(judgement->blame->culprits, rank);
        }
    }
    decide(judgement, RK_SHAPE_GROUP_WAITS, has_lasted ? RK_VERDICT_STALL : RK_VERDICT_UNDECIDED);
}

bool rk_groups_judge_rest(RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    const RkGroupWaits *waits = job->group_waits;
    g_autoptr(RkBlame) blame = waits->size > 1 && !judgement->has_proof
                                   ? rk_blame_find(job, NULL, RK_EVIDENCE_COUNTED)
                                   : NULL;
    if (waits->size < 2 || judgement->has_proof || (blame && blame->waits->len > 0)) {
        return false;
    }
    g_autoptr(RkRankSet) waiting = rk_rank_set_new();
    bool advances = false, is_held_up = false;
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        const RkGroupRank *entry = &waits->ranks[rank];
        advances |= entry->keeps_pace && !job->ranks[rank].stop;
        is_held_up |= entry->n_waits && entry->has_lasted && !entry->keeps_pace;
        if (entry->n_waits) {
            rk_rank_set_add(waiting, rank);
        }
    }
    if (blame && is_held_up) {
        rk_blame_free(judgement->blame);
        judgement->blame = g_steal_pointer(&blame);
        decide(judgement, RK_SHAPE_KNOWN_WAITS, RK_VERDICT_IMBALANCE);
    } else if (advances && !is_held_up) {
        if (!judge_straggler(judgement)) {
            decide(judgement, RK_SHAPE_PACE, RK_VERDICT_PROGRESS);
        }
    } else if (!rk_rank_set_is_empty(waiting)) {
        judge_unexplained(judgement, waiting);
    } else {
        return !waits->has_stacks && judge_straggler(judgement);
    }
    return true;
}
