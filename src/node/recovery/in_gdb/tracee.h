/* tracee.h: the threads and processes that this gdb traces.
 *
 * The files of this folder are a library that is preloaded into gdb. It stands between gdb and the
 * kernel (hooks.c), so it sees every stop and every change, also those that GDB/MI does not tell
 * of. gdb traces from its first thread only, so nothing here is thread-safe. */
#pragma once

#include "node/recovery/area.h"
#include "node/recovery/float_port.h"
#include "node/recovery/in_gdb/loader.h"
#include "node/target/interrupted_call.h"
#include "node/target/proc_syscall.h"

#define RK_NONE (-1)

/** What gdb's library keeps of an RkCallRecord. */
typedef struct {
    pid_t tid; /* 0 if the record is free. */
    bool is_running;
    uint64_t stack_slot, return_address;
} RkTracedCall;

#define RK_MAX_PASSED_PCS 64
#define RK_MAX_FLOAT_RETURNS 32

/** See float_returns.h. */
typedef struct {
    uint64_t address;
    unsigned n_needless; /* Traps in a row at which the exceptions were still unmasked. */
} RkFloatReturn;

/** See float_traps.h. Each set is of RkFloatExceptions. */
typedef struct {
    unsigned wanted;   /* By the catchpoints. */
    unsigned borrowed; /* As in the area. */
    unsigned programs; /* The program was seen to unmask these in MXCSR alone. */
    bool has_handler;  /* For SIGFPE, when that was last checked. */
    RkFloatPlace passed[RK_MAX_PASSED_PCS];
    RkFloatReturn returns[RK_MAX_FLOAT_RETURNS];
    size_t n_passed, n_returns;
} RkProcessFloats;

typedef struct {
    uint64_t pc, sp;
} RkFloatSite;

typedef struct {
    unsigned unmasked;   /* For its present run. */
    RkFloatSite undone;  /* Of an instruction that has trapped and has yet to run; or zeros. */
    RkFloatFault fault;  /* Of the last trap. */
    bool is_stepping;    /* Over that instruction. */
    bool is_signal_ours; /* gdb has been shown that trap, and may pass its SIGFPE on. */
} RkThreadFloats;

/** See status_cache.h. */
typedef struct {
    char *text; /* Or NULL. */
    int64_t read_us;
    uint64_t poll; /* The last call of waitpid() after which it was used. */
} RkStatusCopy;

typedef struct {
    pid_t pid;
    RkArea area;
    bool is_attached;        /* False for a child that gdb only removes its breakpoints from. */
    bool shares_memory;      /* With its parent, after vfork(). */
    uint64_t caught_signals; /* When the handler was last checked. */
    int64_t checked_us;      /* 0 before the first check. */
    int stat_file;           /* The stat in /proc of the thread stat_tid, or -1. */
    pid_t stat_tid;

    GHashTable *saved_code; /* From the address of each breakpoint so far to its RkSavedCode. */
    uint64_t n_saved_code;  /* In the area. */
    uint64_t code_start, code_end; /* The mapping that had the last new breakpoint. */

    GArray *patches;                     /* RkPatch, as in the area. */
    uint64_t patched_start, patched_end; /* All that they overwrite lies between. */
    GArray *arenas;                      /* The addresses of those that this gdb has mapped. */
    RkFilterBlock *block;                /* Or NULL. */
    RkPatchReply reply;                  /* To the last order. */

    GHashTable *traps;               /* See step_traps.h. From an address to its state. */
    uint64_t traps_start, traps_end; /* They all lie between. */
    bool is_written_by_words;        /* By a gdb before 12, which would overwrite traps. */

    RkProcessFloats floats;

    uint64_t detour_code;   /* Its address in the vDSO; see transfer.h. */
    bool needs_detour_code; /* A thread that gdb has detached from is running that code. */

    pid_t checkpoint_users[RK_MAX_CHECKPOINTS], step_users[RK_MAX_DISPLACED_STEPS];
    RkTracedCall calls[RK_MAX_CALLS];
    RkStatusCopy status;
    RkLoader *loader; /* NULL until it is needed. */
} RkTracedProcess;

typedef enum {
    RK_RESTART_NONE,
    RK_RESTART_PENDING,   /* The call was interrupted, and has yet to be entered again. */
    RK_RESTART_WAITING,   /* The thread is in it again, and is followed. */
    RK_RESTART_SHORTENED, /* It was restarted with arguments that no later call will have. */
} RkRestartState;

/** See restart.h. */
typedef struct {
    RkRestartState state;
    RkSystemCall call;
    uint64_t sp, pc;
    bool is_in_libc;
    int64_t deadline_us, expired_result; /* INT64_MAX for no deadline. */
} RkRestart;

/** See call_start.h. */
typedef struct {
    bool is_in_call; /* In one that a stop would interrupt. */
    RkSleepingThread thread;
    int64_t n_sleeps, since_us;
    uint64_t file; /* See RkCallOrigin. */
} RkCallStart;

/** What is known of a thread's current stop. */
typedef struct {
    int code;           /* As in si_status; 0 while the thread runs. */
    bool is_for_signal; /* It is a signal-delivery-stop, and the next three are valid. */
    siginfo_t info;     /* As gdb is to see it. */
    RkCheckpoint checkpoint;
    uint64_t blocked_signals; /* In the kernel now. The thread's own are in the checkpoint. */
    bool is_replaced;         /* The kernel's stop is no longer the one that gdb was told of. */
    bool is_held;             /* See checkpoint.h. */
    bool has_new_registers;
    bool is_float_trap;  /* Its SIGFPE is a catchpoint's, and not the program's. */
    RkCallOrigin origin; /* Of its system call, or zeros; see transfer.h. */
    int call; /* The record that has the checkpoint with the vector registers, or RK_NONE. */
} RkTraceeStop;

typedef enum {
    RK_TRACEE_BORN,     /* A traced thread has created it, and it has not stopped yet. */
    RK_TRACEE_ATTACHED, /* gdb has attached to it, and it has not stopped yet. */
    RK_TRACEE_KNOWN,
} RkTraceePhase;

typedef struct {
    pid_t tid;
    RkTracedProcess *process;
    RkTraceePhase phase;
    int request; /* By which gdb has last resumed it. */
    RkTraceeStop stop;
    int checkpoint_index, step_index; /* In the area, or RK_NONE. */
    RkDisplacedStep step;
    RkRestart restart;
    RkCallStart call_start;
    RkStatusCopy stat;
    RkThreadFloats floats;
} RkGdbTracee;

/** See vfork_turn.h. */
typedef struct {
    pid_t tid;           /* That has called vfork(), or 0. */
    int64_t reported_us; /* When gdb was told, or 0. */
} RkVforkTurn;

typedef struct {
    GPtrArray *threads; /* RkGdbTracee */
    GHashTable *by_tid;
    size_t next_to_poll;
    int64_t sample_at_us, wake_at_us; /* See restart.h. */
    timer_t timer;
    bool has_timer;
    uint64_t n_polls; /* gdb's calls of waitpid(). */
    bool is_idle;     /* The last one has found nothing, and gdb has not called ptrace() since. */
    bool is_in_round; /* The last one for any child has found something. */
    RkVforkTurn vfork_turn;
    RkLoaderLink *loader_link; /* Or NULL. */
    uint32_t loader_generation;
} RkTracees;

RkGdbTracee *rk_tracees_find(const RkTracees *tracees, pid_t tid);

/** Returns the tracee @tid, which is added if it is new; or NULL if that thread is gone. */
RkGdbTracee *rk_tracees_add(RkTracees *tracees, pid_t tid);

/** Frees @tracee, and its process with the last thread. */
void rk_tracees_remove(RkTracees *tracees, RkGdbTracee *tracee);

/** Forgets all about the former program of @tracee, which has called exec. */
void rk_tracee_renew(RkGdbTracee *tracee);

/** Call this when the process's patches have changed. */
void rk_traced_process_measure_patches(RkTracedProcess *process);

/** Tests whether the thread is gone, although gdb has not been told yet. */
bool rk_tracee_has_ended(const RkGdbTracee *tracee);

RkStopper rk_tracee_stopper(const RkGdbTracee *tracee);

/** Collects the current stop, so that its signal is dropped if gdb dies. */
void rk_tracee_collect(const RkGdbTracee *tracee);

/** Gives @tid the first free one of the @count slots in @users. Returns its index, or RK_NONE. */
int rk_claim_slot(pid_t *users, size_t count, pid_t tid);
