/* waiter.h: one thread, and what inside its rank it waits for. Strings are interned. */
#pragma once

#include "common/model/chain.h"
#include "common/model/stack.h"
#include "node/target/snapshot.h"

typedef struct {
    pid_t pid, parent; /* Its process, and that one's parent. */
    pid_t tid;         /* Within its PID namespace, as locks have it. */
    bool is_main, is_child;
    bool is_forked;  /* Its process has not executed a program since its fork. */
    bool is_blocked; /* In a system call. */

    const char *who;    /* As RkChainLink has it. */
    const char *call;   /* The same. */
    RkFrame place;      /* The same. */
    const char *region; /* The OpenMP region that it runs, or NULL. */

    RkWaitKind waits;
    pid_t awaited; /* A thread; for RK_WAIT_CHILD a process. 0 if unknown, or any child. */
    bool is_lost;  /* Whoever held the lock is none of the process's threads. */
    bool is_timed; /* It will give up. */
} RkWaiter;

/** A thread of the process that is being read. */
typedef struct {
    const RkThread *thread;
    RkStack *stack;
    RkWaiter waiter;
} RkThreadView;
