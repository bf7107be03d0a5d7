/* group_record.h: what one rank has enqueued in its process groups: those of torch.distributed, and
 * NCCL's communicators. The tables are part of RkRankLedger. Ranks are global ranks, and strings
 * are interned.
 *
 * Unlike an MPI call, an operation here does not hold the thread that enqueued it. Only the stacks
 * tell whether a rank waits for its pending operations. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_GROUP_BACKEND_OTHER,
    RK_GROUP_BACKEND_GLOO, /* Runs several of a group's operations at once, in any order. */
    RK_GROUP_BACKEND_NCCL, /* Or RCCL. Runs a group's collectives one after another, on a GPU. */
} RkGroupBackend;

extern const RkEnum rk_group_backend_enum;

/** Why the record of a group is not exact. A proof needs it to have none of these. */
typedef enum {
    RK_GROUP_GAP_MEMBERS = 1 << 0,    /* Its members are not known. */
    RK_GROUP_GAP_UNRECORDED = 1 << 1, /* Its operations are not recorded, or not in a known form. */
    RK_GROUP_GAP_OVERFLOW = 1 << 2,   /* A pending operation may have been overwritten. */
    RK_GROUP_GAP_TORN = 1 << 3,       /* The rank was changing the record while it was read. */
    RK_GROUP_GAP_RENEWED = 1 << 4, /* An earlier group had its name; a peer may still be in that. */
    RK_GROUP_GAP_COUNT = 1 << 5, /* None of its collectives is pending, and their number is lost. */
    /* Only enqueueing is recorded. What is pending is inferred from all members' records. */
    RK_GROUP_GAP_COMPLETION = 1 << 6,
} RkGroupGap;

/** A group with two backends is two of these, since each backend counts by itself. */
typedef struct {
    uint64_t id;             /* The same on all its members. */
    const char *name;        /* PyTorch's, such as "0". */
    const char *description; /* Such as "default_pg" or "mesh_tp"; or NULL. */
    RkGroupBackend backend;
    uint32_t size;       /* 0 with RK_GROUP_GAP_MEMBERS. */
    int64_t enqueued;    /* The number of its last collective; 0 before the first. */
    int64_t completed;   /* No collective up to this number is pending. */
    uint32_t gaps;       /* RkGroupGap */
    bool lacks_messages; /* Pending sends and receives may be missing from the operations. */

    /* A communicator of NCCL's, as one process knows it: without its members, and with peers and
     * roots that are ranks within it. A message's number is then its place in its channel. */
    bool is_local;
    int32_t own_rank;
} RkGroup;

typedef enum {
    RK_GROUP_OP_COLLECTIVE,
    RK_GROUP_OP_SEND,
    RK_GROUP_OP_RECEIVE,
    RK_GROUP_OP_MESSAGES, /* Sends or receives whose peers are not known. */
} RkGroupOpKind;

typedef enum {
    RK_GROUP_OP_PENDING,
    RK_GROUP_OP_COMPLETED,
    RK_GROUP_OP_ENDED,  /* Completed or failed: gloo does not record which. */
    RK_GROUP_OP_FAILED, /* Given up, as after a timeout. */
} RkGroupOpState;

typedef struct {
    uint64_t group;
    RkGroupOpKind kind;
    const char *name; /* The backend's, without its prefix: "all_reduce", "_all_gather_base". */
    /* Of a collective, its place in the group's sequence, from 1; the same call has the same number
     * on all members. Some numbers have no operation, and those of a batch share one. */
    int64_t number;
    RkGroupOpState state;
    int32_t peer, tag; /* Of a send or receive. The peer may be RK_ANY. NCCL has no tags. */

    /* The shapes of the tensors, as "[4, 8]" or "[4], [4]", and how many elements they hold in all.
     * NULL and -1 where that is not known. */
    const char *inputs, *outputs;
    int64_t input_count, output_count;
    const char *dtype; /* Of the first tensor, as Python writes it: "float32". Or NULL. */
    int64_t bytes;     /* Of the inputs; -1 if not known. */

    /* Only with RK_GROUP_GAP_COMPLETION. The calls within one ncclGroupStart are a batch. */
    uint64_t stream;
    int64_t batch;

    uint32_t site;      /* In RkRankLedger.sites; 0 if it is not known. */
    const char *thread; /* The name of the thread that enqueued it, or NULL. */
    int64_t timeout_ms; /* 0 if not known. */

    bool has_root; /* It has a source or destination, and @root is known to be that. */
    int32_t root;
} RkGroupOp;

/** How a job may go on after an operation has timed out on a rank. */
typedef enum {
    RK_RECOVERY_NONE,
    RK_RECOVERY_HANDLER, /* The script may catch the error. */
    RK_RECOVERY_RESTART, /* torchrun will start the ranks again. */
} RkRecovery;

/** Kept apart from the operations, so that those are equal on ranks that do the same. */
typedef struct {
    int64_t enqueued_us; /* By the wall clock of the rank's host; 0 if not known. */
    int64_t ended_us;    /* When the host noticed. Only NCCL's have it. */
} RkGroupOpTimes;

extern const RkField rk_group_fields[], rk_group_op_fields[], rk_group_op_times_fields[];

/** Returns the id of a group. @members is NULL if they are not known. */
uint64_t rk_group_id(const char *name, RkGroupBackend backend, const RkRankSet *members);

/** Returns the group @id in @groups, an array of RkGroup; or NULL. */
const RkGroup *rk_groups_find(const GArray *groups, uint64_t id);

/** Returns the members of the group @id, by @runs such as RkRankLedger.group_members. */
RkRankSet *rk_group_members(const GArray *runs, uint64_t id);

/** Adds @members to @runs as those of the group @id. */
void rk_group_add_members(GArray *runs, uint64_t id, const RkRankSet *members);
