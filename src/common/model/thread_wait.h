/* thread_wait.h: what each thread of a rank, and of the rank's children, waits for. These are facts
 * that a node has read; the verdict is drawn from them elsewhere. Threads go by position and not by
 * id, so ranks that are alike share one entry. Strings are interned. */
#pragma once

#include "common/model/chain.h"

/** What could end a thread's wait, whether or not the program means it to. Proofs rest on this. */
typedef enum {
    /* It runs, its wait has a timeout, or something that Rankle cannot see may wake it. */
    RK_WAKER_ANYTHING,
    /* The end of the MPI call that it is in. */
    RK_WAKER_MPI,
    /* Only another thread of its process, or a thread of a process in which one is awaited. Any
     * thread may unlock a mutex or close a pipe, so this is wider than the awaited threads. */
    RK_WAKER_THREADS,
    /* It does not matter: the MPI library made the thread, and it runs none of the program. */
    RK_WAKER_IRRELEVANT,
} RkWaker;

/** A thread that is waited for. */
typedef struct {
    bool is_elsewhere; /* It belongs to @rank, and not to the rank that waits. */
    uint32_t rank;
    uint32_t thread; /* Its position in that rank's RkRankWaits. */
} RkAwaited;

typedef struct {
    const char *who;  /* As RkChainLink has it. */
    const char *call; /* The same. */
    RkFrame place;    /* The same. */
    uint32_t process; /* 0 for the rank's own. Its children count from 1. */
    bool is_main;     /* The first thread of its process. */
    bool is_blocked;  /* In a system call, outside MPI. */
    RkWaker waker;

    /* What the program means it to wait for. Blame rests on this. */
    RkWaitKind waits;
    GPtrArray *awaited; /* RkAwaited. NULL if they are unknown. The likeliest is the first. */
    bool needs_one;     /* Any one of them ends the wait; otherwise it takes all. */
    bool is_timed;      /* It will give up. */
    bool is_guessed; /* @awaited is inferred from stacks, and not read from the lock or kernel. */

    /* Why nobody is left to wait for. Never RK_CHAIN_FAULT_CYCLE, which is for the verdict. */
    RkChainFault fault;
    RkDeadChild *dead;    /* With RK_CHAIN_FAULT_DEAD_WORKER. */
    const char *path;     /* Of the FIFO or the locked file. */
    const char *outsider; /* The name of a process outside the job that it waits for. */
    int32_t outsider_pid;
} RkThreadWait;

/** Tests whether @thread could act for the program without another thread's help. */
static inline bool rk_thread_wait_may_end_unaided(const RkThreadWait *thread)
{
    return thread->waker != RK_WAKER_THREADS && thread->waker != RK_WAKER_IRRELEVANT;
}

typedef struct {
    RkRankSet *ranks;
    GPtrArray *threads; /* RkThreadWait: the main one, and those that take part in a wait. */
    RkDeadChild *dead;  /* The last of its workers to die, whether or not that matters; or NULL. */
} RkRankWaits;

extern const RkSchema rk_awaited_schema, rk_thread_wait_schema, rk_rank_waits_schema;

void rk_rank_waits_free(RkRankWaits *waits);

/** The RkRankWaits of a job, all distinct. */
typedef struct {
    GPtrArray *items;
    GHashTable *index;
} RkThreadWaits;

RkThreadWaits *rk_thread_waits_new(void);
void rk_thread_waits_free(RkThreadWaits *all);

/** Adds a copy of @waits, or its ranks to an entry with equal threads. */
void rk_thread_waits_add(RkThreadWaits *all, const RkRankWaits *waits);
void rk_thread_waits_add_all(RkThreadWaits *all, const RkThreadWaits *other);

/** Returns the entry of @rank, or NULL, in time linear in the number of entries. */
const RkRankWaits *rk_thread_waits_find(const RkThreadWaits *all, uint32_t rank);

/** Returns the thread at @position, or NULL if there is none or @waits is NULL. */
const RkThreadWait *rk_rank_waits_thread(const RkRankWaits *waits, uint32_t position);

json_t *rk_thread_waits_to_json(const RkThreadWaits *all);

/** An RkJsonReader that adds to an RkThreadWaits. */
bool rk_thread_waits_read(const json_t *json, void *all, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankWaits, rk_rank_waits_free)
