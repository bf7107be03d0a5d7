/* backend.h: all that control/ may ask of a debugger, as tables of operations.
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

typedef struct {
    const RkRunOps *run;
    const RkBreakpointOps *breakpoint;
    const RkInspectOps *inspect;
    const RkValueOps *value;
    const RkCommandOps *command;
} RkBackend;
