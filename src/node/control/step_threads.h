/* step_threads.h: decides whether another thread that enters the user's code during a step does so
 * for the line that is stepped. It does if the line has started that thread, or if the line waits
 * and the thread comes from a library's own loop, as a pool's threads do. */
#pragma once

#include "node/backend/pool.h"

typedef enum {
    RK_THREAD_SERVES_LINE,
    RK_THREAD_IS_UNRELATED,
    RK_THREAD_IS_UNDECIDED, /* The selected thread may yet wait, or end the step by itself. */
} RkThreadRelation;

/** Call this as a step begins. */
void rk_step_threads_begin(RkInferior *inferior);

/** Judges @thread, which has stopped at a watched entry. */
RkThreadRelation rk_step_threads_judge(RkInferior *inferior, int thread);

/**
 * Waits until one of the threads that the step has started is at a watched entry, and returns that;
 * or returns NULL once each has ended, sleeps, or has run for a while.
 */
RkInferiorThread *rk_step_threads_await_started(RkInferior *inferior);
