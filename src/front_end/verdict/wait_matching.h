/* wait_matching.h: what the files behind mpi_waits.h share. Each rk_match_ function fills in a wait
 * that has its rank and its operation. */
#pragma once

#include "front_end/verdict/mpi_waits.h"

/* comm_members.c */

/** The ranks of a communicator, a window or a file. */
typedef struct {
    const RkMpiGroup *members;
    bool counts_exact; /* On all of them. */
} RkCommunity;

/** Returns a new, empty group that @waits owns. */
RkMpiGroup *rk_mpi_group_new(RkMpiWaits *waits);

/** Returns @rank's record of @comm, or NULL. */
const RkComm *rk_comm_of_rank(const RkMpiWaits *waits, uint32_t rank, uint64_t comm);

/** Tests whether @rank has an exact record of @comm, but for gaps other than @harmful_gaps. */
bool rk_comm_is_exact(const RkMpiWaits *waits, uint32_t rank, uint64_t comm, uint32_t harmful_gaps);

/** Returns the ranks of @comm, of which @rank must be one. */
const RkCommunity *rk_community_obtain(RkMpiWaits *waits, uint32_t rank, uint64_t comm);

/** Adds to @ranks those of the RkMemberRun in @runs that belong to @comm. */
void rk_add_member_runs(RkRankSet *ranks, const GArray *runs, uint64_t comm);

/* collective_waits.c */

void rk_match_collective(RkMpiWaits *waits, RkMpiWait *wait);

/* window_waits.c */

/** Notes the locks that @ledger's rank holds. Call it for all ranks before rk_match_lock(). */
void rk_index_locks(RkMpiWaits *waits, const RkRankLedger *ledger);
void rk_match_lock(RkMpiWaits *waits, RkMpiWait *wait);

/** For an RK_OP_ACCESS or an RK_OP_EXPOSURE. */
void rk_match_epoch(RkMpiWaits *waits, RkMpiWait *wait);
