/* chain.h: who waits for whom inside a rank: its threads, and those of its children. Strings are
 * interned. */
#pragma once

#include "common/model/frame.h"
#include "common/model/json_fields.h"

/** What a thread waits for. docs/reference/locks.md explains each. */
typedef enum {
    RK_WAIT_NONE, /* For nothing that Rankle knows. */
    RK_WAIT_MUTEX,
    RK_WAIT_RWLOCK,
    RK_WAIT_GIL,
    RK_WAIT_PYTHON_LOCK,
    RK_WAIT_JOIN,
    RK_WAIT_CHILD,
    RK_WAIT_BARRIER,
    RK_WAIT_REGION,
    RK_WAIT_GPU,
    RK_WAIT_GPU_BARRIER,
    RK_WAIT_CRITICAL, /* An OpenMP critical section or lock. */
    RK_WAIT_PIPE_READ,
    RK_WAIT_PIPE_WRITE,
    RK_WAIT_FIFO_OPEN,
    RK_WAIT_FILE_LOCK,
    RK_WAIT_WORKER, /* For a result from a child process. */
} RkWaitKind;

extern const RkEnum rk_wait_kind_enum;

/** Why the last link of a chain waits for ever. */
typedef enum {
    RK_CHAIN_FAULT_NONE,        /* It may go on. */
    RK_CHAIN_FAULT_CYCLE,       /* It waits for an earlier link. */
    RK_CHAIN_FAULT_FORK,        /* Its lock was held when the process forked. */
    RK_CHAIN_FAULT_ORPHAN,      /* No thread is left to release its lock. */
    RK_CHAIN_FAULT_BARRIER,     /* Other threads have passed its OpenMP barrier by. */
    RK_CHAIN_FAULT_DEAD_WORKER, /* The child process that it waits for has died. */
    RK_CHAIN_FAULT_OPEN_END,    /* Only its own process has the other end of its pipe. */
} RkChainFault;

extern const RkEnum rk_chain_fault_enum;

/** A child process that ended by a signal, or with a status other than 0. */
typedef struct {
    const char *program;
    const char *signal; /* "SIGSEGV", or NULL if it exited. */
    int32_t status;
    RkFrame place; /* Its last line in the user's code; all zero if that is unknown. */
} RkDeadChild;

extern const RkSchema rk_dead_child_schema, rk_chain_place_schema;

typedef struct {
    const char *who; /* "the main thread", "thread \"loader\" of its child process". */
    RkWaitKind waits;
    const char *call; /* The library function that it is in, or NULL. */
    RkFrame place;    /* In the user's code; all zero if it runs none. */
    const char *path; /* Of the FIFO or the locked file that it waits for, or NULL. */
    bool in_mpi;      /* @call is an MPI call. */
} RkChainLink;

typedef struct {
    RkRankSet *ranks;
    GArray *links; /* RkChainLink. Each waits for the next. */

    RkChainFault fault;
    uint32_t entry; /* In a cycle, the link that the last one waits for. */
    /* The chain is among other threads. The main thread is blocked for another reason. */
    bool aside;

    /* What the last link waits for, if that is no thread of the rank. */
    bool is_elsewhere; /* It is @holder_rank. */
    uint32_t holder_rank;
    const char *outsider; /* The name of a process outside the job, or NULL. */
    int32_t outsider_pid;
    RkDeadChild dead; /* All zero if there is none. */
} RkChain;

static inline bool rk_chain_has_dead_child(const RkChain *chain)
{
    return chain->dead.signal || chain->dead.status;
}

RkChain *rk_chain_new(void);
void rk_chain_free(RkChain *chain);

static inline RkChainLink *rk_chain_link(const RkChain *chain, size_t index)
{
    return &g_array_index(chain->links, RkChainLink, index);
}

static inline RkChainLink *rk_chain_last_link(const RkChain *chain)
{
    return rk_chain_link(chain, chain->links->len - 1);
}

/** Returns an empty list of RkChain. */
GPtrArray *rk_chains_new(void);

/** Adds a copy of @chain to @chains, or its ranks to an equal one. */
void rk_chains_add(GPtrArray *chains, const RkChain *chain);

json_t *rk_chains_to_json(const GPtrArray *chains);

/** An RkJsonReader that adds to a list of chains. */
bool rk_chain_read(const json_t *json, void *chains, GError **error);

/** Tests whether @waits is for a lock that one thread holds against the others. */
bool rk_wait_is_for_lock(RkWaitKind waits);

/** Returns "waits for a mutex that the main thread holds" or the like. @awaited may be NULL. */
const char *rk_wait_describe(RkWaitKind waits, const char *awaited);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkChain, rk_chain_free)
