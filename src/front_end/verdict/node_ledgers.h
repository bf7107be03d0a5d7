/* node_ledgers.h: what the front end has of one job's ledgers: each node's last summary, and the
 * ledgers that it has fetched. It asks a node only for what it lacks. */
#pragma once

#include "common/model/rank_state.h"
#include "common/protocol/ledger_messages.h"

typedef struct {
    void *node; /* Stands for the node, and is only compared. */
    RkLedgerSummary summary;
} RkNodeSummary;

typedef void (*RkTakeLedgers)(void *node, const RkLedgersReply *reply, void *taker);

/** How the nodes are asked. */
typedef struct {
    /** Sends @request, which names no job, to @nodes. Passes each reply to @take, and returns when
     * no more will come. */
    void (*ask)(const RkLedgersRequest *request, const GPtrArray *nodes, RkTakeLedgers take,
                void *taker, void *data);
    void *data;
} RkLedgerSource;

typedef struct RkNodeLedgers RkNodeLedgers;

RkNodeLedgers *rk_node_ledgers_new(RkLedgerSource source);
void rk_node_ledgers_free(RkNodeLedgers *ledgers);

/**
 * Takes the RkNodeSummary of all nodes that answered in the round @round_us, and forgets the other
 * nodes. Returns the summary of the whole job, whose changed_us also covers lost nodes.
 */
RkLedgerSummary rk_node_ledgers_add_round(RkNodeLedgers *ledgers, const GArray *summaries,
                                          int64_t round_us);

/**
 * Fetches the ledgers of @choice, and returns the states by rank, for g_free(). The ledgers in
 * them last until the next fetch or round. *@size is 0 unless they are of one MPI_COMM_WORLD.
 */
RkRankState *rk_node_ledgers_fetch(RkNodeLedgers *ledgers, RkLedgerChoice choice, uint32_t *size);

/** Returns the settled ranks that have had @run_us to run since @since_us. */
RkRankSet *rk_node_ledgers_ask_run_time(RkNodeLedgers *ledgers, int64_t run_us, int64_t since_us);
