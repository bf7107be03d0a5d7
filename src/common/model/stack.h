/* stack.h: one call stack and the ranks that have it. Strings are interned. */
#pragma once

#include "common/base/rank_set.h"
#include "common/model/frame.h"
#include "common/model/gpu_threads.h"
#include "common/model/task_state.h"

typedef struct {
    RkRankSet *ranks;
    uint32_t threads;      /* How many threads, over all @ranks, have this stack. */
    const char *thread;    /* "main", the thread's own name, or "thread" if it has none. */
    const char *program;   /* The process's executable, without its folder. */
    const char *note;      /* Why the stack is incomplete, or NULL. */
    const char *waits;     /* Words on the lock or thread that it waits for, or NULL. */
    const char *exception; /* If set, this is no thread but the traceback of that exception. */
    int32_t pid;           /* One process that has it: that of the lowest rank. */
    bool child;            /* From a process that the rank started. */
    bool failed;           /* The thread in which the rank failed. */
    bool handled;          /* That exception was caught, and has led to another. */
    bool holds_gil;
    /* These two are known only of a rank whose MPI calls are recorded. */
    bool mpi_thread; /* The MPI library created the thread for itself. */
    bool parked;     /* Only another thread of its process can set it going. */
    const char *app; /* Where a report is of several applications, whose it is. */
    /* If it has this, it is no thread but one of asyncio's tasks, and @thread is its name or NULL.
     */
    RkTaskState task_state;
    const char *awaited_task;
    RkGpuThreads gpu;
    GArray *frames; /* RkFrame, outermost first. */
} RkStack;

/** Returns a stack of one thread with no ranks and no frames. */
RkStack *rk_stack_new(void);
RkStack *rk_stack_copy(const RkStack *stack);
void rk_stack_free(RkStack *stack);

/** Tests whether @stack is a process's first thread. */
bool rk_stack_is_main(const RkStack *stack);

/** Tests whether @stack is the traceback of an exception that ends its process. */
bool rk_stack_is_fatal_traceback(const RkStack *stack);

/** Tests whether @stack is the traceback of an exception that has ended only its thread. */
bool rk_stack_is_dead_thread(const RkStack *stack);

/** Hash and equality of everything but who has the stack. */
guint rk_stack_hash(gconstpointer stack);
gboolean rk_stack_equal(gconstpointer a, gconstpointer b);

/** Adds the ranks and threads of the equal stack @other to @stack. */
void rk_stack_absorb(RkStack *stack, const RkStack *other);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkStack, rk_stack_free)
