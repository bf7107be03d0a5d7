/* job_hold.h: keeps a job that has failed or hangs as it is, for a debugger. */
#pragma once

#include "front_end/run/incidents.h"

/** Starts as zeros. */
typedef struct {
    bool is_on;
    bool has_debugger_joined;
    int64_t until_us; /* For a debugger to join. */
    pid_t debugger;   /* The one on our own terminal, or 0. */
    int terminal;
    GQueue nodes; /* The RkNode of each failed rank that is held. */
} RkHold;

/**
 * Starts `rankle debug` on the terminal, for the process @launch. If there is none, says how to
 * join within @patience_us. The hold is for the last of @incidents.
 */
void rk_hold_begin(RkHold *hold, RkIncidents *incidents, RkWatch *watch, pid_t launch,
                   int64_t patience_us);

/** Tests whether the debugger has left, or none has come in time. Call it after each round. */
bool rk_hold_is_over(RkHold *hold, const RkWatch *watch);

/** Lets the failed ranks go on, once a debugger on our terminal has ended. */
void rk_hold_end(RkHold *hold, RkWatch *watch);
