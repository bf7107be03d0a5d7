/* calls.h: the MPI calls that are intercepted, and where each has its arguments. */
#pragma once

#include "common/rank_interface/ledger.h"

/** Calls of one family are recorded by the same code. */
typedef enum {
    RK_FAMILY_SEND, /* These two come first: they have a direct path. */
    RK_FAMILY_RECEIVE,
    RK_FAMILY_SENDRECV,
    RK_FAMILY_POLL_PROBE,
    RK_FAMILY_POST, /* Makes a request for one message. */
    RK_FAMILY_START,
    RK_FAMILY_WAIT,
    RK_FAMILY_TEST,
    RK_FAMILY_CANCEL,
    RK_FAMILY_REQUEST_FREE,
    RK_FAMILY_COLLECTIVE,
    RK_FAMILY_OPAQUE, /* Only its name is recorded, and the gap that it leaves. */

    /* The rest change a state. They count at any depth, and so do the calls made inside them. */
    RK_FAMILY_INIT, /* These three count while nothing is recorded, too. */
    RK_FAMILY_SESSION_INIT,
    RK_FAMILY_SESSION_FINALIZE,
    RK_FAMILY_FINALIZE,
    RK_FAMILY_ABORT,
    RK_FAMILY_COMM_FREE,
    RK_FAMILY_SET_NAME,
    RK_FAMILY_TYPE_FREE,
    RK_N_FAMILIES,
} RkFamily;

/** Positions of arguments count from 1; 0 means that the call has no such argument. */
typedef struct {
    const char *name;
    uint8_t id;
    uint8_t family;
    uint8_t kind; /* RkOpKind, of a call with one message. */
    uint16_t gap; /* RkGap */

    uint8_t comm;
    uint8_t peer, tag;  /* Of a collective, @peer is the root. */
    uint8_t count;      /* Its datatype follows it. Of a wait, the number of requests. */
    uint8_t root_count; /* Stands for @count at the root. */
    uint8_t source;     /* In MPI_Sendrecv; the tag follows it. */
    uint8_t source_count;
    uint8_t request, status, flag;
    uint8_t index;    /* Which one request completed. */
    uint8_t outcount; /* How many completed; their indices follow it. */
    uint8_t created;  /* The new communicator or window. */
    uint8_t text;     /* A string that tells concurrent creations apart. */

    bool large;        /* Counts are MPI_Count. */
    bool persistent;   /* The request needs MPI_Start. */
    bool peeks;        /* A completed request stays for a later wait. */
    bool on_window;    /* @comm is a window. */
    bool frees;        /* @comm points to the handle, which the call frees. */
    bool makes_window; /* @created is a window. */
    bool same_members; /* @created has the ranks of @comm, in the same order. */
    bool parentless;   /* No one communicator has all the ranks that take part, and only them. */
} RkCall;

// clang-format off
#define RK_MESSAGE(op) .kind = RK_OP_##op, .count = 2, .peer = 4, .tag = 5, .comm = 6
#define RK_PROBE(op) .kind = RK_OP_##op, .peer = 1, .tag = 2, .comm = 3
#define RK_WINDOW(at) .comm = (at), .makes_window = true, .same_members = true

/* A call and its twin with large counts. */
#define RK_SIZED(X, name, ...) X(name, __VA_ARGS__) X(name##_c, __VA_ARGS__, .large = true)

#define RK_SENDS(X, name, iname, op)                                                               \
    RK_SIZED(X, name, 6, SEND, RK_MESSAGE(op))                                                     \
    RK_SIZED(X, iname, 7, POST, RK_MESSAGE(op), .request = 7)                                      \
    RK_SIZED(X, name##_init, 7, POST, RK_MESSAGE(op), .request = 7, .persistent = true)

/* A collective of @n arguments, the last its communicator, and its nonblocking twin of @m. */
#define RK_COLLECTIVES(X, name, n, iname, m, ...)                                                  \
    RK_SIZED(X, name, n, COLLECTIVE, .comm = (n), __VA_ARGS__)                                     \
    RK_SIZED(X, iname, m, COLLECTIVE, .comm = (n), .request = (m), __VA_ARGS__)

#define RK_CREATES(X, name, n, ...) X(name, n, COLLECTIVE, .comm = 1, .created = (n), __VA_ARGS__)

/** Expands X(name without "MPI_", number of arguments, family, fields of RkCall...) for each. */
#define RK_CALLS(X)                                                                                \
    X(Init, 2, INIT, .comm = 0)                                                                    \
    X(Init_thread, 4, INIT, .comm = 0)                                                             \
    X(Finalize, 0, FINALIZE, .comm = 0)                                                            \
    X(Session_init, 3, SESSION_INIT, .comm = 0)                                                    \
    X(Session_finalize, 1, SESSION_FINALIZE, .comm = 0)                                            \
    X(Abort, 2, ABORT, .comm = 1)                                                                  \
    X(Type_free, 1, TYPE_FREE, .comm = 0)                                                          \
                                                                                                   \
    RK_SENDS(X, Send, Isend, SEND)                                                                 \
    RK_SENDS(X, Rsend, Irsend, SEND)                                                               \
    RK_SENDS(X, Ssend, Issend, SYNC_SEND)                                                          \
    RK_SENDS(X, Bsend, Ibsend, BUFFERED_SEND)                                                      \
    RK_SIZED(X, Recv, 7, RECEIVE, RK_MESSAGE(RECEIVE), .status = 7)                                \
    RK_SIZED(X, Irecv, 7, POST, RK_MESSAGE(RECEIVE), .request = 7)                                 \
    RK_SIZED(X, Recv_init, 7, POST, RK_MESSAGE(RECEIVE), .request = 7, .persistent = true)         \
    RK_SIZED(X, Sendrecv, 12, SENDRECV, .kind = RK_OP_SEND, .count = 2, .peer = 4, .tag = 5,       \
             .source_count = 7, .source = 9, .comm = 11, .status = 12)                             \
    RK_SIZED(X, Sendrecv_replace, 9, SENDRECV, .kind = RK_OP_SEND, .count = 2, .peer = 4,          \
             .tag = 5, .source_count = 2, .source = 6, .comm = 8, .status = 9)                     \
    RK_SIZED(X, Isendrecv, 12, OPAQUE, .comm = 11, .gap = RK_GAP_UNRECORDED)                       \
    RK_SIZED(X, Isendrecv_replace, 9, OPAQUE, .comm = 8, .gap = RK_GAP_UNRECORDED)                 \
    X(Probe, 4, RECEIVE, RK_PROBE(PROBE), .status = 4)                                             \
    X(Mprobe, 5, RECEIVE, RK_PROBE(RECEIVE), .status = 5)                                          \
    X(Iprobe, 5, POLL_PROBE, RK_PROBE(PROBE), .flag = 4, .status = 5)                              \
    X(Improbe, 6, POLL_PROBE, RK_PROBE(RECEIVE), .flag = 4, .status = 6)                           \
    RK_SIZED(X, Mrecv, 5, OPAQUE, .comm = 0)                                                       \
                                                                                                   \
    X(Start, 1, START, .request = 1)                                                               \
    X(Startall, 2, START, .count = 1, .request = 2)                                                \
    X(Wait, 2, WAIT, .request = 1, .status = 2)                                                    \
    X(Waitall, 3, WAIT, .count = 1, .request = 2, .status = 3)                                     \
    X(Waitany, 4, WAIT, .count = 1, .request = 2, .index = 3, .status = 4)                         \
    X(Waitsome, 5, WAIT, .count = 1, .request = 2, .outcount = 3, .status = 5)                     \
    X(Test, 3, TEST, .request = 1, .flag = 2, .status = 3)                                         \
    X(Testall, 4, TEST, .count = 1, .request = 2, .flag = 3, .status = 4)                          \
    X(Testany, 5, TEST, .count = 1, .request = 2, .index = 3, .flag = 4, .status = 5)              \
    X(Testsome, 5, TEST, .count = 1, .request = 2, .outcount = 3, .status = 5)                     \
    X(Request_get_status, 3, TEST, .request = 1, .flag = 2, .status = 3, .peeks = true)            \
    X(Cancel, 1, CANCEL, .request = 1)                                                             \
    X(Request_free, 1, REQUEST_FREE, .request = 1)                                                 \
                                                                                                   \
    X(Barrier, 1, COLLECTIVE, .comm = 1)                                                           \
    X(Ibarrier, 2, COLLECTIVE, .comm = 1, .request = 2)                                            \
    RK_COLLECTIVES(X, Bcast, 5, Ibcast, 6, .count = 2, .peer = 4)                                  \
    RK_COLLECTIVES(X, Reduce, 7, Ireduce, 8, .count = 3, .peer = 6)                                \
    RK_COLLECTIVES(X, Allreduce, 6, Iallreduce, 7, .count = 3)                                     \
    RK_COLLECTIVES(X, Scan, 6, Iscan, 7, .count = 3)                                               \
    RK_COLLECTIVES(X, Exscan, 6, Iexscan, 7, .count = 3)                                           \
    RK_COLLECTIVES(X, Reduce_scatter, 6, Ireduce_scatter, 7, .count = 0)                           \
    RK_COLLECTIVES(X, Reduce_scatter_block, 6, Ireduce_scatter_block, 7, .count = 3)               \
    RK_COLLECTIVES(X, Gather, 8, Igather, 9, .count = 2, .root_count = 5, .peer = 7)               \
    RK_COLLECTIVES(X, Gatherv, 9, Igatherv, 10, .peer = 8)                                         \
    RK_COLLECTIVES(X, Scatter, 8, Iscatter, 9, .count = 5, .root_count = 2, .peer = 7)             \
    RK_COLLECTIVES(X, Scatterv, 9, Iscatterv, 10, .peer = 8)                                       \
    RK_COLLECTIVES(X, Allgather, 7, Iallgather, 8, .count = 5)                                     \
    RK_COLLECTIVES(X, Allgatherv, 8, Iallgatherv, 9, .count = 0)                                   \
    RK_COLLECTIVES(X, Alltoall, 7, Ialltoall, 8, .count = 5)                                       \
    RK_COLLECTIVES(X, Alltoallv, 9, Ialltoallv, 10, .count = 0)                                    \
    RK_COLLECTIVES(X, Alltoallw, 9, Ialltoallw, 10, .count = 0)                                    \
    RK_COLLECTIVES(X, Neighbor_allgather, 7, Ineighbor_allgather, 8, .count = 0)                   \
    RK_COLLECTIVES(X, Neighbor_allgatherv, 8, Ineighbor_allgatherv, 9, .count = 0)                 \
    RK_COLLECTIVES(X, Neighbor_alltoall, 7, Ineighbor_alltoall, 8, .count = 0)                     \
    RK_COLLECTIVES(X, Neighbor_alltoallv, 9, Ineighbor_alltoallv, 10, .count = 0)                  \
    RK_COLLECTIVES(X, Neighbor_alltoallw, 9, Ineighbor_alltoallw, 10, .count = 0)                  \
                                                                                                   \
    RK_CREATES(X, Comm_dup, 2, .same_members = true)                                               \
    RK_CREATES(X, Comm_dup_with_info, 3, .same_members = true)                                     \
    X(Comm_idup, 3, COLLECTIVE, .comm = 1, .created = 2, .request = 3, .same_members = true)       \
    X(Comm_idup_with_info, 4, COLLECTIVE, .comm = 1, .created = 3, .request = 4,                   \
      .same_members = true)                                                                        \
    RK_CREATES(X, Comm_create, 3, .count = 0)                                                      \
    RK_CREATES(X, Comm_split, 4, .count = 0)                                                       \
    RK_CREATES(X, Comm_split_type, 5, .count = 0)                                                  \
    RK_CREATES(X, Cart_create, 6, .count = 0)                                                      \
    RK_CREATES(X, Cart_sub, 3, .count = 0)                                                         \
    RK_CREATES(X, Graph_create, 6, .count = 0)                                                     \
    RK_CREATES(X, Dist_graph_create, 9, .count = 0)                                                \
    RK_CREATES(X, Dist_graph_create_adjacent, 10, .count = 0)                                      \
    RK_CREATES(X, Intercomm_merge, 3, .count = 0)                                                  \
    RK_CREATES(X, Intercomm_create, 6, .tag = 5, .parentless = true)                               \
    X(Comm_create_group, 4, OPAQUE, .tag = 3, .created = 4, .parentless = true)                    \
    X(Comm_create_from_group, 5, OPAQUE, .text = 2, .created = 5, .parentless = true)              \
    X(Intercomm_create_from_groups, 8, OPAQUE, .text = 5, .created = 8, .parentless = true)        \
    X(Comm_spawn, 8, OPAQUE, .gap = RK_GAP_CONNECTED)                                              \
    X(Comm_spawn_multiple, 9, OPAQUE, .gap = RK_GAP_CONNECTED)                                     \
    X(Comm_accept, 5, OPAQUE, .gap = RK_GAP_CONNECTED)                                             \
    X(Comm_connect, 5, OPAQUE, .gap = RK_GAP_CONNECTED)                                            \
    X(Comm_join, 2, OPAQUE, .gap = RK_GAP_CONNECTED)                                               \
    X(Comm_free, 1, COMM_FREE, .comm = 1, .frees = true)                                           \
    X(Comm_disconnect, 1, COMM_FREE, .comm = 1, .frees = true)                                     \
    X(Comm_set_name, 2, SET_NAME, .comm = 1, .text = 2)                                            \
                                                                                                   \
    RK_SIZED(X, Win_create, 6, COLLECTIVE, RK_WINDOW(5), .created = 6)                             \
    RK_SIZED(X, Win_allocate, 6, COLLECTIVE, RK_WINDOW(4), .created = 6)                           \
    RK_SIZED(X, Win_allocate_shared, 6, COLLECTIVE, RK_WINDOW(4), .created = 6)                    \
    X(Win_create_dynamic, 3, COLLECTIVE, RK_WINDOW(2), .created = 3)                               \
    X(Win_fence, 2, COLLECTIVE, .comm = 2, .on_window = true)                                      \
    X(Win_free, 1, COLLECTIVE, .comm = 1, .on_window = true, .frees = true)                        \
    X(Win_set_name, 2, SET_NAME, .comm = 1, .text = 2, .on_window = true)

/** The same for calls outside the standard, whose names begin with "MPIX_". */
#define RK_EXTENSION_CALLS(X) X(Async_start, 3, OPAQUE, .gap = RK_GAP_CALLBACK)
// clang-format on

#define RK_CALL_ID(name, ...) RK_CALL_##name,
typedef enum {
    RK_NO_CALL,
    RK_CALLS(RK_CALL_ID) RK_EXTENSION_CALLS(RK_CALL_ID) RK_N_CALLS
} RkCallId;

_Static_assert((int)RK_N_CALLS <= (int)RK_LEDGER_CALLS, "a call's id must fit a byte");
