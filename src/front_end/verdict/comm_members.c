/* Who belongs to a communicator, and whose record of it can be trusted. */
#include "common/base/scoped.h"
#include "front_end/verdict/comm_table.h"
#include "front_end/verdict/wait_matching.h"

bool rk_ledger_is_exact(const RkRankLedger *ledger)
{
    // Calls to spawned or connected jobs use communicators that are not recorded, so that gap
    // leaves the counts exact.
    return ledger->whole && !(ledger->gaps & ~RK_GAP_CONNECTED);
}

RkMpiGroup *rk_mpi_group_new(RkMpiWaits *waits)
{
    RkMpiGroup *group = g_new(RkMpiGroup, 1);
    *group = (RkMpiGroup){rk_rank_set_new(), waits->groups->len};
    g_ptr_array_add(waits->groups, group);
    return group;
}

const RkComm *rk_comm_of_rank(const RkMpiWaits *waits, uint32_t rank, uint64_t comm)
{
    const RkRankLedger *ledger = rank < waits->size ? waits->ranks[rank].ledger : NULL;
    for (guint i = 0; ledger && i < ledger->comms->len; i++) {
        if (g_array_index(ledger->comms, RkComm, i).id == comm) {
            return &g_array_index(ledger->comms, RkComm, i);
        }
    }
    return NULL;
}

bool rk_comm_is_exact(const RkMpiWaits *waits, uint32_t rank, uint64_t comm, uint32_t harmful_gaps)
{
    const RkComm *record = rk_comm_of_rank(waits, rank, comm);
    return record && !(record->gaps & harmful_gaps) &&
           rk_ledger_is_exact(waits->ranks[rank].ledger);
}

void rk_add_member_runs(RkRankSet *ranks, const GArray *runs, uint64_t comm)
{
    RK_FOREACH_VALUE (const RkMemberRun, run, runs) {
        for (uint32_t i = 0; run->comm == comm && i < run->count; i++) {
            rk_rank_set_add(ranks, run->first + i * run->stride);
        }
    }
}

const RkCommunity *rk_community_obtain(RkMpiWaits *waits, uint32_t rank, uint64_t comm)
{
    RkCommunity *community =
        rk_comm_table_obtain(waits->comms, (RkCommKey){comm}, sizeof *community);
    if (community->members) {
        return community;
    }
    RkMpiGroup *group = rk_mpi_group_new(waits);
    rk_add_member_runs(group->ranks, waits->ranks[rank].ledger->members, comm);
    community->members = group;
    community->counts_exact = rk_rank_set_contains(group->ranks, rank);
    RK_FOREACH_RANK (member, group->ranks) {
        community->counts_exact &= rk_comm_is_exact(waits, member, comm, UINT32_MAX);
    }
    return community;
}
