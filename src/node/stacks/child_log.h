/* child_log.h: what an agent has heard from the latest processes of a launch that are no ranks:
 * which program each runs, and where it faulted. Strings are interned. */
#pragma once

#include "common/model/frame.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    const char *program;
    bool is_worker; /* It is forked, or started by Python's multiprocessing. */
    RkFrame place;  /* Where it was in the user's code as it faulted; else all zero. */
} RkLoggedChild;

typedef struct RkChildLog RkChildLog;

RkChildLog *rk_child_log_new(void);
void rk_child_log_free(RkChildLog *log);

/** Notes the program that the live process @pid has just begun to run. */
void rk_child_log_add_program(RkChildLog *log, pid_t pid);

/** Notes that the worker @pid is dying at @place. */
void rk_child_log_add_fault(RkChildLog *log, pid_t pid, const RkFrame *place);

/** Returns the newest entry of @pid, or NULL. */
const RkLoggedChild *rk_child_log_find(const RkChildLog *log, pid_t pid);
