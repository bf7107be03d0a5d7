/* ledger.h: the shared memory in which a rank records its MPI calls. Plain C, since the preload
 * library writes it. The file is sparse: a table costs only the pages that were ever used.
 *
 * The header's version is odd while the rank writes, and changes only when the rank makes progress.
 * What a failing test or probe writes is outside that protocol, and no proof rests on it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** "RKLEDG", and the layout's number. */
#define RK_LEDGER_MAGIC UINT64_C(0x524b4c4544470002)

enum {
    RK_LEDGER_CALLS = 256,
    RK_LEDGER_THREADS = 512,
    RK_LEDGER_MPI_THREADS = 256,
    RK_LEDGER_SIGNALS = 64,
    RK_LEDGER_COMMS = 1024,
    RK_LEDGER_RUNS = 1024, /* Per communicator. */
    RK_LEDGER_RECENT = 8,  /* Collectives remembered per communicator. */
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

typedef struct {
    /* From 1. A send's place in its channel; a receive's in the order of posting; a collective's
     * in the sequence of its communicator. */
    uint64_t number;
    int64_t bytes;
    int32_t peer; /* A rank within the communicator. Of a collective, the root. */
    int32_t tag;
    uint16_t comm; /* Index into comms. */
    uint8_t call;  /* Index into call_names, of the call that began it. */
    uint8_t kind;  /* RkOpKind */
} RkLedgerOp;

typedef struct {
    _Alignas(64) uint64_t polls; /* Tests and probes so far that completed nothing. */
    RkLedgerOp ops[2];           /* The call's own operations, apart from its requests. */
    int32_t tid;                 /* 0 in a vacant entry. */
    uint8_t call;                /* The call in progress, or 0. */
    uint8_t polled;              /* The last call, if it was counted in @polls; else 0. */
    uint8_t testing;             /* @call is one that never waits, such as a test. */
    uint8_t needs_one;           /* Any one of the requests ends the wait. */
    uint8_t nested;              /* The call has made calls that are not recorded. */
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

/** A communicator or a window. A freed one stays until its room is needed. */
typedef struct {
    uint64_t id;          /* Equal on all its ranks. 0 in a vacant entry. */
    uint64_t collectives; /* How many this rank has begun. */
    int32_t rank;
    int32_t peers; /* How many ranks a message can go to. They come first in its runs. */
    uint32_t n_runs;
    uint32_t gaps;
    uint8_t origin; /* The call that made it. */
    uint8_t inter;
    char name[RK_LEDGER_NAME_BYTES];
    RkLedgerOp recent[RK_LEDGER_RECENT]; /* By number, modulo the length. */
} RkLedgerComm;

/**
 * Sends count when they begin and receives when they complete. A blocking send whose number is 0
 * has begun but is not counted yet.
 */
typedef struct {
    uint64_t sent, received;
    int32_t peer, tag;
    uint16_t comm;
    uint8_t used; /* All is 0 in a vacant entry. */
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
    uint32_t n_threads, n_comms, n_requests, n_channels; /* Entries beyond these are vacant. */
} RkLedgerHeader;

typedef struct {
    RkLedgerHeader header;
    char call_names[RK_LEDGER_CALLS][RK_LEDGER_NAME_BYTES];
    RkLedgerThread threads[RK_LEDGER_THREADS];
    int32_t mpi_threads[RK_LEDGER_MPI_THREADS];  /* The ids of MPI's own threads, and zeros. */
    uint64_t signal_handlers[RK_LEDGER_SIGNALS]; /* By the signal's number, from 1. */
    uint32_t is_being_ended;                     /* Set by the agent, which then sends SIGTERM. */
    uint64_t fallback;                           /* The address of the rank's RkFallback. */
    RkLedgerComm comms[RK_LEDGER_COMMS];
    RkLedgerRequest requests[RK_LEDGER_REQUESTS];
    RkLedgerChannel channels[RK_LEDGER_CHANNELS];
    RkLedgerRun runs[RK_LEDGER_COMMS][RK_LEDGER_RUNS];
} RkLedgerPage;
