/* fault_log.h: a process's last faults, and which of them it is dying of.
 *
 * A runtime's handler may recover from a fault, or print a backtrace and then raise it again or
 * exit. Only a fault whose frame is still on the dying thread's stack is the cause. */
#pragma once

#include "node/symbols/module_cache.h"

#include <signal.h>

#define RK_FAULTS_KEPT 8

typedef struct {
    pid_t tid; /* 0 in an unused entry. */
    siginfo_t signal;
    RkRegisters registers;
} RkFault;

typedef struct {
    RkFault faults[RK_FAULTS_KEPT]; /* Oldest first. */
} RkFaultLog;

void rk_fault_log_add(RkFaultLog *log, const RkFault *fault);

bool rk_fault_log_is_empty(const RkFaultLog *log);

/** Returns the oldest fault that the stopped thread @tid of @pid has not returned from, or NULL. */
const RkFault *rk_fault_log_find_active(const RkFaultLog *log, RkModuleCache *modules, pid_t pid,
                                        pid_t tid);
