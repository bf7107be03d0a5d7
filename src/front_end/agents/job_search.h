/* job_search.h: finds the hosts of a job that spans several, and distinguishes it from the user's
 * others.
 */
#pragma once

#include "common/protocol/job_messages.h"
#include "front_end/agents/request.h"

/** What the user has said of the job's place. Either may be NULL. */
typedef struct {
    char *job; /* "ID" or "ID.STEP". */
    GPtrArray *hosts;
} RkJobLocation;

typedef struct {
    const char *key;
    pid_t script; /* In place of a key: a batch script that runs no parallel job. */
    uint32_t size;
    GPtrArray *nodes;      /* Those that have ranks of it. */
    GHashTable *placement; /* See rk_node_ranks_new(). */
    RkNode *held_at;       /* One where a `rankle run` holds it, or NULL. */
} RkFoundJob;

void rk_found_job_free(RkFoundJob *job);

/**
 * Starts agents at @where, or with NULL by the @hints of this host's agent, and returns the one job
 * that fits. @program may be NULL. Fails with RK_ERROR_USAGE if several fit, which it lists.
 */
RkFoundJob *rk_search_job(RkAgents *agents, const RkJobLocation *where, const RkJobHints *hints,
                          const char *program, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFoundJob, rk_found_job_free)
