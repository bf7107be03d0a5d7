/* slurm.h: asks Slurm where the user's jobs run. Strings are interned. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    const char *job;  /* As in SLURM_JOB_ID, also for a member of an array. */
    const char *step; /* As in SLURM_STEP_ID; NULL for any. */
    GPtrArray *hosts;
} RkSlurmPlace;

void rk_slurm_place_clear(RkSlurmPlace *place);

/** Finds the running job or step @id, such as "12", "12_3" or "12.0"; with NULL, the only job. */
bool rk_slurm_find(const char *id, int64_t patience_us, RkSlurmPlace *place, GError **error);

/** The same for a process's SLURM_JOB_ID, which for one member of an array is that of the whole. */
bool rk_slurm_find_own(const char *job, int64_t patience_us, RkSlurmPlace *place, GError **error);

/** Finds the step that the process @srun on this host has started. */
bool rk_slurm_find_step_of(pid_t srun, int64_t patience_us, RkSlurmPlace *place, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkSlurmPlace, rk_slurm_place_clear)
