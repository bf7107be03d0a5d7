/* job_search.h: finds the hosts of a job that spans several, and tells it from the user's others.
 */
#pragma once

#include "front_end/agents/agents.h"

/** What the user has said of the job's place. Either may be NULL. */
typedef struct {
    char *job; /* "ID" or "ID.STEP". */
    GPtrArray *hosts;
} RkWhere;

typedef struct {
    const char *key;
    pid_t script; /* In place of a key: a batch script that runs no parallel job. */
    uint32_t size;
    GPtrArray *nodes;      /* Those that have ranks of it. */
    GHashTable *placement; /* See report_gather.h. */
    RkNode *held_at;       /* One where a `rankle run` holds it, or NULL. */
} RkFoundJob;

void rk_found_job_free(RkFoundJob *job);

/**
 * Starts agents at @where, or with NULL by the home agent's @leads, and returns the one job that
 * fits. @program may be NULL. Fails with RK_ERROR_USAGE if several fit, which it lists.
 */
RkFoundJob *rk_search_job(RkAgents *agents, const RkWhere *where, const json_t *leads,
                          const char *program, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFoundJob, rk_found_job_free)
