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
    RK_FAMILY_READY, /* Marks partitions of a send as ready. */
    RK_FAMILY_COLLECTIVE,
    RK_FAMILY_LOCK,
    RK_FAMILY_UNLOCK,
    RK_FAMILY_FLUSH,
    RK_FAMILY_TRANSFER, /* Puts, gets or accumulates. */
    RK_FAMILY_WIN_POST,
    RK_FAMILY_WIN_START,
    RK_FAMILY_WIN_COMPLETE,
    RK_FAMILY_WIN_WAIT,
    RK_FAMILY_OPAQUE, /* Only its name is recorded, and the gap that it leaves. */

    /* The rest change a state. They count at any depth, and so do the calls made inside them. */
    RK_FAMILY_INIT, /* These three count while nothing is recorded, too. */
    RK_FAMILY_SESSION_INIT,
    RK_FAMILY_SESSION_FINALIZE,
    RK_FAMILY_FINALIZE,
    RK_FAMILY_ABORT,
    RK_FAMILY_COMM_FREE,
    RK_FAMILY_SET_NAME,
    RK_FAMILY_TYPE_READY, /* Leaves a datatype ready for use, perhaps under a new name. */
    RK_FAMILY_TYPE_FREE,
    RK_N_FAMILIES,
} RkFamily;

/** Positions of arguments count from 1; 0 means that the call has no such argument. */
typedef struct {
    const char *name;
    uint16_t id;
    uint8_t family;
    uint8_t kind; /* RkOpKind, of a call with one message. */
    uint16_t gap; /* RkGap */

    uint8_t comm;       /* Or the window or file; see @comm_kind. */
    uint8_t buffer;     /* Of a message. */
    uint8_t peer, tag;  /* Of a collective, @peer is the root. */
    uint8_t count;      /* Its datatype follows it. Of a wait, the number of requests. */
    uint8_t root_count; /* Stands for @count at the root. */
    uint8_t reduction;  /* The MPI_Op. */
    uint8_t partitions; /* How many there are, or how many become ready. */
    uint8_t range;      /* The first partition that becomes ready; the last follows it. */
    uint8_t lock_type, assertion, group;
    uint8_t datatype; /* Of a call on a datatype itself; see @by_value. */
    uint8_t source;   /* In MPI_Sendrecv; the tag follows it. */
    uint8_t source_buffer, source_count;
    uint8_t request, status, flag;
    uint8_t index;    /* Which one request completed. */
    uint8_t outcount; /* How many completed; their indices follow it. */
    uint8_t created;  /* The new communicator, window or file; see @created_kind. */
    uint8_t text;     /* A name, or a string that tells concurrent creations apart. */

    uint8_t comm_kind, created_kind; /* RkCommKind */
    bool large;                      /* Counts are MPI_Count. */
    bool persistent;                 /* The request needs MPI_Start. */
    bool peeks;                      /* A completed request stays for a later wait. */
    bool by_value;                   /* @request or @datatype is the handle, and not its address. */
    bool local;                      /* A flush that does not wait for the target. */
    bool fetches; /* A transfer that reads its target. The displacement follows @peer. */
    bool among_neighbours;
    bool frees;        /* @comm points to the handle, which the call frees. */
    bool same_members; /* @created has the ranks of @comm, in the same order. */
    bool parentless;   /* No one communicator has all the ranks that take part, and only them. */
} RkCall;

// clang-format off
#define RK_MESSAGE(op) .kind = RK_OP_##op, .buffer = 1, .count = 2, .peer = 4, .tag = 5, .comm = 6
#define RK_PROBE(op) .kind = RK_OP_##op, .peer = 1, .tag = 2, .comm = 3
#define RK_WINDOW(at) .comm = (at), .created_kind = RK_COMM_WINDOW, .same_members = true
#define RK_ON_WINDOW(at) .comm = (at), .comm_kind = RK_COMM_WINDOW
#define RK_ON_FILE .comm = 1, .comm_kind = RK_COMM_FILE
#define RK_EXCHANGE(n) RK_MESSAGE_SENT, .source_buffer = 6, .source_count = 7, .source = 9, .comm = (n)
#define RK_REPLACE(n) RK_MESSAGE_SENT, .source_buffer = 1, .source_count = 2, .source = 6, .comm = (n)
#define RK_MESSAGE_SENT .kind = RK_OP_SEND, .buffer = 1, .count = 2, .peer = 4, .tag = 5
#define RK_PARTITIONED(op)                                                                         \
    .kind = RK_OP_##op, .buffer = 1, .partitions = 2, .count = 3, .peer = 5, .tag = 6, .comm = 7,  \
    .request = 9, .persistent = true, .large = true

/* A call and its twin with large counts. */
#define RK_SIZED(X, name, ...) X(name, __VA_ARGS__) X(name##_c, __VA_ARGS__, .large = true)

#define RK_SENDS(X, name, iname, op)                                                               \
    RK_SIZED(X, name, 6, SEND, RK_MESSAGE(op))                                                     \
    RK_SIZED(X, iname, 7, POST, RK_MESSAGE(op), .request = 7)                                      \
    RK_SIZED(X, name##_init, 7, POST, RK_MESSAGE(op), .request = 7, .persistent = true)

#define RK_PERSISTENT(at) .request = (at), .persistent = true

/* A collective of @n arguments, the last its communicator; its nonblocking twin of @m; and its
 * persistent one of @p. */
#define RK_COLLECTIVES(X, name, n, iname, m, p, ...)                                               \
    RK_SIZED(X, name, n, COLLECTIVE, .comm = (n), __VA_ARGS__)                                     \
    RK_SIZED(X, iname, m, COLLECTIVE, .comm = (n), .request = (m), __VA_ARGS__)                    \
    RK_SIZED(X, name##_init, p, COLLECTIVE, .comm = (n), RK_PERSISTENT(p), __VA_ARGS__)

/* The persistent one alone, as Open MPI had it before the standard did. */
#define RK_EARLY_PERSISTENT(X, name, n, iname, m, p, ...)                                          \
    X(name##_init, p, COLLECTIVE, .comm = (n), RK_PERSISTENT(p), __VA_ARGS__)

/* Expands one of those two for each collective that moves data. */
#define RK_DATA_COLLECTIVES(X, Y)                                                                  \
    Y(X, Bcast, 5, Ibcast, 6, 7, .count = 2, .peer = 4)                                            \
    Y(X, Reduce, 7, Ireduce, 8, 9, .count = 3, .peer = 6, .reduction = 5)                          \
    Y(X, Allreduce, 6, Iallreduce, 7, 8, .count = 3, .reduction = 5)                               \
    Y(X, Scan, 6, Iscan, 7, 8, .count = 3, .reduction = 5)                                         \
    Y(X, Exscan, 6, Iexscan, 7, 8, .count = 3, .reduction = 5)                                     \
    Y(X, Reduce_scatter, 6, Ireduce_scatter, 7, 8, .reduction = 5)                                 \
    Y(X, Reduce_scatter_block, 6, Ireduce_scatter_block, 7, 8, .count = 3, .reduction = 5)         \
    Y(X, Gather, 8, Igather, 9, 10, .count = 2, .root_count = 5, .peer = 7)                        \
    Y(X, Gatherv, 9, Igatherv, 10, 11, .peer = 8)                                                  \
    Y(X, Scatter, 8, Iscatter, 9, 10, .count = 5, .root_count = 2, .peer = 7)                      \
    Y(X, Scatterv, 9, Iscatterv, 10, 11, .peer = 8)                                                \
    Y(X, Allgather, 7, Iallgather, 8, 9, .count = 5)                                               \
    Y(X, Allgatherv, 8, Iallgatherv, 9, 10, .count = 0)                                            \
    Y(X, Alltoall, 7, Ialltoall, 8, 9, .count = 5)                                                 \
    Y(X, Alltoallv, 9, Ialltoallv, 10, 11, .count = 0)                                             \
    Y(X, Alltoallw, 9, Ialltoallw, 10, 11, .count = 0)                                             \
    Y(X, Neighbor_allgather, 7, Ineighbor_allgather, 8, 9, .among_neighbours = true)               \
    Y(X, Neighbor_allgatherv, 8, Ineighbor_allgatherv, 9, 10, .among_neighbours = true)            \
    Y(X, Neighbor_alltoall, 7, Ineighbor_alltoall, 8, 9, .among_neighbours = true)                 \
    Y(X, Neighbor_alltoallv, 9, Ineighbor_alltoallv, 10, 11, .among_neighbours = true)             \
    Y(X, Neighbor_alltoallw, 9, Ineighbor_alltoallw, 10, 11, .among_neighbours = true)

/* A collective read or write of @n arguments, and its split form, which begins with @m. */
#define RK_FILE_ACCESS(X, name, n, m)                                                              \
    RK_SIZED(X, name, n, COLLECTIVE, RK_ON_FILE)                                                   \
    RK_SIZED(X, name##_begin, m, COLLECTIVE, RK_ON_FILE)                                           \
    X(name##_end, 3, COLLECTIVE, RK_ON_FILE)

/* A transfer of @n arguments, the last its window, and its twin of @m that gives a request. */
#define RK_TRANSFERS(X, name, n, rname, m, ...)                                                    \
    RK_SIZED(X, name, n, TRANSFER, RK_ON_WINDOW(n), __VA_ARGS__)                                   \
    RK_SIZED(X, rname, m, TRANSFER, RK_ON_WINDOW(n), .request = (m), __VA_ARGS__)

#define RK_CREATES(X, name, n, ...) X(name, n, COLLECTIVE, .comm = 1, .created = (n), __VA_ARGS__)

/** Expands X(name without "MPI_", number of arguments, family, fields of RkCall...) for each. */
#define RK_CALLS(X)                                                                                \
    X(Init, 2, INIT, .comm = 0)                                                                    \
    X(Init_thread, 4, INIT, .comm = 0)                                                             \
    X(Finalize, 0, FINALIZE, .comm = 0)                                                            \
    X(Session_init, 3, SESSION_INIT, .comm = 0)                                                    \
    X(Session_finalize, 1, SESSION_FINALIZE, .comm = 0)                                            \
    X(Abort, 2, ABORT, .comm = 1)                                                                  \
    X(Type_commit, 1, TYPE_READY, .datatype = 1)                                                   \
    X(Type_dup, 2, TYPE_READY, .datatype = 2)                                                      \
    X(Type_create_f90_integer, 2, TYPE_READY, .datatype = 2)                                       \
    X(Type_create_f90_real, 3, TYPE_READY, .datatype = 3)                                          \
    X(Type_create_f90_complex, 3, TYPE_READY, .datatype = 3)                                       \
    X(Type_set_name, 2, TYPE_READY, .datatype = 1, .by_value = true)                               \
    X(Type_free, 1, TYPE_FREE, .datatype = 1)                                                      \
                                                                                                   \
    RK_SENDS(X, Send, Isend, SEND)                                                                 \
    RK_SENDS(X, Rsend, Irsend, SEND)                                                               \
    RK_SENDS(X, Ssend, Issend, SYNC_SEND)                                                          \
    RK_SENDS(X, Bsend, Ibsend, BUFFERED_SEND)                                                      \
    RK_SIZED(X, Recv, 7, RECEIVE, RK_MESSAGE(RECEIVE), .status = 7)                                \
    RK_SIZED(X, Irecv, 7, POST, RK_MESSAGE(RECEIVE), .request = 7)                                 \
    RK_SIZED(X, Recv_init, 7, POST, RK_MESSAGE(RECEIVE), .request = 7, .persistent = true)         \
    RK_SIZED(X, Sendrecv, 12, SENDRECV, RK_EXCHANGE(11), .status = 12)                             \
    RK_SIZED(X, Sendrecv_replace, 9, SENDRECV, RK_REPLACE(8), .status = 9)                         \
    RK_SIZED(X, Isendrecv, 12, POST, RK_EXCHANGE(11), .request = 12)                               \
    RK_SIZED(X, Isendrecv_replace, 9, POST, RK_REPLACE(8), .request = 9)                           \
    X(Psend_init, 9, POST, RK_PARTITIONED(SEND))                                                   \
    X(Precv_init, 9, POST, RK_PARTITIONED(RECEIVE))                                                \
    X(Pready, 2, READY, .request = 2, .by_value = true)                                            \
    X(Pready_range, 3, READY, .range = 1, .request = 3, .by_value = true)                          \
    X(Pready_list, 3, READY, .partitions = 1, .request = 3, .by_value = true)                      \
    X(Parrived, 3, TEST, .request = 1, .flag = 3, .by_value = true, .peeks = true)                 \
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
    X(Request_get_status, 3, TEST, .request = 1, .flag = 2, .status = 3, .by_value = true,         \
      .peeks = true)                                                                               \
    X(Cancel, 1, CANCEL, .request = 1)                                                             \
    X(Request_free, 1, REQUEST_FREE, .request = 1)                                                 \
                                                                                                   \
    X(Barrier, 1, COLLECTIVE, .comm = 1)                                                           \
    X(Ibarrier, 2, COLLECTIVE, .comm = 1, .request = 2)                                            \
    X(Barrier_init, 3, COLLECTIVE, .comm = 1, RK_PERSISTENT(3))                                    \
    RK_DATA_COLLECTIVES(X, RK_COLLECTIVES)                                                         \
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
    X(Win_fence, 2, COLLECTIVE, RK_ON_WINDOW(2))                                                   \
    X(Win_free, 1, COLLECTIVE, RK_ON_WINDOW(1), .frees = true)                                     \
    X(Win_set_name, 2, SET_NAME, RK_ON_WINDOW(1), .text = 2)                                       \
    X(Win_lock, 4, LOCK, .lock_type = 1, .peer = 2, .assertion = 3, RK_ON_WINDOW(4))               \
    X(Win_lock_all, 2, LOCK, .assertion = 1, RK_ON_WINDOW(2))                                      \
    X(Win_unlock, 2, UNLOCK, .peer = 1, RK_ON_WINDOW(2))                                           \
    X(Win_unlock_all, 1, UNLOCK, RK_ON_WINDOW(1))                                                  \
    X(Win_flush, 2, FLUSH, .peer = 1, RK_ON_WINDOW(2))                                             \
    X(Win_flush_all, 1, FLUSH, RK_ON_WINDOW(1))                                                    \
    X(Win_flush_local, 2, FLUSH, .peer = 1, RK_ON_WINDOW(2), .local = true)                        \
    X(Win_flush_local_all, 1, FLUSH, RK_ON_WINDOW(1), .local = true)                               \
    X(Win_post, 3, WIN_POST, .group = 1, .assertion = 2, RK_ON_WINDOW(3))                          \
    X(Win_start, 3, WIN_START, .group = 1, .assertion = 2, RK_ON_WINDOW(3))                        \
    X(Win_complete, 1, WIN_COMPLETE, RK_ON_WINDOW(1))                                              \
    X(Win_wait, 1, WIN_WAIT, RK_ON_WINDOW(1))                                                      \
    X(Win_test, 2, WIN_WAIT, RK_ON_WINDOW(1), .flag = 2)                                           \
    RK_TRANSFERS(X, Put, 8, Rput, 9, .count = 2, .peer = 4)                                        \
    RK_TRANSFERS(X, Get, 8, Rget, 9, .count = 2, .peer = 4, .fetches = true)                       \
    RK_TRANSFERS(X, Accumulate, 9, Raccumulate, 10, .count = 2, .peer = 4)                         \
    RK_TRANSFERS(X, Get_accumulate, 12, Rget_accumulate, 13, .count = 5, .peer = 7,                \
                 .fetches = true)                                                                  \
    X(Fetch_and_op, 7, TRANSFER, .peer = 4, RK_ON_WINDOW(7), .fetches = true)                      \
    X(Compare_and_swap, 7, TRANSFER, .peer = 5, RK_ON_WINDOW(7), .fetches = true)                  \
                                                                                                   \
    X(File_open, 5, COLLECTIVE, .comm = 1, .text = 2, .created = 5, .created_kind = RK_COMM_FILE,  \
      .same_members = true)                                                                        \
    X(File_close, 1, COLLECTIVE, RK_ON_FILE, .frees = true)                                        \
    X(File_set_size, 2, COLLECTIVE, RK_ON_FILE)                                                    \
    X(File_preallocate, 2, COLLECTIVE, RK_ON_FILE)                                                 \
    X(File_set_info, 2, COLLECTIVE, RK_ON_FILE)                                                    \
    X(File_set_view, 6, COLLECTIVE, RK_ON_FILE)                                                    \
    X(File_set_atomicity, 2, COLLECTIVE, RK_ON_FILE)                                               \
    X(File_sync, 1, COLLECTIVE, RK_ON_FILE)                                                        \
    X(File_seek_shared, 3, COLLECTIVE, RK_ON_FILE)                                                 \
    RK_FILE_ACCESS(X, File_read_all, 5, 4)                                                         \
    RK_FILE_ACCESS(X, File_write_all, 5, 4)                                                        \
    RK_FILE_ACCESS(X, File_read_at_all, 6, 5)                                                      \
    RK_FILE_ACCESS(X, File_write_at_all, 6, 5)                                                     \
    RK_FILE_ACCESS(X, File_read_ordered, 5, 4)                                                     \
    RK_FILE_ACCESS(X, File_write_ordered, 5, 4)                                                    \
    RK_SIZED(X, File_iread_all, 5, COLLECTIVE, RK_ON_FILE, .request = 5)                           \
    RK_SIZED(X, File_iwrite_all, 5, COLLECTIVE, RK_ON_FILE, .request = 5)                          \
    RK_SIZED(X, File_iread_at_all, 6, COLLECTIVE, RK_ON_FILE, .request = 6)                        \
    RK_SIZED(X, File_iwrite_at_all, 6, COLLECTIVE, RK_ON_FILE, .request = 6)

/** The same for calls outside the standard, whose names begin with "MPIX_". */
#define RK_EXTENSION_CALLS(X)                                                                      \
    X(Async_start, 3, OPAQUE, .gap = RK_GAP_CALLBACK)                                              \
    X(Barrier_init, 3, COLLECTIVE, .comm = 1, RK_PERSISTENT(3))                                    \
    RK_DATA_COLLECTIVES(X, RK_EARLY_PERSISTENT)
// clang-format on

#define RK_CALL_ID(name, ...) RK_CALL_##name,
#define RK_EXTENSION_ID(name, ...) RK_CALL_X_##name,
typedef enum {
    RK_NO_CALL,
    RK_CALLS(RK_CALL_ID) RK_EXTENSION_CALLS(RK_EXTENSION_ID) RK_N_CALLS
} RkCallId;

#define RK_ROW(name, id, n, group, ...) [id] = {name, id, RK_FAMILY_##group, __VA_ARGS__},
#define RK_STANDARD_ROW(stem, ...) RK_ROW("MPI_" #stem, RK_CALL_##stem, __VA_ARGS__)
#define RK_EXTENSION_ROW(stem, ...) RK_ROW("MPIX_" #stem, RK_CALL_X_##stem, __VA_ARGS__)
/** Initialises an array of RK_N_CALLS rows. */
#define RK_CALL_ROWS RK_CALLS(RK_STANDARD_ROW) RK_EXTENSION_CALLS(RK_EXTENSION_ROW)

_Static_assert((int)RK_N_CALLS <= (int)RK_LEDGER_CALLS, "the ledger must have room for all names");

static inline bool rk_call_uses_file(const RkCall *call)
{
    return call->comm_kind == RK_COMM_FILE || call->created_kind == RK_COMM_FILE;
}
