/* gpu_patch_plan.h: how librankle-gpu-api.so reaches a GPU runtime that is linked statically. Plain
 * C, since that library is one side.
 *
 * For a program or library that may hold a runtime, it fills in the first part of a plan, and runs
 * `rankle plan-gpu-patches` with the plan's file as the standard input. That fills in the rest, and
 * changes no process. Addresses are those of the rank. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RK_GPU_MAX_PLANNED = 1024,
    RK_GPU_ARENA_BYTES = 1 << 16,
    RK_GPU_MAX_EDIT_BYTES = 10,
};

typedef struct {
    char name[64];
    /* Its calls are to jump to the handler, with this in rax. If it is 0, they stay as they are. */
    uint64_t argument;
    uint64_t target; /* Answered: where to call the function itself, or 0 if it is not there. */
} RkGpuPlannedFunction;

typedef struct {
    uint64_t address;
    uint8_t size, original[RK_GPU_MAX_EDIT_BYTES], patched[RK_GPU_MAX_EDIT_BYTES];
} RkGpuCodeEdit;

typedef struct {
    char path[4096];
    uint64_t bias;
    uint64_t arena; /* Where the code will be put, or 0 if there is no room near the file. */
    uint64_t handler;
    uint32_t n_functions;
    RkGpuPlannedFunction functions[RK_GPU_MAX_PLANNED];

    /* The answer. */
    bool is_answered;
    char problem[1024]; /* Why some calls cannot be seen, with the remedy; or empty. */
    uint64_t vendor_start, vendor_end; /* The code whose calls are not the program's. */
    uint32_t n_edits;
    RkGpuCodeEdit edits[2 * RK_GPU_MAX_PLANNED];
    uint8_t code[RK_GPU_ARENA_BYTES];
} RkGpuPatchPlan;
