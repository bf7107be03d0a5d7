#include "front_end/verdict/plain_cause.h"

#include "common/base/scoped.h"

const RkSchema rk_plain_cause_schema =
    RK_SCHEMA(PlainCause, RK_FIELD(RkPlainCause, ranks, RANKS),
              RK_FIELD(RkPlainCause, waiting, RANKS), RK_FIELD(RkPlainCause, host, TEXT),
              RK_FIELD(RkPlainCause, exception, TEXT), RK_FIELD(RkPlainCause, signal, TEXT));

static RkCauseKind kind_of_chains(const RkJudgement *judgement)
{
    RkCauseKind kind = RK_CAUSE_UNKNOWN;
    RK_FOREACH_VALUE (const RkChainEvidence, evidence, judgement->chains) {
        if (!rk_rank_set_intersects(evidence->ranks, judgement->culprits)) {
            continue;
        }
        if (rk_chain_has_wait(evidence->chain, RK_WAIT_GPU) ||
            rk_chain_has_wait(evidence->chain, RK_WAIT_GPU_BARRIER)) {
            kind = RK_CAUSE_GPU_WAIT;
        }
    }
    return kind;
}

static bool is_stopped(const RkRankFacts *facts)
{
    return facts->stop || facts->hindrance == RK_HINDRANCE_HALTED ||
           facts->doubt == RK_DOUBT_STOPPED;
}

static RkCauseKind choose_kind(const RkJudgement *judgement)
{
    switch (judgement->kind) {
    case RK_VERDICT_EXCEPTION:
        return RK_CAUSE_UNCAUGHT_EXCEPTION;
    case RK_VERDICT_LOST_NODE:
        return RK_CAUSE_LOST_NODE;
    case RK_VERDICT_IMBALANCE:
        return RK_CAUSE_SLOW_RANK;
    case RK_VERDICT_OUTLIER:
        return RK_CAUSE_ODD_RANK;
    default:
        break;
    }
    if (judgement->has_faulted) {
        return RK_CAUSE_STOPPED_RANK;
    }
    RkCauseKind inner = kind_of_chains(judgement);
    if (inner || rk_rank_set_is_empty(judgement->blame->waiters) ||
        rk_rank_set_is_empty(judgement->culprits)) {
        return inner;
    }
    if (rk_rank_set_is_empty(judgement->blame->ends)) {
        return RK_CAUSE_CYCLE;
    }
    const RkRankFacts *first = &judgement->job->ranks[rk_rank_set_next(judgement->culprits, 0)];
    return first->doubt == RK_DOUBT_GONE ? RK_CAUSE_LEFT_JOB
           : is_stopped(first)           ? RK_CAUSE_STOPPED_RANK
                                         : RK_CAUSE_ABSENT_RANK;
}

RkCause *rk_plain_cause_new(const RkJudgement *judgement)
{
    RkCauseKind kind = choose_kind(judgement);
    const RkBlame *blame = judgement->blame;
    uint32_t first = rk_rank_set_next(judgement->culprits, 0);
    const RkRankStop *stop =
        first < judgement->job->size ? judgement->job->ranks[first].stop : NULL;
    RkPlainCause facts = {
        .ranks = judgement->culprits,
        .waiting = judgement->shape_matters ? blame->waiters : NULL,
        .host = judgement->host,
        .exception = judgement->exception ? judgement->exception->exception : NULL,
        .signal = stop ? stop->signal : NULL,
    };
    // Nothing proves that some ranks of a cycle are more to blame than the others.
    bool is_inferred = kind == RK_CAUSE_CYCLE && !rk_rank_set_equal(facts.ranks, blame->waiters);
    RkCertainty certainty = !kind         ? RK_CERTAINTY_UNKNOWN
                            : is_inferred ? RK_CERTAINTY_LIKELY
                                          : RK_CERTAINTY_PROVEN;
    return rk_cause_new(kind, certainty, &rk_plain_cause_schema, &facts);
}
