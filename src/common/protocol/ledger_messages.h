/* ledger_messages.h: what a node tells the front end of its ranks' ledgers.
 *
 * Each round brings a summary of constant size. The ledgers stay on the node until the front end
 * asks for them. All times are of the front end's clock, and a round is known by its start. */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    int64_t start_us;    /* No node has copied a ledger for this round before this time, */
    int64_t last_end_us; /* and all had copied theirs for the round before by this one. */
} RkRoundTimes;

/** One job's ledgers on one node. "Settled" is as in RkRankState. */
typedef struct {
    int64_t progress; /* Changes with any rank's. 0 if there is no ledger. */
    uint32_t size;    /* Of MPI_COMM_WORLD. 0 if no rank knows it yet. */
    bool is_mixed;    /* The ledgers are not those of one MPI_COMM_WORLD. */
    uint32_t n_still, n_settled;
    uint32_t n_waiting; /* Settled ranks that wait in an MPI call or have begun to finalize. */
    uint32_t n_unsent;  /* Settled ranks whose ledgers have not been asked for since. */
    uint32_t
        fewest_needed;  /* A deadlock in a call on this node needs so many ranks waiting; or 0. */
    int64_t changed_us; /* The last round in which the set of settled ranks changed. */
    int64_t steady_us;  /* No settled rank has changed since this time. */
} RkLedgerSummary;

/** Every node sends a summary in every round, and its keys would be most of the JSON. */
GBytes *rk_ledger_summary_pack(RkLedgerSummary summary);

/** Returns zeros if @bytes are damaged. */
RkLedgerSummary rk_ledger_summary_unpack(GBytes *bytes);

typedef enum {
    RK_LEDGERS_NONE,
    /* From the last round, and only what is needed to find the stuck ranks: */
    RK_LEDGERS_SETTLED,
    RK_LEDGERS_STILL,
    /* All ranks, and all that explains a verdict: */
    RK_LEDGERS_ALL,   /* from the last round before any failure, */
    RK_LEDGERS_FRESH, /* or copied anew, with nothing known of the ranks' past. */
} RkLedgerChoice;

/** Request: the ledgers of a job. */
typedef struct {
    const char *job;
    RkLedgerChoice choice;
    int64_t
        known_us; /* The front end has the ledgers of the ranks that had settled by this round. */
    /* If not 0, asks which settled ranks have had @run_us to run since @run_since_us. */
    int64_t run_us, run_since_us;
} RkLedgersRequest;

typedef struct {
    GBytes *states;     /* From rk_ledgers_pack(); or NULL. */
    RkRankSet *kept;    /* The settled ranks that are left out because they are known; or NULL. */
    RkRankSet *has_run; /* Or NULL. */
} RkLedgersReply;

extern const RkSchema rk_round_times_schema, rk_ledgers_request_schema, rk_ledgers_reply_schema;
