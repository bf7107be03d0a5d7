/* runner.h: runs the rank or a fork on to the next moment that may be of interest.
 *
 * A moment lies between two instructions. A system call counts as one instruction, and so do all
 * rounds of a repeated string instruction. No moment with a breakpoint's address is ever passed, or
 * returned twice as a move, so callers can count them. */
#pragma once

#include "node/reverse/landmark.h"
#include "node/reverse/system_calls.h"
#include "node/reverse/traps.h"

typedef struct {
    RkSystemCalls *calls;
    /** Is called a few times a second during a run. Returns true to have the process stopped. */
    bool (*is_interrupted)(void *data);
    void *data;
    bool was_interrupted; /* It has returned true. The owner clears this. */
    int64_t next_check_us;
} RkRunner;

typedef struct {
    const RkTraps *traps;
    RkLandmark *landmark; /* May be NULL. */
    uint64_t until_call;  /* It stops before the system call with this number. */
    int64_t until_cpu_ns; /* If set, it stops soon after it has used this much processor time. */
    bool is_step;
    bool is_unlogged; /* Its system calls are simply made. */
} RkRunOrder;

typedef enum {
    RK_RAN_ON,          /* To a trap, by a step, or until it was due. */
    RK_RAN_TO_SIGNAL,   /* One that it gets in every run, and that is now pending. */
    RK_RAN_TO_OUTSIDE,  /* The rank has a signal pending that its forks would not get. */
    RK_RAN_TO_CALL,     /* It is before the call until_call, or one that was interrupted. */
    RK_RAN_TO_THREAD,   /* It is before a call that starts a thread. */
    RK_RAN_TO_LAST,     /* It is before a call that ends the program. */
    RK_RAN_PAST_UNIQUE, /* The rank has made a call that forks cannot repeat. */
    RK_RAN_ASTRAY,      /* A fork has not done what the rank did. */
    RK_RAN_OUT,         /* It has ended. */
} RkRunEnd;

typedef struct {
    RkRunEnd end;
    bool has_moved;      /* It is at a new moment. That may be untrue where no breakpoint is. */
    unsigned hits;       /* The watches that its last instruction has hit; bit N is number N. */
    unsigned exceptions; /* The caught ones that its next instruction raises. */
} RkRunResult;

RkRunResult rk_runner_run(RkRunner *runner, RkCopy *copy, const RkRunOrder *order);
