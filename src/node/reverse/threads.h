/* threads.h: runs a replay that has threads. It only goes forwards, and all threads stop together.
 */
#pragma once

#include "node/reverse/history.h"

typedef struct {
    pid_t tid;
    /* What it is to do at the next run. */
    enum {
        RK_THREAD_STAYS,
        RK_THREAD_RUNS,
        RK_THREAD_STEPS,
    } order;
    int signal;

    bool is_running;
    bool is_at_float_trap;
    bool has_halt; /* It has stopped for that while another's stop was reported. */
    RkHalt halt;
    uint64_t watched[RK_N_DEBUG_REGISTERS], debug_control;
} RkStubThread;

/**
 * Carries out the orders of @threads, which are those of @history's rank. Sets *@tid to the one
 * whose halt is returned.
 */
RkHalt rk_threads_run(RkHistory *history, GArray *threads, const RkTraps *traps, pid_t *tid);

/** Lets them all go. */
void rk_threads_detach(const GArray *threads);
