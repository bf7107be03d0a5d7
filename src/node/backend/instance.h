/* instance.h: one running debugger, and the inferiors that it has. They all run one program. */
#pragma once

#include "common/base/task.h"
#include "node/backend/backend.h"

typedef struct {
    const RkBackend *backend;
    void *state;         /* The back end's own. */
    const char *program; /* Interned. */
    bool has_cores;
    GPtrArray *inferiors; /* By their number, less 1. */
    RkLock lock;          /* Is held by the task that sends commands to this debugger. */
    bool has_silent_stop; /* The debugger has said that a thread has stopped, but not which. */
} RkInstance;
