/* run.h: runs a launch line under watch, from its start to the final report. */
#pragma once

#include "front_end/replay/recording.h"
#include "front_end/run/incidents.h"

typedef enum {
    RK_ON_HANG_DEFAULT, /* End the job if its deadlock is proven. */
    RK_ON_HANG_REPORT,
    RK_ON_HANG_KILL,
    RK_ON_HANG_DEBUG, /* Once; then as by default. */
} RkOnHang;

typedef struct {
    char **launch;
    char *program; /* The executable that is the rank, or NULL. */
    char *folder;  /* NULL for a new one, if there is anything to save. */
    int64_t hang_after_us;
    RkOnHang on_hang;
    bool debugs_crash;
    int64_t hold_us; /* For a debugger to join. */
    uint32_t cores;
    int wants_gpu_dumps; /* A gboolean. */
    RkRecordOptions record;
} RkRunOptions;

enum {
    RK_EXIT_RANK_FAILED = 1,
    RK_EXIT_HANG_ENDED = 124,
    RK_EXIT_OWN_FAILURE = 125,
};

/**
 * Returns the status to end with, in the form that wait() gives. @error is set only if the job did
 * not start. All signals are blocked afterwards, and stdin and stdout are gone.
 */
int rk_run(const RkRunOptions *options, RkRunOutput output, GError **error);
