/* step_threads.h: decides whether another thread that enters the user's code during a step does so
 * for the line that is stepped. It does if the line has started that thread, or if the line waits
 * and the thread comes from a library's own loop, as a pool's threads do. A step that leaves the
 * user's code in such a thread goes back to the one that it has worked for. */
#pragma once

#include "node/control/native_frames.h"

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

/** Notes that @thread takes the step over from the selected one. */
void rk_step_threads_note_handover(RkInferior *inferior, int thread);

/**
 * Finds the thread that the selected one, which has @stack, works for: the one that has begun its
 * OpenMP region, or else the one that a step came from. That is then stopped, and has no event.
 *
 * Returns: its stack, or NULL. @level is set to its first frame outside that region, or to 0.
 */
RkNativeStack *rk_step_threads_find_waiting(const RkNativeStack *stack, int *level);
