/* job_reader.h: reads the stacks and memory of a job that the agent follows. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "node/stacks/sampler.h"
#include "node/watch/exit_cause.h"

typedef struct {
    RkProcessTable *process_table;
    RkStackReader *reader;
    /** As in RkSamplerOps. */
    void (*progress)(void *data);
    void (*wait)(int64_t duration_us, void *data);
    void *data;
    /** If set, fills the snapshots in place of the process table's tracer. */
    void (*copy)(GPtrArray *snapshots, void *data);
    /** If set, returns the process whose stacks are shown for the rank @pid. */
    pid_t (*find_stand_in)(pid_t pid, void *data);
    RkDeviceStacks (*read_device)(pid_t pid, void *data); /* As in RkSamplerOps. */
    /** If set, returns the tracebacks that the rank @pid has kept, or NULL. */
    GPtrArray *(*read_tracebacks)(pid_t pid, void *data);
    void *copy_data; /* For those four. */

    /* The process that is held at its end, or NULL; and how it ends. */
    const RkWatched *dying;
    RkExitCause exit_cause;
} RkJobReader;

/** Returns the stacks of @job. The dying process stands for its rank, as it was at its fault. */
RkReport *rk_job_reader_read_stacks(RkJobReader *job_reader, const RkWatchedJob *job,
                                    const RkStacksRequest *request, GError **error);

bool rk_job_reader_write_core(RkJobReader *job_reader, const RkWatchedJob *job, uint32_t rank,
                              const char *path, GError **error);

/** Saves the dump of the fault on @rank's GPU. */
bool rk_job_reader_save_gpu_dump(RkJobReader *job_reader, const RkWatchedJob *job, uint32_t rank,
                                 const char *path, GError **error);
