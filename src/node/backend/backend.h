/* backend.h: all that control/ may ask of a debugger, as tables of operations, and how one debugger
 * differs from another.
 *
 * Each operation waits for its result, as a task does (common/base/task.h). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct RkInferior RkInferior;

typedef struct RkRunOps RkRunOps;
typedef struct RkBreakpointOps RkBreakpointOps;
typedef struct RkInspectOps RkInspectOps;
typedef struct RkValueOps RkValueOps;
typedef struct RkCommandOps RkCommandOps;
typedef struct RkGpuOps RkGpuOps;

/** How a debugger behaves. Code tests the trait that it depends on, never which debugger it has. */
typedef struct {
    const char *program; /* The debugger's usual name. */
    const char *const
        *settings;          /* Commands that set it up, besides the common ones. Ends in NULL. */
    uint32_t max_inferiors; /* How many processes one debugger is given. */

    /* All threads of a process stop and resume together, and an event need not name a thread. */
    bool is_all_stop;
    /* The signal that interrupts a process, or 0 if the debugger has a command for that. */
    int interrupt_signal;
    /* A step of a GPU thread needs scheduler locking, or another wave might stop first. */
    bool locks_scheduler;
    /* The debugger tests breakpoint conditions itself, in each thread of a warp. */
    bool tests_conditions;
    /* It reads each library's symbols as the library is loaded, rather than on demand. */
    bool reads_symbols_eagerly;
    /* It calls the program's functions to attach and detach, so calls cannot be forbidden. */
    bool calls_functions;
    /* It is started with the library of node/recovery/library.h. */
    bool preloads_recovery;
    /* The processes that a rank forks can be attached to as well. */
    bool follows_workers;
    /* It reaches its process through the stub of node/reverse, and so can run that backwards. */
    bool has_stub;
} RkBackendTraits;

typedef struct {
    RkBackendTraits traits;
    const RkRunOps *run;
    const RkBreakpointOps *breakpoint;
    const RkInspectOps *inspect;
    const RkValueOps *value;
    const RkCommandOps *command;
    const RkGpuOps *gpu; /* NULL if it cannot debug a GPU's kernels. */
} RkBackend;
