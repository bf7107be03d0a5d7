/* group_threads.h: what the stacks add to the records of process groups. A record says what a rank
 * has enqueued; only its stacks say whether it waits for that. */
#pragma once

#include "common/model/report.h"
#include "node/runtimes/frame_roles.h"

typedef enum {
    RK_HOST_UNREAD,    /* It has no stack. */
    RK_HOST_ELSEWHERE, /* It waits for no operation. */
    RK_HOST_LEAVING,   /* Its script has ended, or destroys its groups. */
    RK_HOST_IN_SETUP,  /* In a call that waits for other ranks by other means, such as new_group. */
    RK_HOST_IN_GPU,    /* In the GPU's driver, where any earlier operation may hold it up. */
    RK_HOST_IN_WORK,   /* It waits for one of its operations. */
    RK_HOST_IN_DDP,    /* It waits for all that its backward pass has enqueued. */
    RK_HOST_IN_CALL,   /* It waits for the operation that it has just enqueued. */
} RkHostState;

/** Everything points into the report. */
typedef struct {
    RkHostState state;
    RkActivity activity;      /* Of the thread that waits, else of the main one. */
    const char *gpu_call;     /* With RK_HOST_IN_GPU: ".item()", "cudaLaunchKernel"; or NULL. */
    bool is_blocked;          /* Native frames show the wait. */
    bool computes;            /* The main thread is in no system call. */
    bool is_loading;          /* It is in a DataLoader. */
    bool drops_errors;        /* It is in a finalizer or callback, whose error ends nothing. */
    bool has_other;           /* Another thread may run the user's code. */
    bool has_foreign;         /* A native thread that is not PyTorch's may act. */
    bool backend_aborted;     /* The rank has failed in a thread of gloo's or NCCL's. */
    const RkStack *traceback; /* Of an exception that nothing caught. */
    const RkFrame *worker;    /* Where a DataLoader's worker fetches a sample, or NULL. */
} RkGroupThreads;

/** Tests whether @stack is in a call that makes a process group. */
bool rk_stack_sets_up_group(const RkStack *stack);

/** Returns an entry for each of @size ranks. Free with g_free(). */
RkGroupThreads *rk_group_threads_survey(const RkReport *report, uint32_t size);
