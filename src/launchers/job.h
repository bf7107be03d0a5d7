/* job.h: the part of one job that runs on this host. */
#pragma once

#include "base/rank_set.h"
#include "launchers/process_tree.h"
#include "model/labels.h"

typedef struct {
    uint32_t rank;
    pid_t pid;        /* The program, not the wrapper around it. */
    GArray *children; /* pid_t: the other programs that this rank has started. */
} RkMember;

typedef struct {
    const char *launcher; /* Its name; NULL for a plain process tree. */
    uint32_t size;
    GPtrArray *members; /* RkMember, by rank. */
    RkLabels *missing;  /* Ranks that should be here and are not, with cause and reason. */
    const char *note;   /* What was assumed in finding the job, or NULL. Interned. */
} RkJob;

/**
 * Finds the job that the processes @pids stand for or, with none, the user's only job. @program,
 * which may be NULL, names the executable that is the rank.
 *
 * Returns: NULL with RK_ERROR_TARGET if there is no job or more than one, which it lists.
 */
RkJob *rk_job_find(const GArray *pids, const char *program, GError **error);

/** Returns a job with no members. @launcher may be NULL. */
RkJob *rk_job_new(const RkLauncher *launcher, uint32_t size);
void rk_job_free(RkJob *job);

/** Adds a member with no children, which the job owns. */
RkMember *rk_job_add_member(RkJob *job, uint32_t rank, pid_t pid);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJob, rk_job_free)
