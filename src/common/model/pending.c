#include "common/model/pending.h"

#include <stddef.h>

const RkEnum rk_pending_state_enum =
    RK_OPEN_ENUM(PendingState, [RK_PENDING_UNKNOWN] = "unknown", [RK_PENDING_MATCHED] = "matched",
                 [RK_PENDING_UNMATCHED] = "unmatched");

const RkField rk_pending_fields[] = {
    {"rank", RK_FIELD_U32, offsetof(RkPending, rank), true},
    {"operation", RK_FIELD_ENUM, offsetof(RkPending, operation), true,
     .enumeration = &rk_message_operation_enum},
    {"call", RK_FIELD_TEXT, offsetof(RkPending, call)},
    {"peer", RK_FIELD_I32, offsetof(RkPending, peer), true},
    {"tag", RK_FIELD_I32, offsetof(RkPending, tag), true},
    {"communicator", RK_FIELD_TEXT, offsetof(RkPending, communicator), true},
    {"bytes", RK_FIELD_I64, offsetof(RkPending, bytes)},
    {"count", RK_FIELD_I64, offsetof(RkPending, count), true},
    {"state", RK_FIELD_ENUM, offsetof(RkPending, state), true,
     .enumeration = &rk_pending_state_enum},
    {NULL},
};

const RkField rk_wait_edge_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkWaitEdge, ranks), true},
    {"for", RK_FIELD_RANKS, offsetof(RkWaitEdge, awaited), true},
    {"call", RK_FIELD_TEXT, offsetof(RkWaitEdge, call), true},
    {"any", RK_FIELD_BOOL, offsetof(RkWaitEdge, any)},
    {NULL},
};

static void clear_edge(gpointer edge)
{
    rk_rank_set_free(((RkWaitEdge *)edge)->ranks);
    rk_rank_set_free(((RkWaitEdge *)edge)->awaited);
}

GArray *rk_wait_edges_new(void)
{
    GArray *edges = g_array_new(false, true, sizeof(RkWaitEdge));
    g_array_set_clear_func(edges, clear_edge);
    return edges;
}
