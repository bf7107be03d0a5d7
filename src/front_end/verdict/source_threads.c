#include "common/base/scoped.h"
#include "front_end/verdict/sources.h"

// MPI's thread level may keep the holder's other threads from calling MPI, and so may its having
// finalized. Neither keeps them from releasing a lock.
static bool acts_only_through_mpi(const RkJobGraph *job, uint32_t holder)
{
    const RkRankLedger *ledger =
        holder < job->waits->size ? job->waits->ranks[holder].ledger : NULL;
    const RkRankWaits *waits = rk_thread_waits_find(job->report->thread_waits, holder);
    if (!ledger || ledger->phase != RK_PHASE_RUNNING || ledger->outside_signal || !waits) {
        return false;
    }
    RK_FOREACH (const RkThreadWait, thread, waits->threads) {
        if (thread->process == 0 && thread->waker == RK_WAKER_ANYTHING) {
            return false;
        }
    }
    return true;
}

// Tests that nothing but its own threads, or ranks that hold its file locks, can wake a rank.
static bool are_all_parked(const RkJobGraph *job, const RkRankWaits *waits)
{
    RK_FOREACH (const RkThreadWait, thread, waits->threads) {
        if (thread->process == 0 && rk_thread_wait_may_end_unaided(thread)) {
            return false;
        }
        RK_FOREACH (const RkAwaited, awaited, thread->awaited) {
            if (awaited->is_elsewhere && !acts_only_through_mpi(job, awaited->rank)) {
                return false;
            }
        }
    }
    return true;
}

// The handler for a signal such as SIGTERM could wake a thread, and have it shut the job down.
static bool is_only_outside_mpi(const RkJobGraph *job, uint32_t rank)
{
    const RkRankLedger *ledger = rank < job->waits->size ? job->waits->ranks[rank].ledger : NULL;
    return ledger && job->ranks[rank].doubt == RK_DOUBT_NO_WAIT &&
           ledger->phase == RK_PHASE_RUNNING && !ledger->outside_signal;
}

// The rank goes on only if one of the other ranks that its threads wait for does.
static void hold_rank(RkJobGraph *job, uint32_t rank, const RkRankWaits *waits)
{
    rk_job_graph_set_doubt(job, rank, RK_DOUBT_NONE);
    job->ranks[rank].is_waiting = true;
    uint32_t process =
        rk_wait_graph_add_node(job->graph, (RkWaitNode){RK_WAIT_NODE_PROCESS, RK_NEEDS_ONE, rank});
    rk_wait_graph_add_edge(job->graph,
                           (RkGraphEdge){rank, process, RK_EDGE_RELEASES, RK_EVIDENCE_READ});
    RK_FOREACH (const RkThreadWait, thread, waits->threads) {
        RK_FOREACH (const RkAwaited, awaited, thread->awaited) {
            if (awaited->is_elsewhere) {
                rk_wait_graph_add_edge(
                    job->graph,
                    (RkGraphEdge){process, awaited->rank, RK_EDGE_RELEASES, RK_EVIDENCE_READ});
            }
        }
    }
}

static void blame_holder(RkJobGraph *job, const RkChain *chain)
{
    RK_FOREACH_RANK (rank, chain->ranks) {
        if (rank < job->size && chain->holder_rank < job->size) {
            rk_wait_graph_add_edge(job->graph, (RkGraphEdge){rank, chain->holder_rank,
                                                             RK_EDGE_BLAMES, RK_EVIDENCE_READ});
        }
    }
}

void rk_source_threads(RkJobGraph *job)
{
    // A thread that sleeps on a condition that nothing explains may be woken by a library's thread.
    g_autoptr(RkRankSet) explained = rk_rank_set_new();
    RK_FOREACH (const RkChain, chain, job->report->chains) {
        if (chain->aside || !(chain->fault || chain->is_elsewhere)) {
            continue;
        }
        rk_rank_set_add_all(explained, chain->ranks);
        if (chain->fault) {
            rk_job_graph_hinder(job, chain->ranks, RK_HINDRANCE_THREADS);
        } else {
            blame_holder(job, chain);
        }
    }
    RK_FOREACH (const RkRankWaits, waits, job->report->thread_waits->items) {
        if (!are_all_parked(job, waits)) {
            continue;
        }
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(waits->ranks);
        rk_rank_set_keep(ranks, explained);
        RK_FOREACH_RANK (rank, ranks) {
            if (is_only_outside_mpi(job, rank)) {
                hold_rank(job, rank, waits);
            }
        }
    }
}
