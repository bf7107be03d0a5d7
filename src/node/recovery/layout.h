/* layout.h: the recovery area, a mapping in each process that gdb traces.
 *
 * When gdb is killed, the kernel lets its tracees run at once, so a repair from outside would come
 * too late. The area therefore holds a SIGTRAP handler (handler.h), and a record of each change by
 * gdb, which is written before the change is made (in_gdb/). While gdb lives it takes every SIGTRAP
 * itself, and the handler does not run. */
#pragma once

#include "node/recovery/patch_layout.h"

#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum {
    RK_AREA_CODE_BYTES = 8192,
    RK_MAX_DISPLACED_STEPS = 4, /* gdb makes at most two at a time in a process. */
    RK_MAX_CALLS = 8,
    RK_MAX_CHECKPOINTS = 4096,
    RK_MAX_CHANGED_MASKS = 4096,
    RK_MAX_SAVED_CODE = 262144,
    RK_MAX_XSTATE_BYTES = 12288,
    RK_MAX_INSTRUCTION_BYTES = 16,
    RK_ENTRY_CODE_BYTES = 40, /* gdb's buffers for displaced steps lie this near the entry point. */
    RK_INT3 = 0xcc,
    RK_TRAP_FLAG = 0x100,

    /* In si_errno of a SIGTRAP, one of these plus an index names the state to go on from. */
    RK_MARK_CHECKPOINT = 0x524b0000,
    RK_MARK_CALL = RK_MARK_CHECKPOINT + RK_MAX_CHECKPOINTS,
};

/** The aligned word around a breakpoint, as it was before. */
typedef struct {
    uint64_t address, word;
} RkSavedCode;

/** A state from which a thread runs as if gdb had not stopped it. */
typedef struct {
    struct user_regs_struct registers;
    uint64_t blocked_signals;
    uint64_t return_address; /* To store at the stack pointer, or 0. */
} RkCheckpoint;

/** A thread that runs a copy of one instruction, to pass the breakpoint on the original. */
typedef struct {
    uint64_t original, copy;
    RkMovedInstruction moved[2]; /* It and the next one, if a patch has moved them; else zeros. */
    uint64_t blocked_signals;    /* The thread's own. Others are blocked for the step. */
    uint64_t scratch_value;
    int32_t scratch_register; /* The word of user_regs_struct that gdb has borrowed, or -1. */
    int32_t blocks_signals, is_relative_branch;
    pid_t tid; /* In the thread's own PID namespace. 0 if this record is free. */
} RkDisplacedStep;

/** A function that gdb calls in a thread. */
typedef struct {
    uint64_t running_in; /* The thread, by its id outside any container; 0 once it has returned. */
    RkCheckpoint checkpoint;
    uint64_t xstate_bytes;
    uint8_t xstate[RK_MAX_XSTATE_BYTES]; /* The vector registers, as XSAVE stores them. */
} RkCallRecord;

/**
 * A thread in which SIGTRAP was unblocked: with it blocked, a breakpoint would kill the thread
 * in spite of the handler. The same goes for SIGFPE while a catchpoint needs it.
 */
typedef struct {
    uint64_t tid, blocked_signals; /* Without those. */
    uint64_t unblocked_signals;
} RkChangedMask;

/** The kernel's struct sigaction, which is not libc's. */
typedef struct {
    uint64_t handler, flags, restorer, mask;
} RkSignalAction;

typedef struct {
    /* Executable. */
    uint8_t code[RK_AREA_CODE_BYTES - RK_MAX_CALLS - sizeof(uint64_t)];
    uint8_t call_returns[RK_MAX_CALLS]; /* An int3 for each of the calls to return to. */
    uint64_t magic;

    /* Writable. */
    RkSignalAction own_action, programs_action, current_action;
    uint64_t has_chained; /* The handler has called the program's, which may yet return to it. */
    RkSignalAction own_float_action, programs_float_action; /* For SIGFPE. */
    uint64_t borrowed_exceptions; /* The RkFloatExceptions that catchpoints have ever unmasked. */
    char memory_path[32], block_name[16];
    uint64_t entry;
    uint8_t entry_code[RK_ENTRY_CODE_BYTES];
    RkDisplacedStep steps[RK_MAX_DISPLACED_STEPS];
    uint64_t n_saved_code, n_changed_masks, n_patches;
    uint64_t block, arenas[RK_MAX_ARENAS]; /* Addresses, or 0; see patch_layout.h. */
    uint64_t are_arenas_pinned;            /* A thread may yet run a trampoline. */
    RkCallRecord calls[RK_MAX_CALLS];
    RkCheckpoint checkpoints[RK_MAX_CHECKPOINTS];
    RkChangedMask changed_masks[RK_MAX_CHANGED_MASKS];
    RkSavedCode saved_code[RK_MAX_SAVED_CODE];
    RkPatch patches[RK_MAX_PATCHES];
} RkAreaLayout;

/** Differs between layouts, so that another version's area is not mistaken for ours. */
#define RK_AREA_MAGIC (UINT64_C(0x52616e6b6c650000) ^ sizeof(RkAreaLayout))
