/* ptrace_stop.h: the stops of a thread that the caller has seized.
 *
 * A stop is given as waitid() gives it: a signal, with a ptrace event above its low byte. */
#pragma once

#include "node/target/arch.h"

#include <signal.h>
#include <sys/ptrace.h>

/** At the entry or exit of a system call, with PTRACE_O_TRACESYSGOOD. */
#define RK_STOP_SYSTEM_CALL (SIGTRAP | 0x80)

/** After PTRACE_INTERRUPT, after SIGCONT, and at the start of a new thread. */
#define RK_STOP_INTERRUPT (SIGTRAP | PTRACE_EVENT_STOP << 8)

/** Returns the signal that the thread is about to take, or 0. */
static inline int rk_stop_signal(int stop)
{
    return stop >> 8 || stop == RK_STOP_SYSTEM_CALL ? 0 : stop;
}

/** Tests for the stop of a whole process, as by Ctrl-Z. */
static inline bool rk_stop_is_group_stop(int stop)
{
    return stop >> 8 == PTRACE_EVENT_STOP && stop != RK_STOP_INTERRUPT;
}

/** What the kernel says of a thread. */
typedef struct {
    pid_t tid; /* 0 if nothing has happened. */
    bool has_ended;
    int code; /* The stop, or the status that it ended with. */
} RkThreadChange;

/**
 * Reads the pending change of thread @tid, or with 0 of any thread, without collecting it.
 * Returns false if the thread is neither our tracee nor our child.
 */
bool rk_thread_peek(pid_t tid, RkThreadChange *change);

/** Reads the general registers of a stopped thread. Fails if it was killed, or is 32-bit. */
bool rk_thread_read_registers(pid_t tid, struct user_regs_struct *kernel);
bool rk_thread_write_registers(pid_t tid, const struct user_regs_struct *kernel);
