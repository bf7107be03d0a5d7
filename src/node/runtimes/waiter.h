/* waiter.h: one thread, and what it waits for, by the ids that its node knows. Strings are
 * interned. */
#pragma once

#include "common/model/stack.h"
#include "common/model/thread_wait.h"
#include "node/target/snapshot.h"

#define RK_MAX_AWAITED_FILES 4

/** A file lock that is asked for, or held. */
typedef struct {
    enum {
        RK_LOCK_FLOCK,
        RK_LOCK_POSIX,
        RK_LOCK_OFD,
    } family;
    bool is_exclusive;
    int64_t first, last; /* Bytes of the file. */
} RkFileLock;

/** The files on which a thread is blocked. Any one of them ends the wait. */
typedef struct {
    struct {
        int fd;
        bool writes;
    } files[RK_MAX_AWAITED_FILES];
    unsigned n_files;
    bool polls;
    RkFileLock lock;   /* For RK_WAIT_FILE_LOCK. */
    const char *path;  /* Of a FIFO, or of the locked file. */
    uint64_t argument; /* The first one of its system call. */
} RkFileWait;

typedef struct {
    pid_t pid, parent; /* Its process, and that one's parent. */
    pid_t tid;         /* Within its PID namespace, as locks have it. */
    pid_t outer_tid;   /* As /proc has it; 0 in a core file. */
    bool is_main, is_child;
    bool is_forked;  /* Its process has not executed a program since its fork. */
    bool is_blocked; /* In a system call. */
    bool is_asleep;  /* On a futex whose value says that nobody has woken it. */
    bool is_idle;    /* A library started it, and it runs none of the user's code. */
    bool is_pooled;  /* Python's multiprocessing or concurrent.futures has called its code. */
    RkWaker waker;

    const char *who;    /* As RkChainLink has it. */
    const char *call;   /* The same. */
    RkFrame place;      /* The same. */
    const char *region; /* The OpenMP region that it runs, or NULL. */

    RkWaitKind waits;
    pid_t awaited; /* A thread; for RK_WAIT_CHILD a process. 0 if unknown, or any child. */
    bool is_lost;  /* Whoever held the lock is none of the process's threads. */
    bool is_timed; /* It will give up. */
    /* It waits on something that processes share, and that does not say for whom: a semaphore, or
     * a queue, lock or result of Python's multiprocessing. */
    bool is_shared;
    pid_t foreign_owner; /* Of its mutex in shared memory, if that is no thread of its process. */
    RkFileWait file;
} RkWaiter;

/** A thread of the process that is being read. */
typedef struct {
    const RkThread *thread;
    RkStack *stack;
    RkWaiter waiter;
} RkThreadView;

/** A child that has ended badly. */
typedef struct {
    RkDeadChild facts;
    pid_t pid;
    bool is_worker;    /* It was forked and ran no other program, or multiprocessing started it. */
    int64_t reaped_ns; /* By the coarse clock of file times. 0 for a zombie. */
} RkDeath;

/** The threads of one rank. */
typedef struct {
    uint32_t rank;
    GArray *waiters; /* RkWaiter: its own process's, followed by its children's. */
    GArray *deaths;  /* RkDeath, or NULL. */
} RkRankWaiters;
