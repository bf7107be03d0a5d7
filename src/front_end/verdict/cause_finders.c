#include "front_end/verdict/cause_finders.h"

#include "common/base/scoped.h"
#include "front_end/verdict/chain_causes.h"
#include "front_end/verdict/collective_causes.h"
#include "front_end/verdict/group_causes.h"
#include "front_end/verdict/message_causes.h"
#include "front_end/verdict/window_causes.h"

// clang-format off
// A mistake that leads to others comes before them.
static const RkCauseFinder finders[] = {
    // Inside a rank.
    rk_find_dead_worker,
    rk_find_thread_deadlock,
    rk_find_held_file_lock,

    // Locks on windows.
    rk_find_window_lock,
    rk_find_unmatched_epoch,
    rk_find_unready_partitions,

    // Process groups.
    rk_find_group_cause,

    // Collectives and messages.
    rk_find_parting,
    rk_find_wrong_envelope,
    rk_find_lock_held_in_mpi, // After those, since a lock around MPI calls is often harmless.
    rk_find_missing_collective,
    rk_find_send_before_receive,

    NULL,
};
// clang-format on

// While the waits end at a rank that may still do what they wait for, nothing shows that another
// rank has made a mistake.
static bool blames_victims(const RkCauseSearch *search, const RkCause *cause)
{
    const RkRankSet *ends = search->blame->ends;
    if (!cause->culprits || rk_rank_set_intersects(cause->culprits, ends)) {
        return false;
    }
    RK_FOREACH_RANK (rank, ends) {
        const RkRankLedger *ledger =
            rank < search->waits->size ? search->waits->ranks[rank].ledger : NULL;
        if (ledger && ledger->phase == RK_PHASE_RUNNING && !rk_rank_ledger_call(ledger, 0)) {
            return true;
        }
    }
    return false;
}

// The awaited rank has itself sent a message that nearly fits, which is worth saying even so.
static bool is_near_miss(const RkCauseSearch *search, const RkCause *cause)
{
    RK_FOREACH (const RkMpiWait, wait, search->blame->waits) {
        if (wait->awaited && rk_operation_is_message(wait->op)) {
            return false;
        }
    }
    return cause->kind == RK_CAUSE_TAG_MISMATCH || cause->kind == RK_CAUSE_COMMUNICATOR_MISMATCH;
}

RkCause *rk_find_cause(const RkCauseSearch *search)
{
    for (const RkCauseFinder *find = finders; *find; find++) {
        g_autoptr(RkCause) cause = (*find)(search);
        if (cause && !blames_victims(search, cause)) {
            return g_steal_pointer(&cause);
        }
        if (cause && is_near_miss(search, cause)) {
            g_clear_pointer(&cause->culprits, rk_rank_set_free);
            return g_steal_pointer(&cause);
        }
    }
    return NULL;
}
