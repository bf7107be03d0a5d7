#include "front_end/matching/standstill.h"

#include "common/base/scoped.h"
#include "common/rank_interface/ledger.h"
#include "front_end/matching/message_matcher.h"

#include <string.h>

enum {
    ALWAYS_BUFFERED_BYTES = 256,
};

// Collectives without data may be slow for reasons of their own, such as files and callbacks. So
// may the program's operator.
static RkStandstill judge_collective(const RkTracedOp *op, double *bytes)
{
    const RkRound *round = op->round;
    bool is_missed = false, is_plain = strstr(op->site->call, "arrier");
    for (guint i = 0; i < round->members->len; i++) {
        const struct RkRoundEntry *entry = &round->entries[i];
        is_missed |= !entry->call;
        if (!entry->call || g_array_index(round->members, int, i) != op->owner->rank) {
            continue;
        }
        for (int j = 0; j < entry->call->n_sent + entry->call->n_received; j++) {
            is_plain = entry->call->reduction != RK_REDUCTION_OTHER;
            *bytes += (double)MAX(entry->data[j]->bytes, 0);
        }
    }
    if (round->is_void || (is_missed && !is_plain)) {
        return RK_STANDSTILL_LIKELY;
    }
    return is_missed ? RK_STANDSTILL_PROVEN : RK_STANDSTILL_NONE;
}

static RkStandstill judge_operation(const RkTracedOp *op, double *bytes)
{
    if (op->is_settled || op->flags & RK_TRACE_NEEDS_NO_PEER) {
        return RK_STANDSTILL_NONE;
    }
    if (op->round) {
        return judge_collective(op, bytes);
    }
    *bytes += op->data ? (double)MAX(op->data->bytes, 0) : 0;
    if (op->partner) {
        return RK_STANDSTILL_NONE;
    }
    if (op->flags & RK_TRACE_RECEIVES) {
        return rk_message_matcher_could_match(op) ? RK_STANDSTILL_NONE : RK_STANDSTILL_PROVEN;
    }
    bool is_synchronous = strstr(op->site->call, "Ssend") || strstr(op->site->call, "Issend");
    return rk_message_matcher_could_be_taken(op) ||
                   (op->data->bytes <= ALWAYS_BUFFERED_BYTES && !is_synchronous)
               ? RK_STANDSTILL_NONE
               : RK_STANDSTILL_PROVEN;
}

// The trace does not say which of a rank's operations MPI_Waitany has been given.
static bool may_end_wait(const RkTracedOp *op)
{
    return op->owner->waits_for_any &&
           (!op->owner->waits_for_receive || op->flags & RK_TRACE_RECEIVES);
}

static bool is_finalizing(const RkTracedRank *rank)
{
    return rank->finalize || rank->is_closed;
}

// A send or a collective may be complete already, while the rank waits for the rest of its
// requests. So it proves nothing unless all the others are stuck too.
static RkStandstill judge_rank(const RkTracedRank *rank, double *bytes)
{
    RkStandstill least = RK_STANDSTILL_PROVEN, most = RK_STANDSTILL_NONE;
    bool is_starved = false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, rank->operations);
    for (const RkTracedOp *op; g_hash_table_iter_next(&iterator, NULL, (gpointer *)&op);) {
        if (op->is_awaited || may_end_wait(op)) {
            RkStandstill state = judge_operation(op, bytes);
            is_starved |= state == RK_STANDSTILL_PROVEN && op->flags & RK_TRACE_RECEIVES;
            least = MIN(least, state);
            most = MAX(most, state);
        }
    }
    if (rank->waits_for_any) {
        most = MIN(most, least);
    }
    if (is_finalizing(rank)) {
        most = rank->is_closed ? RK_STANDSTILL_PROVEN : RK_STANDSTILL_LIKELY;
    }
    bool is_sure = !rank->is_not_alone && !rank->waits_for_more &&
                   (is_starved || least == RK_STANDSTILL_PROVEN);
    return is_sure ? most : MIN(most, RK_STANDSTILL_LIKELY);
}

RkStandstill rk_standstill_judge(const RkTracedJob *job, double *bytes)
{
    bool is_over = true;
    for (int i = 0; i < job->size; i++) {
        if (!job->ranks[i] || rk_traced_job_ignores_messages(job, i)) {
            return RK_STANDSTILL_NONE;
        }
        is_over &= is_finalizing(job->ranks[i]);
    }
    RkStandstill state = is_over ? RK_STANDSTILL_NONE : RK_STANDSTILL_PROVEN;
    *bytes = 0;
    for (int i = 0; state && i < job->size; i++) {
        RkStandstill own = judge_rank(job->ranks[i], bytes);
        state = MIN(state, own);
    }
    return state;
}

void rk_standstill_note(RkTracedJob *job)
{
    job->is_deadlocked = true;
    for (int i = 0; i < job->size; i++) {
        const RkTracedOp *first = NULL;
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, job->ranks[i]->operations);
        for (const RkTracedOp *op; g_hash_table_iter_next(&iterator, NULL, (gpointer *)&op);) {
            if (op->is_awaited && (!first || op->number < first->number) &&
                judge_operation(op, &(double){0}) == RK_STANDSTILL_PROVEN) {
                first = op;
            }
        }
        job->ranks[i]->stuck_at = first ? first->site : job->ranks[i]->waits_for_any;
    }
}

static bool is_explained(const RkTracedRank *rank)
{
    RK_FOREACH (const RkMpiMistake, mistake, rank->mistakes.list) {
        RkProblem problem = mistake->problem;
        if (problem == RK_PROBLEM_DEADLOCK || problem == RK_PROBLEM_NEVER_SENT ||
            (mistake->own.site == rank->stuck_at &&
             (problem == RK_PROBLEM_NEVER_RECEIVED || problem == RK_PROBLEM_SKIPPED_COLLECTIVE))) {
            return true;
        }
    }
    return false;
}

void rk_standstill_finish(RkTracedJob *job)
{
    bool needs_finding = job->is_deadlocked;
    for (int i = 0; needs_finding && i < job->size; i++) {
        needs_finding = !is_explained(job->ranks[i]);
    }
    for (int i = 0; needs_finding && i < job->size; i++) {
        if (job->ranks[i]->stuck_at) {
            rk_traced_job_blame(
                job, &(RkMpiMistake){RK_PROBLEM_STANDSTILL, {i, job->ranks[i]->stuck_at}});
        }
    }
}
