/* snapshot.h: one process at one moment, live or from a core file, with nothing yet resolved. */
#pragma once

#include "node/target/arch.h"
#include "node/target/arch_vectors.h"
#include "node/target/maps.h"
#include "node/target/memory.h"
#include "node/target/obstacle.h"

typedef struct {
    pid_t tid;
    RkRegisters registers;
    const char *problem; /* Why there are no registers, or NULL. Interned. */
    int32_t futex[6];    /* What is at and after the futex that it sleeps on, if it does. */

    /* Where @registers are replaced by those of an earlier fault, these two stay as copied. */
    RkVectorRegisters vectors;
    RkRegisters registers_with_vectors;
} RkThread;

/** Tests whether @thread sleeps on a futex. */
bool rk_thread_is_in_futex(const RkThread *thread);

/** Fills in the futex of @thread, which has its registers. */
void rk_thread_copy_futex(RkThread *thread, RkMemory *memory);

/** Something else that is to be read while the process is paused. It may run in any thread. */
typedef struct {
    void (*read)(void *data, RkMemory *memory); /* NULL once it has been called. */
    void *data;
    GDestroyNotify free;
} RkExtraRead;

typedef struct RkSnapshot {
    pid_t pid;
    pid_t live_tid;      /* The id under which /proc shows the process; 0 for a core file. */
    char *executable;    /* Its path, or NULL. */
    char *core_path;     /* NULL for a live process. */
    RkObstacle obstacle; /* If set, the rest is incomplete. */
    RkMaps *maps;
    RkMemory *memory;
    GArray *threads; /* RkThread */
    RkExtraRead extra_read;

    /* An earlier snapshot of the process that had not copied enough; not owned. The pages that
     * had to be read late for it, and the maps, are then read while the process is paused. */
    const struct RkSnapshot *earlier;
} RkSnapshot;

/** Returns a snapshot with no threads, maps or memory. */
RkSnapshot *rk_snapshot_new(pid_t pid);

/** Reads all that needs no pause, so as to keep the pause short. Adds no threads. */
RkSnapshot *rk_snapshot_prepare(pid_t pid);

/** Returns a snapshot of a process that must not be touched. It holds only @obstacle. */
RkSnapshot *rk_snapshot_new_unread(pid_t pid, RkObstacle obstacle);
void rk_snapshot_free(RkSnapshot *snapshot);

/** Copies the registers and stack of a thread that the caller holds in a ptrace stop. */
void rk_snapshot_copy_stopped_thread(RkSnapshot *snapshot, pid_t tid);

/** The same for one that another tracer holds, and that has @registers. */
void rk_snapshot_add_thread(RkSnapshot *snapshot, pid_t tid, const RkRegisters *registers);

/** Lists a thread that could not be copied. */
void rk_snapshot_add_unread_thread(RkSnapshot *snapshot, pid_t tid, const char *problem);

/**
 * Lists a thread that did not stop within @waited_us. If it is the main thread, the whole
 * snapshot gets an obstacle.
 */
void rk_snapshot_add_late_thread(RkSnapshot *snapshot, pid_t tid, int64_t waited_us);

/** Call once the threads are copied, before they resume. */
void rk_snapshot_finish_copying(RkSnapshot *snapshot);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSnapshot, rk_snapshot_free)
