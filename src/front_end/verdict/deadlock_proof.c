#include "front_end/verdict/deadlock_proof.h"

#include "common/base/scoped.h"

enum {
    // Every MPI buffers a send of this size. If such a send does not complete, the network is slow,
    // and the receiver is not to blame.
    ALWAYS_EAGER_BYTES = 256,
    // A rank may still be transferring a matched message above this size, however long it has
    // waited.
    PROMPT_BYTES = 1 << 20,
};

static RkDoubt doubt_callers(const RkRankLedger *ledger)
{
    bool waits = ledger->phase == RK_PHASE_FINALIZING;
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        if (caller->call && !caller->blocked) {
            return RK_DOUBT_UNKNOWN_CALL;
        }
        waits = waits || caller->blocked;
    }
    return waits ? RK_DOUBT_NONE : RK_DOUBT_NO_WAIT;
}

RkDoubt rk_deadlock_doubt(const RkRankState *state, const RkRankThreads *threads, bool is_halted)
{
    const RkRankLedger *ledger = state->ledger;
    if (!ledger) {
        return RK_DOUBT_NO_RECORD;
    }
    if (!rk_ledger_is_exact(ledger) || !state->still) {
        return ledger->gaps & ~RK_GAP_CONNECTED ? RK_DOUBT_GAP : RK_DOUBT_MOVING;
    }
    if (ledger->phase == RK_PHASE_FINALIZED) {
        return RK_DOUBT_NONE;
    }
    if (ledger->gone || ledger->aborted) {
        return RK_DOUBT_GONE;
    }
    if (is_halted || state->polling) {
        return is_halted ? RK_DOUBT_STOPPED : RK_DOUBT_POLLING;
    }
    RkDoubt doubt = doubt_callers(ledger);
    if (doubt == RK_DOUBT_UNKNOWN_CALL || !threads) {
        return doubt;
    }
    if (ledger->live_signal) {
        return RK_DOUBT_HANDLER;
    }
    return doubt                 ? doubt
           : !threads->confirmed ? RK_DOUBT_NO_STACK
           : threads->has_other  ? RK_DOUBT_OTHER_THREAD
                                 : RK_DOUBT_NONE;
}

RkMatch rk_deadlock_firmest_match(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    RkMatch firmest = RK_MATCH_UNKNOWN;
    RK_FOREACH_WAIT (wait, waits, rank) {
        firmest = wait->caller == caller ? MAX(firmest, wait->match) : firmest;
    }
    return firmest;
}

// A request that is not recorded may be a generalised one, whose callback MPI runs during the wait.
bool rk_deadlock_is_surely_held(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->caller == caller &&
            (wait->op->kind == RK_OP_UNKNOWN || wait->op->may_end_alone)) {
            return false;
        }
    }
    return !caller->needs_one && rk_deadlock_firmest_match(waits, rank, caller) == RK_MATCH_NEEDED;
}

bool rk_deadlock_is_surely_eager(const RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    return op->kind == RK_OP_SEND && op->peer != (int32_t)wait->rank && op->bytes >= 0 &&
           op->bytes <= ALWAYS_EAGER_BYTES;
}

bool rk_deadlock_may_end_unaided(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    bool one_holds = false;
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->caller != caller) {
            continue;
        }
        bool holds = wait->match >= RK_MATCH_MISSING && !rk_deadlock_is_surely_eager(wait);
        bool is_prompt = wait->match != RK_MATCH_UNKNOWN && wait->op->bytes >= 0 &&
                         wait->op->bytes <= PROMPT_BYTES;
        if (wait->op->may_end_alone || (!holds && (caller->needs_one || !is_prompt))) {
            return true;
        }
        one_holds |= holds;
    }
    return !one_holds;
}

int64_t rk_deadlock_bytes_under_way(const RkMpiWaits *waits, const RkRankSet *stuck)
{
    int64_t most = 0;
    bool all_need_others = true;
    RK_FOREACH_RANK (rank, stuck) {
        int64_t bytes = 0;
        RK_FOREACH_WAIT (wait, waits, rank) {
            if (wait->match <= RK_MATCH_FOUND || wait->op->kind == RK_OP_COLLECTIVE) {
                bytes += CLAMP(wait->op->bytes, 0, INT64_MAX - bytes);
            }
        }
        most = MAX(most, bytes);
        RK_FOREACH_VALUE (const RkCaller, caller, waits->ranks[rank].ledger->callers) {
            all_need_others &= !caller->blocked || rk_deadlock_is_surely_held(waits, rank, caller);
        }
    }
    return all_need_others ? 0 : most;
}

bool rk_deadlock_has_settled(const RkMpiWaits *waits, const RkWaitHistory *history,
                             const RkRankSet *stuck)
{
    if (history->settled && rk_rank_set_is_subset(stuck, history->settled)) {
        return true;
    }
    // The watcher times only what the ledgers show, and they do not show a rank that is held up by
    // its own threads. Then the time counts from when the last of the ranks made progress.
    int64_t together_us = INT64_MAX;
    bool is_held_inside = false;
    RK_FOREACH_RANK (rank, stuck) {
        together_us = MIN(together_us, waits->ranks[rank].still_us);
        is_held_inside |= waits->ranks[rank].ledger->phase == RK_PHASE_RUNNING &&
                          !rk_rank_ledger_call(waits->ranks[rank].ledger, 0);
    }
    if (!is_held_inside || together_us < RK_PROOF_WAIT_US) {
        return false;
    }
    int64_t needed_us =
        RK_PROOF_RUN_US + rk_deadlock_bytes_under_way(waits, stuck) / RK_SLOWEST_BYTES_PER_US;
    RK_FOREACH_RANK (rank, stuck) {
        const RkRankState *state = &waits->ranks[rank];
        if (rk_rank_ledger_call(state->ledger, 0) &&
            state->ran_us - (state->still_us - together_us) < needed_us) {
            return false;
        }
    }
    return true;
}

static RkOpenDoubt doubt_wait(const RkJobGraph *job, const RkMpiWait *wait)
{
    const RkRankLedger *ledger = job->waits->ranks[wait->rank].ledger;
    if (job->ranks[wait->rank].doubt) {
        return (RkOpenDoubt){job->ranks[wait->rank].doubt, wait->rank, ledger->gaps,
                             ledger->live_signal};
    }
    RK_FOREACH_VALUE (const RkComm, comm, ledger->comms) {
        if (comm->id == wait->op->comm && comm->gaps & ~RK_GAP_CONNECTED) {
            return (RkOpenDoubt){RK_DOUBT_GAP, wait->rank, comm->gaps};
        }
    }
    bool is_small = wait->match == RK_MATCH_MISSING && rk_deadlock_is_surely_eager(wait);
    return (RkOpenDoubt){is_small                        ? RK_DOUBT_SMALL_SEND
                         : wait->match == RK_MATCH_FOUND ? RK_DOUBT_MATCHED
                         : wait->op->may_end_alone       ? RK_DOUBT_SLOW_CALL
                                                         : RK_DOUBT_NONE,
                         wait->rank};
}

RkOpenDoubt rk_deadlock_find_doubt(const RkJobGraph *job, const GPtrArray *waits)
{
    RK_FOREACH (const RkMpiWait, wait, waits) {
        RkOpenDoubt doubt = doubt_wait(job, wait);
        if (doubt.doubt) {
            return doubt;
        }
    }
    return (RkOpenDoubt){0};
}
