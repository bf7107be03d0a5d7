/* gpu_dumps.h: finds the dumps that NVIDIA's driver has written for a live process, and asks for
 * one.
 */
#pragma once

#include "node/runtimes/cuda_dump.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    char *files, *pipes; /* Patterns for glob(). NULL as in RkCudaSettings. */
    char *path;          /* Of the newest dump that has been seen, or NULL. */
    int64_t written_us;  /* When that dump was written. */
    char *pipe;          /* Set while a request is under way. */
    int64_t since_us;    /* When the waiting began. */
    bool is_awaited;     /* One has been asked for, or is being written. */
    bool is_pipe_filled;
    bool is_delivered; /* The driver's pipe has taken the request. */
    bool is_ours; /* Rankle has made the settings, and removes the dumps that it has asked for. */
    RkCudaDump *dump;    /* One that records a fault, or was requested; or NULL. */
    const char *problem; /* Why there is none although there should be. Interned. */
} RkGpuDumps;

/** Reads the dump settings of @pid. If its GPU has faulted, the result has that dump. */
RkGpuDumps rk_gpu_dumps_find(pid_t pid);
void rk_gpu_dumps_clear(RkGpuDumps *dumps);

/** Unless @dumps has one, takes the dump of a fault that has just ended a child of the process. */
void rk_gpu_dumps_adopt_childs(RkGpuDumps *dumps);

/** Asks for a dump, unless there is one or that could harm the process. */
void rk_gpu_dumps_request(RkGpuDumps *dumps);

/**
 * Returns whether a dump is still awaited. With @is_last, waits only for one that is being written.
 */
bool rk_gpu_dumps_poll(RkGpuDumps *dumps, bool is_last);

/** Copies the dump of @pid's fault, or its child's, to @path. */
bool rk_gpu_dumps_save(pid_t pid, const char *path, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkGpuDumps, rk_gpu_dumps_clear)
