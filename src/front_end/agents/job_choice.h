/* job_choice.h: chooses among the jobs that the nodes have listed, or says how to name each. */
#pragma once

#include "front_end/agents/job_search.h"

/** One job, put together from the parts that the nodes have listed. Strings are interned. */
typedef struct {
    RkFoundJob *found;
    const char *launcher, *command;
    const char *program; /* NULL if its parts run different ones. */
    GPtrArray *steps;    /* The names of the Slurm steps that its parts run in. */
    RkStepUse use;
    pid_t pid; /* Selects it on the first of its nodes. */
    uint32_t n_seen;
    bool fits;     /* It has what the user has asked for. */
    GArray *links; /* RkTcpLink. */
} RkJobCandidate;

/** Returns one of the @candidates that fit and are most likely to be meant, or NULL. */
RkJobCandidate *rk_job_candidates_best(const GPtrArray *candidates);

/**
 * Fails with RK_ERROR_USAGE if another candidate is as likely to be meant as the best. The error
 * lists them, each with the options that select it alone. @slurm_job and @program are what the
 * search was narrowed to, or NULL.
 */
bool rk_job_candidates_check_one(const GPtrArray *candidates, const char *slurm_job,
                                 const char *program, GError **error);
