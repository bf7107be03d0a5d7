/* injection.h: makes a traced thread execute system calls.
 *
 * The thread runs a few instructions in the unused end of the vDSO. If the tracer dies meanwhile,
 * those go on to load a checkpoint, so the thread is never left with borrowed registers. */
#pragma once

#include "node/recovery/layout.h"
#include "node/recovery/stopper.h"

typedef struct {
    RkStopper stopper;
    int memory;
    uint64_t code, stack;
    struct user_regs_struct registers; /* As they were. */
    uint64_t blocked_signals;
    bool has_run;
} RkInjection;

/** Makes a checkpoint of a thread that is stopped for a signal. An interrupted call starts again.
 */
bool rk_checkpoint_read(pid_t tid, RkCheckpoint *checkpoint);

/** Erases the injected instructions at @code from @memory, if they are there. */
void rk_injection_erase(int memory, uint64_t code);

/**
 * Prepares the thread of @stopper, which is stopped for a signal and has PTRACE_O_TRACESYSGOOD.
 * @memory is its open /proc/PID/mem. If the tracer dies, the thread goes on from @fallback.
 */
bool rk_injection_begin(RkInjection *injection, RkStopper stopper, int memory,
                        const RkCheckpoint *fallback);

/** Returns the result of the call, or a negative errno. */
int64_t rk_injection_call(RkInjection *injection, long number, const uint64_t arguments[6]);

/** Puts the registers back. If it has made a call, the thread is now stopped for a SIGSTOP. */
void rk_injection_end(RkInjection *injection);
