/* job_messages.h: the messages by which the front end finds a job that runs already, reads its
 * stacks, or has it released. Strings that are const are interned. */
#pragma once

#include "common/protocol/message.h"

typedef enum {
    RK_JOB_READ_STACKS, /* The reply is an RkReportReply. */
    RK_JOB_FIND,        /* Only checks that the job is there. The reply is rk_done_schema. */
    RK_JOB_RELEASE,     /* Has the `rankle run` that holds the job let it go. The same reply. */
} RkJobAction;

/** Request. If @options ask for that, the reply may be an RkJobHints instead. */
typedef struct {
    RkJobAction action;
    json_t *options; /* From rk_stacks_request_to_json(). They name the job. */
} RkJobRequest;

extern const RkSchema rk_job_request_schema;

/** Request: an RkJobRequest that an agent passes on to the `rankle run` that holds the job. */
typedef struct {
    int32_t member; /* One of the job's processes. */
    RkJobRequest request;
} RkRunRequest;

extern const RkSchema rk_run_request_schema;

/** An open TCP connection of a launcher or of its daemon. */
typedef struct {
    const char *near_address;
    const char *far_address;        /* NULL if the job is not to be sought there. */
    const char *near_end, *far_end; /* An address and a port. */
} RkTcpLink;

extern const RkSchema rk_tcp_link_schema;

/** Where the rest of a job may be. With no hint at all, the scheduler is to be asked. */
typedef struct {
    const char *key; /* Set if this host has ranks of the job; see rk_identity_job_key(). */
    const char *slurm_job;
    int32_t launcher; /* Otherwise the job's launcher, or 0; */
    int32_t srun;     /* and an srun at or below that launcher, or 0. */
    GPtrArray *links; /* RkTcpLink, of the launcher. */
} RkJobHints;

extern const RkSchema rk_job_hints_schema;

/** Request: lists the user's jobs on a host. Its reply is an RkJobList. */
typedef struct {
    char *program; /* If set, only the jobs that run it. */
} RkListJobsRequest;

/** What a scheduler's step is used for. An earlier value is more likely to be what a user means. */
typedef enum {
    RK_STEP_JOB,
    RK_STEP_SHELL_WITH_PROGRAM, /* A batch script or an interactive shell that runs a program. */
    RK_STEP_SHELL,              /* A shell that is idle, or only runs a launcher. */
} RkStepUse;

/** The part of a job that is on one host; or, without a key, a batch script. */
typedef struct {
    const char *key;
    const char *launcher, *command, *program;
    const char *slurm_job, *slurm_step;
    RkStepUse use;
    int32_t pid; /* A process whose id selects the job on this host. */
    uint32_t size;
    RkRankSet *ranks;
    int32_t script;   /* The batch script's process. */
    bool is_held;     /* By a `rankle run`. */
    GPtrArray *links; /* RkTcpLink, of its launcher or daemon. */
} RkJobPart;

typedef struct {
    GPtrArray *parts; /* RkJobPart. */
} RkJobList;

extern const RkSchema rk_list_jobs_request_schema, rk_job_part_schema, rk_job_list_schema;
