/* wait_history.h: what a watcher or a debugger knows of a job, beyond one sample of its stacks. */
#pragma once

#include "front_end/verdict/mpi_waits.h"

/** A proof needs each stuck rank to have had the time to run that MPI could need: this much, and
 * more for the data that may be under way. */
#define RK_PROOF_RUN_US (20 * G_TIME_SPAN_MILLISECOND)
#define RK_SLOWEST_BYTES_PER_US 100

/** A job that has stood still for less may be between two messages. */
#define RK_STANDSTILL_US (2 * G_TIME_SPAN_SECOND)

typedef enum {
    RK_HALT_PLAIN,      /* Wherever it happened to be. */
    RK_HALT_BREAKPOINT, /* Or a catchpoint. */
    RK_HALT_WATCHPOINT,
    RK_HALT_SIGNAL,
    RK_HALT_FAULT,
} RkHaltKind;

/** Ranks that a debugger holds, and why. */
typedef struct {
    RkRankSet *ranks;
    RkHaltKind kind;
    uint32_t breakpoint; /* Its number, or 0. */
    const char *signal;  /* Such as "SIGSEGV", or NULL. */
} RkRankStop;

/** All zero for a job that nobody has watched. */
typedef struct {
    const RkRankState *ranks; /* The ledgers, by rank. */
    uint32_t size;
    /* Of the ranks that the ledgers alone show to be stuck, those that have stood still and had the
     * time to run that a proof needs. May be NULL. */
    const RkRankSet *settled;
    bool was_proven; /* A deadlock was proven, and no rank has made progress since. */

    bool in_mpi;      /* Progress means MPI calls, and not input and output. */
    bool has_groups;  /* It also means that operations of process groups begin or complete. */
    int64_t quiet_us; /* For how long no rank has made any. */
    bool is_overdue;  /* That is so long that the job counts as hung, whatever the stacks show. */

    const GArray *stops; /* RkRankStop, or NULL. */
    /* A rank that was halted inside a call is taken to wait there. */
    bool sees_through_halts;
} RkWaitHistory;
