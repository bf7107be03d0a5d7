/* rank_ledger.h: a plain copy of what one rank has recorded of its MPI calls. Ranks are world
 * ranks, communicators go by their identity, and strings are interned. */
#pragma once

#include "common/model/group_record.h"
#include "common/model/json_fields.h"
#include "common/model/site.h"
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

/** An operation that has begun. Of an RK_OP_UNKNOWN, only @call and @tid are known. */
typedef struct {
    const char *call;
    uint32_t kind; /* RkOpKind */
    uint64_t comm;
    /* Of a collective, the root as the program gave it, within @comm. Of a lock, its target, or
     * RK_ANY for all. */
    int32_t peer;
    int32_t tag;
    int64_t bytes; /* Of a one-sided operation, what was put or got and is not flushed. */
    /* From 1. A send's place in its channel; a receive's in the order of posting; a collective's in
     * the sequence of its communicator; an epoch's among those with its peer. */
    int64_t number;
    int32_t tid; /* The thread that waits or polls for it, or 0. */

    uint32_t site;         /* Where it was called, or 0. A blocking message in progress has none. */
    int64_t count;         /* Of elements; negative if the call has no single count. */
    const char *datatype;  /* Such as "MPI_DOUBLE". NULL for a derived type without a name. */
    const char *reduction; /* Such as "MPI_SUM". NULL for the program's own operator, or none. */
    uint64_t buffer;       /* The address of a message's data. */

    bool exclusive;     /* Of a lock. */
    bool acquires;      /* The call asks for the lock, where a flush or an unlock only needs it. */
    bool may_end_alone; /* It may be slow through no rank's fault: it uses a file, or much data. */
    bool among_neighbours; /* A collective that involves only RkRankLedger.neighbours. */
    bool partitioned;
    uint32_t unready; /* Partitions of a send that MPI_Pready has not marked. */

    /* In a history, one entry stands for @times calls, from @number to @last. */
    int64_t times, last;
    int64_t order; /* Of sends: the place of the last one among all of its rank's sends. */
} RkMpiOperation;

/** A communicator, or something else with a sequence of collectives: see RkCommKind. */
typedef struct {
    uint64_t id;
    const char *name; /* Its own, or one such as "a communicator from MPI_Comm_split". */
    int64_t collectives;
    uint32_t gaps;
    uint32_t kind; /* RkCommKind */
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

/** How many epochs of a window a rank has exposed to @peer, or how many on @peer it has ended. */
typedef struct {
    uint64_t comm;
    int32_t peer;
    int64_t posted, completed;
} RkEpochs;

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

    int64_t live_requests; /* Made and not yet completed or freed, even if not all are recorded. */

    GArray *callers; /* RkCaller */

    /* The rest, and @runnable and @stopped, are filled only in a copy that is whole.
     */
    bool whole;
    GArray *operations; /* RkMpiOperation: those not yet complete. */
    GArray *comms;      /* RkComm */
    GArray *members;    /* RkMemberRun */
    GArray *neighbours; /* RkMemberRun: in a topology that a neighbourhood collective has used. */
    GArray *channels;   /* RkChannel */
    GArray *locks;      /* RkMpiOperation: the locks that it has taken and not released. */
    GArray *epochs;     /* RkEpochs */

    /* Histories, of RkMpiOperation. They are oldest first within a communicator or channel. */
    GArray *recent; /* The last collectives. Equal calls in a row are one entry. */
    GArray
        *tallies;  /* All collectives ever: one entry, the first call, per site and communicator. */
    GArray *sends; /* The last sends of each channel, complete or not. Equal ones are one entry. */

    GArray *sites; /* RkSiteFrame. Filled only for a verdict; see rk_site_find(). */

    /* Its process groups. A rank without MPI has only these, and its phase stays the first. A round
     * has the pending operations alone, without sites or times; RkReport.group_records has all. */
    GArray *groups;        /* RkGroup */
    GArray *group_members; /* RkMemberRun, whose @comm is a group's id. */
    GArray *group_ops;     /* RkGroupOp, in the order of enqueueing: the pending and the recent. */
    GArray *group_times;   /* RkGroupOpTimes, one for each of those; or none. */
    /* Added to those times, it gives times of a clock that all ranks share, give or take
     * @clock_error_us. That is 0 if only the hosts' own clocks are known. */
    int64_t clock_offset_us, clock_error_us;
    /* Known only of a record that is read with the stacks. */
    int64_t read_us;   /* When that was, by the wall clock of the rank's host; or 0. */
    uint32_t recovery; /* RkRecovery */
} RkRankLedger;

/** Describes one of a ledger's arrays. The fields of its elements are texts and integers. */
typedef struct {
    const char *key;
    size_t offset, element_bytes;
    const RkField *fields;
    bool explains; /* It only explains a verdict: finding the stuck ranks does not need it. */
} RkLedgerTable;

extern const RkLedgerTable rk_ledger_tables[];
extern const size_t rk_n_ledger_tables;

/** Describes the rest of a ledger, as a table with one element. */
extern const RkLedgerTable rk_ledger_own_fields;

RkRankLedger *rk_rank_ledger_new(void);
void rk_rank_ledger_free(RkRankLedger *ledger);

/** Returns an empty round: an array that owns the RkRankLedger added to it. */
GPtrArray *rk_rank_ledgers_new(void);

/** Returns a copy of @ledger that shares its tables. */
RkRankLedger *rk_rank_ledger_share(const RkRankLedger *ledger);

/** Returns the recorded call that thread @tid is in, or with @tid 0 any thread's; else NULL. */
const char *rk_rank_ledger_call(const RkRankLedger *ledger, int32_t tid);

/** Returns whether the entry @run of RkRankLedger.recent or .sends stands for call @number. */
bool rk_operation_covers(const RkMpiOperation *run, int64_t number);

/** Tests whether @op is a send, a receive or a probe. */
bool rk_operation_is_message(const RkMpiOperation *op);

/** Tests that every rank in @ledger lies within its job, and that no count is negative. */
bool rk_rank_ledger_is_valid(const RkRankLedger *ledger);

json_t *rk_rank_ledger_to_json(const RkRankLedger *ledger);

/** Returns a valid ledger, or NULL with RK_ERROR_FORMAT. */
RkRankLedger *rk_rank_ledger_from_json(const json_t *json, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankLedger, rk_rank_ledger_free)
