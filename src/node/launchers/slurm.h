/* slurm.h: asks Slurm where the user's jobs run. Strings are interned. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** The nodes of a job, or of one component of a heterogeneous job. */
typedef struct {
    const char *id;    /* The component's own job id. */
    const char *group; /* Its number, for srun's --het-group; NULL in any other job. */
    GPtrArray *hosts;
} RkSlurmComponent;

typedef struct {
    const char *job;  /* As in SLURM_JOB_ID, which all components of a heterogeneous job share. */
    const char *name; /* What selects this job alone after --job, such as "12" or "12_3". */
    GPtrArray *components;             /* RkSlurmComponent: at least one. */
    const RkSlurmComponent *component; /* The one that was named, or NULL. */
    const char *step;                  /* Such as "0" or "batch"; NULL for any. */
    GPtrArray *step_hosts;             /* Set with @step. */
} RkSlurmPlace;

void rk_slurm_place_clear(RkSlurmPlace *place);

/** Returns the hosts of all of @place's components, each once. @place owns the names. */
GPtrArray *rk_slurm_place_hosts(const RkSlurmPlace *place);

/**
 * Finds the running job or step @id, in any form that Slurm prints: "12", "12_3", "12+1", "12.0",
 * "12.0+1" or "12.batch". With NULL, it finds the user's only job.
 */
bool rk_slurm_find(const char *id, int64_t patience_us, RkSlurmPlace *place, GError **error);

/** The same for a process's SLURM_JOB_ID, which for one member of an array is that of the whole. */
bool rk_slurm_find_own(const char *job, int64_t patience_us, RkSlurmPlace *place, GError **error);

/** Finds the step that the process @srun on this host has started. */
bool rk_slurm_find_step_of(pid_t srun, int64_t patience_us, RkSlurmPlace *place, GError **error);

/** Returns the name that Slurm prints for the step whose SLURM_STEP_ID is @id, or is not set. */
const char *rk_slurm_step_name(const char *id);

/** Returns what selects the job that this process runs in after --job, or NULL outside a job. */
const char *rk_slurm_own_job_name(void);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkSlurmPlace, rk_slurm_place_clear)
