/* pending.h: the messages and waits that a report lists. Strings are interned. */
#pragma once

#include "common/model/envelope.h"

/** Whether the peer has begun the operation that completes a pending one. */
typedef enum {
    RK_PENDING_UNKNOWN,
    RK_PENDING_MATCHED,
    RK_PENDING_UNMATCHED,
} RkPendingState;

extern const RkEnum rk_pending_state_enum;

static inline const char *rk_pending_state_name(RkPendingState state)
{
    return rk_enum_name(&rk_pending_state_enum, state);
}

/** A send or receive that has not completed, or messages that were sent and not received. */
typedef struct {
    uint32_t rank;
    RkMessageOperation operation; /* Never a collective. */
    const char *call;             /* The call that began it. NULL if the sender is done with it. */
    const char *communicator;
    RkPendingState state;
    int32_t peer, tag; /* -1 for any. */
    int64_t bytes;     /* 0 if unknown. */
    int64_t count;     /* How many messages this stands for. */
    /* Where the user's code began it, if the rank has recorded that. These are not saved. */
    const char *file;
    uint32_t line;
} RkPending;

/** An edge of the wait-for graph: each of @ranks waits for @awaited. */
typedef struct {
    RkRankSet *ranks, *awaited;
    const char *call;
    bool any; /* One of @awaited would do. */
} RkWaitEdge;

extern const RkField rk_pending_fields[], rk_wait_edge_fields[];

/** Returns an empty array of RkWaitEdge, which owns their sets. */
GArray *rk_wait_edges_new(void);
