/* history.h: the collectives that ranks have called on one communicator. Everything here points
 * into the ledgers. */
#pragma once

#include "front_end/verdict/mpi_waits.h"

/** What some ranks have all done alike. */
typedef struct {
    RkRankSet *ranks;
    bool is_awaited;            /* They are among those that the wait is for. */
    const RkRankLedger *ledger; /* Of the first of them, to which the rest refers too. */
    int32_t local_rank;
    GPtrArray *runs;     /* RkMpiOperation, oldest first, from RkRankLedger.recent. Never empty. */
    GHashTable *sites;   /* From a site's id to its RkTally. */
    int64_t first, last; /* The numbers of the calls in @runs. */
    bool is_inside;      /* The last call has not returned. */
    bool has_left;       /* It waits in another MPI call, or has finalized. */
} RkHistory;

/** All calls ever from one site. */
typedef struct {
    const RkMpiOperation *first;
    int64_t times, last;
} RkTally;

/**
 * Returns the RkHistories of the @members of @comm, in time linear in their number. Those of the
 * @awaited are kept apart. If there are very many different ones, the later ranks are left out.
 */
GPtrArray *rk_histories_group(const RkMpiWaits *waits, uint64_t comm, const RkRankSet *members,
                              const RkRankSet *awaited);

/** Returns the entry that stands for call @number, or NULL if that is not remembered. */
const RkMpiOperation *rk_history_at(const RkHistory *history, int64_t number);

/** Returns the number of the last call that the entry @run stands for. */
int64_t rk_run_last(const RkMpiOperation *run);

/** Returns the tally of @site, or NULL if no call was ever made from there. */
const RkTally *rk_history_tally(const RkHistory *history, uint32_t site);

/** The first way in which two collectives that are paired break MPI's rules. */
typedef enum {
    RK_DIFFERS_NOT,
    RK_DIFFERS_IN_OPERATION,
    RK_DIFFERS_IN_ROOT,
    RK_DIFFERS_IN_DATATYPE,
    RK_DIFFERS_IN_COUNT,
    RK_DIFFERS_IN_OPERATOR,
} RkCallDifference;

RkCallDifference rk_collectives_compare(const RkMpiOperation *a, const RkMpiOperation *b);
