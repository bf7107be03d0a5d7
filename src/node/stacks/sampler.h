/* sampler.h: samples a live job's stacks once or several times, and finds which ranks move. */
#pragma once

#include "common/protocol/stacks_request.h"
#include "node/launchers/job.h"
#include "node/runtimes/device_stacks.h"
#include "node/stacks/stack_reader.h"

typedef struct {
    /** Fills prepared RkSnapshots with their threads, as rk_pause_and_copy() does. */
    bool (*copy)(GPtrArray *snapshots, const RkStacksRequest *request, void *data, GError **error);
    /** Called after each process, to show that a slow sample is still making progress. */
    void (*progress)(void *data);
    void *data;
    /** Passes the time between two samples. NULL: sleep. */
    void (*wait)(int64_t duration_us, void *data);
    pid_t failed_tid; /* The thread to mark as failed, or 0. */
    /** Returns what a debugger sees on the GPU of @pid. May be NULL. */
    RkDeviceStacks (*read_device)(pid_t pid, void *data);
    /** Returns the record of the MPI calls of @pid, if it has one. May be NULL. */
    const RkLedgerReader *(*find_ledger)(pid_t pid, void *data);
} RkSamplerOps;

/** Returns this host's part of the report on @job. */
RkReport *rk_sample_job(const RkJob *job, const RkStacksRequest *request, RkStackReader *reader,
                        const RkSamplerOps *ops, GError **error);
