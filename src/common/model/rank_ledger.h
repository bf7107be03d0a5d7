/* rank_ledger.h: a plain copy of what one rank has recorded of its MPI calls. Ranks are world
 * ranks, communicators go by their identity, and strings are interned. */
#pragma once

#include "common/model/json_fields.h"
#include "common/rank_interface/ledger.h"

/** A thread that has made recorded calls. */
typedef struct {
    int32_t tid;
    const char *call;   /* The call that it is in, or NULL. */
    const char *polled; /* Its last call, if that was a test or probe that completed nothing. */
    int64_t polls;      /* How many such calls it has made. */
    bool blocked;       /* @call waits, and the thread's operations are all that it waits for. */
    bool needs_one;     /* Any one of them ends the wait. */
} RkCaller;

/** A send, receive, probe or collective that has begun. The fields are those of RkLedgerOp. */
typedef struct {
    const char *call;
    uint32_t kind; /* RkOpKind. Of an RK_OP_UNKNOWN, only @call and @tid are known. */
    uint64_t comm;
    int32_t peer; /* Of a collective, the root as the program gave it, within @comm. */
    int32_t tag;
    int64_t bytes;
    int64_t number;
    int32_t tid; /* The thread that waits or polls for it, or 0. */
} RkMpiOperation;

typedef struct {
    uint64_t id;
    const char *name; /* Its own, or one such as "a communicator from MPI_Comm_split". */
    int64_t collectives;
    uint32_t gaps;
} RkComm;

/** Members of a communicator: @count ranks from @first, @stride apart. */
typedef struct {
    uint64_t comm;
    uint32_t first, stride, count;
} RkMemberRun;

typedef struct {
    uint64_t comm;
    int32_t peer, tag;
    int64_t sent, received;
} RkChannel;

typedef struct {
    uint32_t rank, size;   /* RK_NO_RANK and 0 until MPI_Init completes. */
    uint32_t phase;        /* RkMpiPhase */
    uint32_t thread_level; /* RkThreadLevel */
    bool aborted;          /* It has entered MPI_Abort. */
    int32_t abort_code;
    int64_t progress; /* Changes with every recorded call but a test that completes nothing. */
    uint32_t gaps;    /* RkGap */

    int64_t cpu_us;
    bool runnable; /* A thread is on a processor, or waits for one. */
    bool stopped;  /* A thread is held by a signal, a debugger or the kernel. */
    bool gone;     /* The process has ended. */

    /* Signals for which the program has a handler, or 0. Known only in the copy that follows a
     * sample of the stacks. */
    int32_t live_signal;    /* One that may yet come; or RK_TIMER_SIGNAL. */
    int32_t outside_signal; /* One that comes only to end the job, such as SIGTERM. */

    GArray *callers; /* RkCaller */

    /* The rest, and @runnable and @stopped, are filled only in a copy that is whole.
     */
    bool whole;
    GArray *operations; /* RkMpiOperation: those not yet complete. */
    GArray *recent;     /* RkMpiOperation: the last collectives on each communicator. */
    GArray *comms;      /* RkComm */
    GArray *members;    /* RkMemberRun */
    GArray *channels;   /* RkChannel */
} RkRankLedger;

RkRankLedger *rk_rank_ledger_new(void);
void rk_rank_ledger_free(RkRankLedger *ledger);

/** Returns an empty round: an array that owns the RkRankLedger added to it. */
GPtrArray *rk_rank_ledgers_new(void);

/** Returns the recorded call that thread @tid is in, or with @tid 0 any thread's; else NULL. */
const char *rk_rank_ledger_call(const RkRankLedger *ledger, int32_t tid);

/** Tests that every rank in @ledger lies within its job, and that no count is negative. */
bool rk_rank_ledger_is_valid(const RkRankLedger *ledger);

json_t *rk_rank_ledger_to_json(const RkRankLedger *ledger);

/** Returns a valid ledger, or NULL with RK_ERROR_FORMAT. */
RkRankLedger *rk_rank_ledger_from_json(const json_t *json, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankLedger, rk_rank_ledger_free)
