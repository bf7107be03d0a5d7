/* job.h: the part of one job that runs on this host. */
#pragma once

#include "common/base/rank_set.h"
#include "common/model/labels.h"
#include "node/launchers/rank_groups.h"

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
    const char *key;    /* What all hosts call it, or NULL; see rk_identity_job_key(). */
    pid_t launcher_pid;
    bool is_part; /* Some of the missing ranks may run on other hosts. */
} RkJob;

/**
 * Finds the job that the processes @pids stand for or, with none, the one with the interned @key,
 * or the user's only job. @program, which may be NULL, names the executable that is the rank.
 *
 * Returns: NULL with RK_ERROR_ABSENT if no job is here, or with RK_ERROR_TARGET, as for several
 * jobs, which it lists.
 */
RkJob *rk_job_find(const GArray *pids, const char *key, const char *program, GError **error);

/** Returns a job with just the ranks of @group. Other ranks are not listed as missing. */
RkJob *rk_job_from_group(const RkRankGroup *group, const char *program);

/** Returns a job with no members. @launcher may be NULL. */
RkJob *rk_job_new(const RkLauncher *launcher, uint32_t size);
void rk_job_free(RkJob *job);

/** Adds a member with no children, which the job owns. */
RkMember *rk_job_add_member(RkJob *job, uint32_t rank, pid_t pid);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJob, rk_job_free)
