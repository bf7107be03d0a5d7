/* unwind.h: walks one thread's stack outwards, from a snapshot. */
#pragma once

#include "node/symbols/module_cache.h"

/** One machine frame, which may hold several inlined calls. */
typedef struct {
    RkRegisters registers;
    RkModule *module; /* NULL for generated code or a wild address. */
    uint64_t address; /* Of the instruction in progress: in @module if set, else in memory. */
    bool exact;       /* The pc is that instruction itself, and no return address. */
    bool signal;      /* The kernel's call of a signal handler. */
    bool guessed;     /* Reached without unwind tables. */
} RkMachineFrame;

typedef struct {
    RkMachineFrame frame;
    const char *problem; /* Why the walk ended before the stack did, or NULL. Interned. */

    RkModuleCache *modules;
    const RkSnapshot *snapshot;
    Dwarf_Frame *rules;
    size_t depth, n_signals;
} RkUnwinder;

/** Returns an unwinder that stands at the innermost frame. It holds nothing to free. */
RkUnwinder rk_unwinder_start(RkModuleCache *modules, const RkSnapshot *snapshot,
                             const RkRegisters *registers);

/** Moves to the caller. Returns false at the end, which comes within a million frames. */
bool rk_unwinder_step(RkUnwinder *unwinder);
