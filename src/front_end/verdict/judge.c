#include "front_end/verdict/judge.h"

#include "common/base/scoped.h"
#include "front_end/verdict/cause_finders.h"
#include "front_end/verdict/deadlock_proof.h"
#include "front_end/verdict/group_judge.h"
#include "front_end/verdict/host_suspects.h"
#include "front_end/verdict/plain_cause.h"
#include "front_end/verdict/sources.h"

static void decide(RkJudgement *judgement, RkShape shape, RkVerdictKind kind)
{
    judgement->shape = shape;
    judgement->kind = kind;
    judgement->shape_matters = true;
}

static void replace_set(RkRankSet **set, const RkRankSet *with)
{
    RkRankSet *copy = rk_rank_set_copy(with);
    rk_rank_set_free(*set);
    *set = copy;
}

static bool all_move(const RkJobGraph *job, const RkRankSet *ranks)
{
    return !rk_rank_set_is_empty(ranks) && job->ranks[rk_rank_set_next(ranks, 0)].is_moving;
}

// Sets @judgement's stuck ranks by the @least evidence. Returns the stuck nodes, or NULL for none.
static bool *find_stuck(RkJudgement *judgement, RkEvidence least)
{
    g_autofree bool *is_stuck = rk_wait_graph_find_stuck(judgement->job->graph, least);
    rk_rank_set_free(judgement->stuck);
    judgement->stuck = rk_job_graph_stuck_ranks(judgement->job, is_stuck);
    return rk_rank_set_is_empty(judgement->stuck) ? NULL : g_steal_pointer(&is_stuck);
}

static void take_blame(RkJudgement *judgement, RkBlame *blame, RkShape shape)
{
    rk_blame_free(judgement->blame);
    judgement->blame = blame;
    decide(judgement, shape,
           !rk_rank_set_is_empty(judgement->stuck)     ? RK_VERDICT_DEADLOCK
           : all_move(judgement->job, blame->culprits) ? RK_VERDICT_IMBALANCE
                                                       : RK_VERDICT_STALL);
}

// Judges by what was counted or read. Returns false if that shows no wait for a rank that stands
// still.
static bool judge_known_waits(RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    g_autofree bool *is_stuck = find_stuck(judgement, RK_EVIDENCE_READ);
    judgement->has_proof =
        is_stuck && rk_deadlock_has_settled(job->waits, job->history, judgement->stuck);
    if (!judgement->has_proof && job->history->sees_through_halts) {
        g_free(is_stuck);
        is_stuck = find_stuck(judgement, RK_EVIDENCE_GUESSED);
        judgement->has_proof = is_stuck && job->history->was_proven;
    }
    g_autoptr(RkBlame) blame = rk_blame_find(job, is_stuck, RK_EVIDENCE_COUNTED);
    if (!blame || all_move(job, blame->ends)) {
        // What is left to prove is a deadlock inside a rank for which nobody waits.
        g_autoptr(RkRankSet) deadlocked = rk_job_graph_hindered(job, RK_HINDRANCE_THREADS);
        judgement->has_proof &= rk_rank_set_intersects(deadlocked, judgement->stuck);
        return false;
    }
    if (!is_stuck) {
        judgement->doubt = rk_deadlock_find_doubt(job, blame->waits);
    }
    take_blame(judgement, g_steal_pointer(&blame), RK_SHAPE_KNOWN_WAITS);
    if (!is_stuck && rk_groups_explain(judgement)) {
        judgement->kind = rk_groups_rate_waits(judgement);
    }
    if (!is_stuck && !judgement->doubt.doubt && job->group_waits->size) {
        judgement->doubt = rk_groups_find_doubt(judgement);
    }
    return true;
}

static bool judge_guessed_waits(RkJudgement *judgement)
{
    g_autofree bool *is_stuck = find_stuck(judgement, RK_EVIDENCE_GUESSED);
    g_autoptr(RkBlame) blame = rk_blame_find(judgement->job, NULL, RK_EVIDENCE_GUESSED);
    // Ranks that all wait alike may be waiting for one that was not read.
    if (!blame || (!is_stuck && rk_rank_set_equal(blame->culprits, judgement->roles->read))) {
        return false;
    }
    take_blame(judgement, g_steal_pointer(&blame), RK_SHAPE_GUESSED_WAITS);
    return true;
}

// Returns the ranks that stand still while the rest compute, or that stand apart from a majority.
static RkRankSet *find_outliers(const RkRankRoles *roles)
{
    const RkRankSet *moving = roles->report->moving;
    const RkPosition *largest = roles->positions->pdata[roles->positions->len - 1];
    if (!rk_rank_set_is_empty(moving)) {
        return rk_rank_set_count(roles->ranks[RK_ACTIVE]) == roles->n_read
                   ? rk_rank_roles_all_but(roles, moving)
                   : rk_rank_set_new();
    }
    return rk_rank_set_count(largest->ranks) * 2 > roles->n_read
               ? rk_rank_roles_all_but(roles, largest->ranks)
               : rk_rank_set_new();
}

static bool has_deliberate_stops(const RkWaitHistory *history)
{
    for (size_t i = 0; history->stops && i < history->stops->len; i++) {
        if (g_array_index(history->stops, RkRankStop, i).kind != RK_HALT_PLAIN) {
            return true;
        }
    }
    return false;
}

static void judge_stacks(RkJudgement *judgement)
{
    const RkReport *report = judgement->job->report;
    const RkRankRoles *roles = judgement->roles = rk_rank_roles_new(report);
    if (roles->n_read == 0 || judgement->has_proof) {
        return;
    }
    rk_source_stacks(judgement->job, roles);
    if (rk_rank_set_is_subset(roles->read, report->moving)) {
        decide(judgement, RK_SHAPE_PROGRESS, RK_VERDICT_PROGRESS);
        return;
    }
    if (judge_guessed_waits(judgement)) {
        return;
    }
    // Ranks that a debugger has stopped stand apart by the user's choice.
    bool has_stops = has_deliberate_stops(judgement->job->history);
    g_autoptr(RkRankSet) outliers = has_stops ? rk_rank_set_new() : find_outliers(roles);
    if (!rk_rank_set_is_empty(outliers)) {
        rk_rank_set_add_all(judgement->blame->culprits, outliers);
        decide(judgement, RK_SHAPE_OUTLIERS, RK_VERDICT_OUTLIER);
    } else if (has_stops || roles->n_read > 1 || rk_rank_set_is_empty(roles->ranks[RK_ACTIVE])) {
        decide(judgement, RK_SHAPE_UNDECIDED, RK_VERDICT_UNDECIDED);
    }
}

// A healthy job waits for kernels too, so they are blamed only if the job has stalled, or if some
// threads of a block wait at a barrier for the others.
static void follow_into_gpus(RkJudgement *judgement)
{
    judgement->chains = rk_chain_evidence_of_gpus(judgement->job->report);
    if (judgement->kind == RK_VERDICT_PROGRESS) {
        g_array_set_size(judgement->chains, 0);
    }
    RK_FOREACH_VALUE (const RkChainEvidence, evidence, judgement->chains) {
        judgement->kind = judgement->kind ? judgement->kind : RK_VERDICT_UNDECIDED;
        if (judgement->kind == RK_VERDICT_UNDECIDED &&
            rk_chain_has_wait(evidence->chain, RK_WAIT_GPU_BARRIER)) {
            judgement->kind = RK_VERDICT_STALL;
            judgement->shape_matters = evidence != (RkChainEvidence *)judgement->chains->data;
        }
        // A kernel may be a collective, which waits for another rank. That is likely if it has not
        // been read, or if most ranks have it and the rest do something else.
        uint32_t count = rk_rank_set_count(evidence->ranks), size = judgement->job->size;
        bool is_own_kernel =
            size == 1 || (evidence->chain->links->len > 1 && (count == size || 2 * count <= size));
        if (judgement->kind == RK_VERDICT_STALL && is_own_kernel) {
            rk_rank_set_add_all(judgement->culprits, evidence->ranks);
        }
    }
}

// Follows the waits into the ranks, to the thread, lock, child or kernel that holds each one up.
static void follow_chains(RkJudgement *judgement)
{
    const RkReport *report = judgement->job->report;
    const RkBlame *blame = judgement->blame;
    g_clear_pointer(&judgement->chains, g_array_unref);
    replace_set(&judgement->culprits, blame->culprits);
    g_autoptr(RkRankSet) faulty = rk_chains_find_faulty(report, blame->culprits);
    if (judgement->has_proof && judgement->shape == RK_SHAPE_KNOWN_WAITS) {
        g_autoptr(RkRankSet) involved = rk_rank_set_copy(blame->waiters);
        rk_rank_set_add_all(involved, blame->ends);
        judgement->chains = rk_chain_evidence_in(report, involved);
    } else if (!rk_rank_set_is_empty(faulty)) {
        if (judgement->has_proof) {
            rk_rank_set_keep(faulty, judgement->stuck);
        }
        judgement->shape_matters = !rk_rank_set_is_empty(blame->waiters) && report->size > 1 &&
                                   rk_rank_set_intersects(blame->culprits, faulty);
        judgement->kind = RK_VERDICT_DEADLOCK;
        replace_set(&judgement->culprits, faulty);
        judgement->chains = rk_chain_evidence_in(report, faulty);
    } else if (rk_rank_set_is_empty(blame->culprits)) {
        follow_into_gpus(judgement);
    } else {
        judgement->chains = rk_chain_evidence_in(report, blame->culprits);
    }
}

static bool means_hang(RkVerdictKind kind)
{
    return kind == RK_VERDICT_DEADLOCK || kind == RK_VERDICT_STALL || kind == RK_VERDICT_EXCEPTION;
}

static void declare_standstill(RkJudgement *judgement)
{
    decide(judgement, RK_SHAPE_STANDSTILL, RK_VERDICT_STALL);
    rk_blame_free(judgement->blame);
    judgement->blame = rk_blame_new();
    if (judgement->job->size == 1) {
        rk_rank_set_add_all(judgement->blame->culprits, judgement->roles->read);
    }
    follow_chains(judgement);
}

// One sample cannot tell a hang from a slow moment.
static bool hangs(const RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    if (judgement->shape == RK_SHAPE_PACE && !means_hang(judgement->kind)) {
        return false;
    }
    // A rank may have good reason to let the others wait for a while, as when it saves a model.
    bool is_plain = judgement->kind == RK_VERDICT_DEADLOCK || !job->group_waits->has_stacks;
    if (is_plain && rk_groups_explain(judgement) && rk_groups_have_lasted(judgement)) {
        return means_hang(judgement->kind);
    }
    bool has_lasted = judgement->shape == RK_SHAPE_KNOWN_WAITS && job->history->in_mpi
                          ? job->history->quiet_us >= RK_STANDSTILL_US
                          : job->report->samples > 1;
    return job->history->is_overdue ||
           (means_hang(judgement->kind) && (judgement->has_proof || has_lasted));
}

static RkRankSet *find_faulted(const RkJobGraph *job)
{
    RkRankSet *faulted = rk_rank_set_new();
    for (uint32_t rank = 0; job->history->stops && rank < job->size; rank++) {
        if (rk_rank_has_faulted(&job->ranks[rank])) {
            rk_rank_set_add(faulted, rank);
        }
    }
    return faulted;
}

// An exception explains all waits. A lost node, or a rank that a debugger holds at its fault,
// explains all that are not proven to be a deadlock.
static void blame_root_causes(RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    g_autoptr(RkRankSet) lost = rk_job_graph_hindered(job, RK_HINDRANCE_LOST);
    g_autoptr(RkRankSet) faulted = find_faulted(job);
    if (judgement->exception) {
        replace_set(&judgement->culprits, judgement->exception->ranks);
        judgement->shape_matters = judgement->has_proof;
    } else if (!judgement->has_proof && !rk_rank_set_is_empty(lost)) {
        judgement->kind = RK_VERDICT_LOST_NODE;
        judgement->host = rk_hosts_find_common(job->report, lost);
        replace_set(&judgement->culprits, lost);
        judgement->shape_matters = false;
    } else if (!judgement->has_proof && !rk_rank_set_is_empty(faulted)) {
        judgement->kind = RK_VERDICT_STALL;
        judgement->has_faulted = true;
        replace_set(&judgement->culprits, faulted);
        judgement->shape_matters = rk_rank_set_equal(judgement->blame->ends, faulted);
    } else {
        return;
    }
    g_array_set_size(judgement->chains, 0);
}

// A rank that is stopped has had no chance to make the call that others wait for.
static bool may_be_mistake(const RkJudgement *judgement)
{
    bool one_could_act = rk_rank_set_is_empty(judgement->culprits);
    RK_FOREACH_RANK (rank, judgement->culprits) {
        const RkRankFacts *facts = &judgement->job->ranks[rank];
        one_could_act |= !facts->stop && facts->doubt != RK_DOUBT_STOPPED;
    }
    return one_could_act &&
           (judgement->kind == RK_VERDICT_DEADLOCK || judgement->kind == RK_VERDICT_STALL);
}

static void find_cause(RkJudgement *judgement)
{
    const RkJobGraph *job = judgement->job;
    RkBlame blame = *judgement->blame;
    blame.culprits = judgement->culprits;
    // Waits that do not bear on the culprits show no mistake of theirs.
    g_autoptr(GPtrArray) no_waits = g_ptr_array_new();
    blame.waits = judgement->shape_matters ? blame.waits : no_waits;
    if (judgement->kind != RK_VERDICT_IMBALANCE) {
        g_clear_pointer(&judgement->cause, rk_cause_free); // A straggler is the lesser finding.
    }
    if (may_be_mistake(judgement)) {
        judgement->cause = rk_find_cause(
            &(RkCauseSearch){job->report, job->waits, job->threads, &blame, job->group_waits});
    }
    if (!judgement->cause) {
        judgement->cause = rk_plain_cause_new(judgement);
    } else if (judgement->cause->culprits) {
        replace_set(&judgement->culprits, judgement->cause->culprits);
    }
    judgement->cause->certainty = MIN(judgement->cause->certainty, judgement->certainty);
}

static RkJudgement *build_graph(RkReport *report, const RkWaitHistory *history)
{
    RkJudgement *judgement = g_new0(RkJudgement, 1);
    judgement->waits = rk_mpi_waits_new(history->ranks, history->size);
    judgement->threads = rk_rank_threads_survey(judgement->waits, report);
    judgement->blame = rk_blame_new();
    RkJobGraph *job = judgement->job =
        rk_job_graph_new(report, history, judgement->waits, judgement->threads);
    rk_source_debugger(job);
    rk_source_unreached(job);
    judgement->exception = rk_source_exception(job);
    rk_source_ledgers(job);
    rk_source_groups(job);
    rk_source_threads(job);
    return judgement;
}

RkJudgement *rk_judge(RkReport *report, const RkWaitHistory *history)
{
    RkJudgement *judgement = build_graph(report, history);
    if (!judge_known_waits(judgement) && !rk_groups_judge_rest(judgement)) {
        judge_stacks(judgement);
    }
    follow_chains(judgement);
    rk_groups_drop_loader_chains(judgement);
    judgement->has_proof &= judgement->kind == RK_VERDICT_DEADLOCK;
    if (judgement->exception) {
        judgement->kind = RK_VERDICT_EXCEPTION;
    } else if (history->is_overdue && !means_hang(judgement->kind) &&
               judgement->shape != RK_SHAPE_PACE) {
        declare_standstill(judgement);
    }
    judgement->hangs = hangs(judgement);
    blame_root_causes(judgement);

    judgement->certainty = judgement->has_proof                      ? RK_CERTAINTY_PROVEN
                           : judgement->kind == RK_VERDICT_UNDECIDED ? RK_CERTAINTY_UNKNOWN
                                                                     : RK_CERTAINTY_LIKELY;
    if (judgement->kind && judgement->kind != RK_VERDICT_PROGRESS) {
        find_cause(judgement);
    }
    if (judgement->kind != RK_VERDICT_LOST_NODE) {
        judgement->host = rk_hosts_find_suspect(report, judgement->culprits);
    }
    judgement->victims = rk_rank_set_copy(judgement->blame->waiters);
    rk_rank_set_remove_all(judgement->victims, judgement->culprits);
    return judgement;
}

void rk_judgement_free(RkJudgement *judgement)
{
    if (judgement) {
        rk_rank_set_free(judgement->culprits);
        rk_rank_set_free(judgement->victims);
        rk_cause_free(judgement->cause);
        rk_blame_free(judgement->blame);
        rk_rank_set_free(judgement->stuck);
        g_array_unref(judgement->chains);
        rk_job_graph_free(judgement->job);
        rk_rank_roles_free(judgement->roles);
        rk_mpi_waits_free(judgement->waits);
        g_free(judgement->threads);
        g_free(judgement);
    }
}

RkRankSet *rk_judge_suspect(const RkMpiWaits *waits)
{
    const RkWaitHistory history = {waits->ranks, waits->size};
    g_autoptr(RkJobGraph) job = rk_job_graph_new(NULL, &history, waits, NULL);
    rk_source_ledgers(job);
    rk_source_groups(job);
    g_autofree bool *is_stuck = rk_wait_graph_find_stuck(job->graph, RK_EVIDENCE_READ);
    return rk_job_graph_stuck_ranks(job, is_stuck);
}
