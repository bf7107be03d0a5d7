/* ledger.h: the shared memory in which a rank records its MPI calls. Plain C, since the preload
 * library writes it. The file is sparse: a table costs only the pages that were ever used.
 *
 * The header's version is odd while the rank writes, and changes only when the rank makes progress.
 * What a failing test or probe writes is outside that protocol, and no proof rests on it. */
#pragma once

#include "common/rank_interface/sites.h"

#include <stdbool.h>
#include <stdint.h>

/** "RKLEDG", and the layout's number. */
#define RK_LEDGER_MAGIC UINT64_C(0x524b4c4544470004)

enum {
    RK_LEDGER_CALLS = 512,
    RK_LEDGER_THREADS = 512,
    RK_LEDGER_MPI_THREADS = 256,
    RK_LEDGER_SIGNALS = 64,
    RK_LEDGER_COMMS = 1024,
    RK_LEDGER_RUNS = 1024,      /* Per communicator. */
    RK_LEDGER_RECENT = 64,      /* Series of collectives remembered per communicator. */
    RK_LEDGER_NEIGHBOURS = 256, /* Per communicator. */
    RK_LEDGER_TALLIES = 8192,
    RK_LEDGER_SENDS = 4,       /* Series of sends remembered per channel. */
    RK_LEDGER_DATATYPES = 512, /* Different names. */
    RK_LEDGER_REQUESTS = 16384,
    RK_LEDGER_CHANNELS = 32768,
    RK_LEDGER_TAGGED_CHANNELS = 16384, /* The rest are kept for RK_OTHER_TAGS. */
    RK_LEDGER_NAME_BYTES = 40,
};

/** Values that stand in the place of a rank, a tag or a size. */
enum {
    RK_ANY = -1,        /* MPI_ANY_SOURCE or MPI_ANY_TAG. */
    RK_ABSENT = -2,     /* No root, or a size that is not known. */
    RK_OTHER_TAGS = -3, /* All tags that found no room for a channel of their own. */
};

typedef enum {
    RK_PHASE_INITIALIZING,
    RK_PHASE_RUNNING,
    RK_PHASE_FINALIZING,
    RK_PHASE_FINALIZED,
} RkMpiPhase;

/** Which threads may call MPI, by the level that MPI_Init gave. */
typedef enum {
    RK_LEVEL_SINGLE,     /* The program has not said that it has threads. */
    RK_LEVEL_SERIALIZED, /* Or MPI_THREAD_FUNNELED: while one thread is in MPI, no other may be. */
    RK_LEVEL_MULTIPLE,
} RkThreadLevel;

/** Values that stand in the place of a signal handler's address. */
enum {
    RK_HANDLER_UNKNOWN, /* There is none, or it was installed in a way that is not seen. */
    RK_HANDLER_OF_MPI,
};

/** The signal by which glibc starts the thread of a timer with SIGEV_THREAD. */
#define RK_TIMER_SIGNAL 32

/** Why the record of a rank, or of one of its communicators, is not exact. */
typedef enum {
    RK_GAP_OVERFLOW = 1 << 0,   /* A table was full. */
    RK_GAP_CANCELLED = 1 << 1,  /* A request was cancelled, or a receive was freed while active. */
    RK_GAP_UNRECORDED = 1 << 2, /* A call moved messages that are not counted. */
    RK_GAP_NESTED = 1 << 3,     /* A call was made from inside another. */
    RK_GAP_FAILED = 1 << 4,     /* A call returned an error. */
    RK_GAP_CONNECTED = 1 << 5,  /* The rank spawned or joined processes of another world. */
    RK_GAP_SPAWNED = 1 << 6,    /* The process was spawned: its rank is of another world. */
    RK_GAP_DAMAGED = 1 << 7,    /* Set by the reader: the program overwrote the ledger. */
    RK_GAP_SESSION = 1 << 8,    /* A session was open at MPI_Finalize, where the record ends. */
    RK_GAP_CALLBACK = 1 << 9,   /* MPI runs a function of the program's during every wait. */
} RkGap;

typedef enum {
    RK_OP_NONE,
    RK_OP_UNKNOWN, /* On a communicator or request that is not recorded. */
    RK_OP_SEND,    /* May or may not wait for its receive. */
    RK_OP_SYNC_SEND,
    RK_OP_BUFFERED_SEND,
    RK_OP_RECEIVE,
    RK_OP_PROBE,
    RK_OP_COLLECTIVE,
    RK_OP_LOCK,     /* Takes a window's lock, or needs one that MPI may not have taken yet. */
    RK_OP_ACCESS,   /* Needs its peer's MPI_Win_post. */
    RK_OP_EXPOSURE, /* Needs its peer's MPI_Win_complete. */
    RK_N_OP_KINDS,
} RkOpKind;

/** What has an identity, members and a sequence of collectives, as a communicator does. */
typedef enum {
    RK_COMM_PLAIN,
    RK_COMM_WINDOW,
    RK_COMM_FILE,
    RK_COMM_PERSISTENT,  /* A persistent collective. Each start is one of its collectives. */
    RK_COMM_PARTITIONED, /* A communicator's partitioned messages, which match no others. */
} RkCommKind;

/** MPI's own operators, in the order of RkAbi.reductions. */
// clang-format off
#define RK_REDUCTIONS(X)                                                                           \
    X(MAX, max) X(MIN, min) X(SUM, sum) X(PROD, prod) X(LAND, land) X(BAND, band) X(LOR, lor)      \
    X(BOR, bor) X(LXOR, lxor) X(BXOR, bxor) X(MINLOC, minloc) X(MAXLOC, maxloc)
// clang-format on

#define RK_REDUCTION_ID(NAME, name) RK_REDUCTION_##NAME,
typedef enum {
    RK_REDUCTION_OTHER, /* None, or the program's own. */
    RK_REDUCTIONS(RK_REDUCTION_ID) RK_N_REDUCTIONS
} RkReduction;

/** All but the last are explained in RkMpiOperation. */
typedef enum {
    RK_FLAG_EXCLUSIVE = 1 << 0,
    RK_FLAG_ACQUIRES = 1 << 1,
    RK_FLAG_MAY_END_ALONE = 1 << 2,
    RK_FLAG_PARTITIONED = 1 << 3,
    RK_FLAG_AMONG_NEIGHBOURS = 1 << 4,
    RK_FLAG_UNCHECKED = 1 << 5, /* With MPI_MODE_NOCHECK, so that MPI takes no lock. */
} RkOpFlag;

/** The fields are explained in RkMpiOperation. */
typedef struct {
    uint64_t number;
    int64_t count;
    uint64_t buffer;
    int32_t peer; /* A rank within the communicator. Of a collective, the root. */
    int32_t tag;
    int64_t type_bytes; /* The size of one element, or RK_ABSENT. */
    uint16_t comm;      /* Index into comms. */
    uint16_t datatype;  /* Index into datatype_names; 0 if it has no name. */
    uint16_t site;
    uint8_t reduction; /* RkReduction */
    uint8_t flags;     /* RkOpFlag */
    uint32_t unready;
    uint16_t call; /* Index into call_names, of the call that began it. */
    uint16_t kind; /* RkOpKind */
} RkLedgerOp;

/** Calls that are remembered as one: the first of them, and how many there were. */
typedef struct {
    RkLedgerOp op;
    uint64_t times;
    uint64_t last; /* The last one's number. Of sends, its place among all of the rank's. */
} RkLedgerSeries;

typedef struct {
    _Alignas(64) RkLedgerOp ops[2]; /* The call's own operations, apart from its requests. */
    uint16_t call;                  /* The call in progress, or 0. */
    uint16_t polled;                /* The last call, if it was counted in @polls; else 0. */
    uint8_t testing;                /* @call is one that never waits, such as a test. */
    uint8_t needs_one;              /* Any one of the requests ends the wait. */
    uint16_t nested;                /* The call has made calls that are not recorded. */
    int32_t tid;                    /* 0 in a vacant entry. */
    uint64_t polls;                 /* Tests and probes so far that completed nothing. */
} RkLedgerThread;

typedef struct {
    RkLedgerOp op;
    uint16_t thread; /* 1 + the index of the thread that waits for it or last tested it, or 0. */
    uint8_t active;
    uint8_t awaited; /* By the call that @thread is in. */
} RkLedgerRequest;

/** The world ranks @first, @first + @stride, ... */
typedef struct {
    int32_t first, stride, count;
} RkLedgerRun;

/** A communicator, or another RkCommKind. A freed one stays until its room is needed. */
typedef struct {
    uint64_t id;          /* Equal on all its ranks. 0 in a vacant entry. */
    uint64_t collectives; /* How many this rank has begun. */
    int32_t rank;
    int32_t peers; /* How many ranks a message can go to. They come first in its runs. */
    uint32_t n_runs;
    uint32_t gaps;
    uint32_t n_neighbours;
    uint64_t n_series; /* Of collectives, ever. The last is at this minus 1, modulo the length. */
    uint16_t origin;   /* The call that made it. */
    uint8_t kind;      /* RkCommKind */
    uint8_t inter;
    char name[RK_LEDGER_NAME_BYTES];
} RkLedgerComm;

/** On a window, a channel's tag says what it counts in the place of sends and receives. */
typedef enum {
    RK_TAG_EXPOSURE, /* MPI_Win_post for the peer; returns from MPI_Win_wait. */
    RK_TAG_ACCESS,   /* MPI_Win_start on the peer; returns from MPI_Win_complete. */
    RK_TAG_COMPLETE, /* MPI_Win_complete on the peer; nothing. */
    RK_TAG_LOCK,     /* Locks on the peer, the last of which is its first series; unlocks. */
    RK_TAG_LOCK_ALL, /* The same for MPI_Win_lock_all, with peer 0. */
} RkWindowTag;

/**
 * Sends count when they begin and receives when they complete. A blocking send whose number is 0
 * has begun but is not counted yet.
 */
typedef struct {
    uint64_t sent, received;
    int32_t peer, tag;
    uint16_t comm;
    uint8_t newest; /* The index of its last series of sends. */
    uint8_t used;   /* All is 0 in a vacant entry. */
} RkLedgerChannel;

typedef struct {
    uint64_t magic;
    uint64_t version;
    int32_t rank, size; /* Size is 0 until MPI_Init completes. */
    uint32_t phase;     /* RkMpiPhase */
    uint32_t gaps;
    uint32_t thread_level; /* RkThreadLevel */
    uint32_t aborted;
    int32_t abort_code;
    uint32_t n_threads, n_comms, n_requests, n_channels, n_tallies; /* The rest are vacant. */
    int64_t live_requests;
} RkLedgerHeader;

typedef struct {
    RkLedgerHeader header;
    char call_names[RK_LEDGER_CALLS][RK_LEDGER_NAME_BYTES];
    RkLedgerThread threads[RK_LEDGER_THREADS];
    int32_t mpi_threads[RK_LEDGER_MPI_THREADS];  /* The ids of MPI's own threads, and zeros. */
    uint64_t signal_handlers[RK_LEDGER_SIGNALS]; /* By the signal's number, from 1. */
    uint32_t is_being_ended;                     /* Set by the agent, which then sends SIGTERM. */
    uint64_t fallback;                           /* The address of the rank's RkFallback. */
    uint64_t other_calls;                        /* Of NCCL. They count as progress. */
    RkLedgerComm comms[RK_LEDGER_COMMS];
    RkLedgerRequest requests[RK_LEDGER_REQUESTS];
    RkLedgerChannel channels[RK_LEDGER_CHANNELS];
    RkLedgerRun runs[RK_LEDGER_COMMS][RK_LEDGER_RUNS];
    int32_t neighbours[RK_LEDGER_COMMS][RK_LEDGER_NEIGHBOURS];
    char datatype_names[RK_LEDGER_DATATYPES][RK_LEDGER_NAME_BYTES];
    RkLedgerSeries recent[RK_LEDGER_COMMS][RK_LEDGER_RECENT];
    RkLedgerSeries tallies[RK_LEDGER_TALLIES]; /* Of collectives, by communicator and site. */
    RkLedgerSeries sends[RK_LEDGER_CHANNELS][RK_LEDGER_SENDS];
    RkLedgerSites sites;
} RkLedgerPage;
