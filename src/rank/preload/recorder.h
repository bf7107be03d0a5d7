/* recorder.h: the state behind the intercepted calls, and the rules for writing the ledger.
 * MPI's interface has no room for a context, so this library's state is global. */
#pragma once

#include "rank/preload/abi.h"
#include "rank/preload/call_sites.h"
#include "rank/preload/calls.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

/** For code that runs between a message's arrival and the reply, where time adds to latency. */
#define RK_HOT static inline __attribute__((always_inline))
#define RK_RARELY(condition) __builtin_expect(!!(condition), 0)

typedef struct {
    RkLedgerPage *page; /* NULL before MPI_Init, and under an MPI that we do not know. */
    bool recording;     /* From the end of MPI_Init to the end of MPI_Finalize; not in a child. */
    bool threaded;      /* MPI_THREAD_MULTIPLE. At the lower levels the program serialises. */
    uint64_t receives;  /* How many have been posted. */
    uint64_t sends;     /* How many have been counted. */
    uint32_t datatypes_version; /* Changes when a handle's size or name may have. */
    RkAbi abi;
    pthread_mutex_t lock;
} RkRecorder;

/** One exported function: a call under its MPI_ or its PMPI_ name. */
typedef struct {
    const RkCall *call;
    const char *symbol;
    void *next; /* The function that it wraps, once that is known to be the same for all callers. */
} RkEntry;

typedef struct {
    int64_t bytes; /* Or RK_ABSENT. */
    uint16_t name; /* Index into the ledger's datatype_names. */
} RkDatatype;

/**
 * The communicator and datatype of the last blocking message. The next one with both the same
 * needs no lookup. Never filled under MPI_THREAD_MULTIPLE.
 */
typedef struct {
    RkWord comm, datatype;
    uint32_t peers; /* 0 while the rest is not valid. */
    RkLedgerOp op;  /* What follows from them. */
} RkLastMessage;

typedef struct {
    RkLedgerThread *slot; /* NULL until the thread's first recorded call. */
    const RkEntry *outer; /* The recorded call in progress. */
    RkWord handle;        /* The last datatype used. */
    RkDatatype datatype;
    uint32_t datatypes_version;
    RkLedgerChannel *channel; /* Of a receive on the direct path. */
    RkStatus status;          /* Lent to a wildcard receive whose caller wants none. */
    void *scratch;            /* For the length of one call. */
    size_t scratch_bytes;
} RkRecordedThread;

/** The state of one intercepted call, from its entry to its return. */
typedef struct RkCallContext RkCallContext;
struct RkCallContext {
    const RkCall *call;
    RkWord *args; /* From 1. What a family changes here is what MPI is given. */
    const void *caller;
    void *next; /* The function that the call is passed on to: MPI's, or another tool's. */
    void (*leave)(RkCallContext *context,
                  bool succeeded); /* Set on entry, if there is more to record. */
    bool outermost;
    int n_requests;
    bool has_unknown_request;
    RkLedgerOp op;
    RkLedgerChannel *channel; /* Of a blocking receive that names its source and tag. */
};

extern RkRecorder rk_recorder;
extern RkLastMessage rk_last_message;
extern _Thread_local RkRecordedThread rk_thread;

/**
 * Creates the ledger, with the names of @calls, and hands it to the agent. Leaves rk_recorder.page
 * NULL on failure.
 */
void rk_recorder_open(const RkCall calls[RK_N_CALLS]);

/** Returns the status to exit with in place of @status: a rank that Rankle ends does not give 0. */
int rk_recorder_exit_status(int status);

/** Gives the calling thread its entry in the ledger. Returns false if none is left. */
bool rk_recorder_adopt_thread(void);

/** Returns at least @bytes of the calling thread's own, or NULL. */
void *rk_recorder_scratch(size_t bytes);

/** Marks the rank's whole record as not exact. Takes the lock. */
void rk_recorder_add_gap(RkGap gap);

/** Guards the tables against other threads. Never held across a call into MPI. */
RK_HOT void rk_lock(void)
{
    if (RK_RARELY(rk_recorder.threaded)) {
        pthread_mutex_lock(&rk_recorder.lock);
    }
}

RK_HOT void rk_unlock(void)
{
    if (RK_RARELY(rk_recorder.threaded)) {
        pthread_mutex_unlock(&rk_recorder.lock);
    }
}

/**
 * Takes the lock and begins a change of the ledger. The reader sees a change whole or not at
 * all, and counts it as progress. "Needs an open change" means that this has been called.
 */
RK_HOT void rk_change_begin(void)
{
    rk_lock();
    uint64_t *version = &rk_recorder.page->header.version;
    __atomic_store_n(version, *version + 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

RK_HOT void rk_change_end(void)
{
    uint64_t *version = &rk_recorder.page->header.version;
    __atomic_store_n(version, *version + 1, __ATOMIC_RELEASE);
    rk_unlock();
}

RK_HOT void rk_show_state(RkLedgerThread *slot, const RkCall *call)
{
    slot->call = call->id;
    slot->polled = 0;
    slot->testing = slot->needs_one = false;
    slot->nested = false;
}

/** Shows the thread as inside @call, with no operations yet. Returns its entry. */
RK_HOT RkLedgerThread *rk_show_call(const RkCall *call)
{
    RkLedgerThread *slot = rk_thread.slot;
    rk_show_state(slot, call);
    slot->ops[0].kind = slot->ops[1].kind = RK_OP_NONE;
    return slot;
}

/** Shows the thread as inside a call that never waits, such as a test. Needs no open change. */
RK_HOT RkLedgerThread *rk_show_test(const RkCall *call)
{
    RkLedgerThread *slot = rk_thread.slot;
    slot->testing = true;
    __atomic_store_n(&slot->call, call->id, __ATOMIC_RELEASE);
    return slot;
}

/** Shows the thread as having left a test that completed nothing. Needs no open change. */
RK_HOT void rk_show_poll(const RkCall *call)
{
    RkLedgerThread *slot = rk_thread.slot;
    slot->polls++;
    slot->polled = call->id;
    slot->call = RK_NO_CALL;
}

RK_HOT void rk_show_return(void)
{
    rk_thread.slot->call = rk_thread.slot->polled = RK_NO_CALL;
}

RK_HOT int rk_int_arg(const RkCallContext *context, int position)
{
    return (int)context->args[position];
}

#pragma GCC visibility pop
