/* watch_messages.h: the messages between the front end and an agent that follows a job from its
 * start to its end, for `rankle run` or `rankle debug`. A request's reply is rk_done_schema unless
 * another is named. Job ids are interned. */
#pragma once

#include "common/protocol/ledger_messages.h"
#include "common/protocol/report_message.h"

/** The first request. Its reply is rk_watching_schema. */
typedef struct {
    char *address;     /* The value of RK_LINK_VARIABLE, at which the ranks connect. */
    char *program;     /* The executable that is the rank, or NULL. */
    char *debugger;    /* If set, this gdb gets the ranks; with "", one that fits. */
    char *gpu_folder;  /* For the dumps that the job is to write, or NULL. */
    bool is_launch;    /* The front end starts the job itself. */
    bool debugs_crash; /* A rank that fails is held for a debugger. */
    bool is_local;     /* The agent is on the front end's host. */
    bool is_hosted;    /* See node/agent/hosted_debugger.h. */
} RkWatchRequest;

extern const RkSchema rk_watch_request_schema, rk_watching_schema;

/** Request: the front end has started the process @pid, on the agent's host. */
typedef struct {
    int32_t pid;
} RkLaunchedRequest;

extern const RkSchema rk_launched_request_schema;

/** Request: a round, in which the front end reads the progress of all jobs. */
typedef struct {
    bool whole; /* Copy each rank's whole ledger, and not only if the rank stands still. */
    RkRoundTimes times;
    int64_t known_us; /* The front end has each RkJobRoster as of this round. */
    bool restarts; /* The front end has forgotten its jobs' past, and the node is to do so too. */
    const char *raised_job; /* The id of a job that was held at an uncaught exception, or NULL. */
} RkRoundRequest;

/** What one host knows of a job's launcher. */
typedef struct {
    /* The command, such as mpirun, if the ranks descend from it on this host; else 0. Of a serial
     * program, the program. */
    int32_t pid;
    uint32_t port; /* The TCP port on which the command listens, if the ranks know it; else 0. */
    /* Without a pid or port: the patterns of the command's name; or NULL. Interned. */
    const char *commands;
    uint32_t ended_status; /* As in RkLauncher (node/launchers/launcher.h). */
} RkJobLauncher;

/** What seldom changes of one job on one host. */
typedef struct {
    RkRankSet *ranks; /* Those that are alive. */
    RkJobLauncher launcher;
} RkJobRoster;

/** One job's progress on one host. Its size does not depend on the number of ranks. */
typedef struct {
    const char *job;
    bool is_parallel, has_failed;
    bool in_mpi;      /* A rank is between MPI_Init and MPI_Finalize, and its calls are recorded. */
    bool has_sleeper; /* A rank is outside MPI, and its main thread waits for a lock or a thread. */
    uint32_t io_hash; /* Changes with the I/O of the ranks whose progress no ledger shows. */
    bool has_groups;  /* A rank has process groups. It counts as in MPI only during a call. */
    bool has_pending; /* Such a rank has an operation that has not completed. */
    uint32_t unawaited_io_hash; /* Of I/O that is progress only while no node has one. */
    GBytes *ledgers;            /* From rk_ledger_summary_pack(). */
    int64_t roster_us;          /* The round in which the roster last changed. */
    RkJobRoster *roster;        /* NULL if the front end has it. */
} RkJobProgress;

typedef struct {
    GPtrArray *jobs;   /* RkJobProgress of those that are alive. */
    bool had_debugger; /* A debugger has had some of the ranks since the last round. */
} RkRoundReply;

extern const RkSchema rk_round_request_schema, rk_job_roster_schema, rk_job_progress_schema,
    rk_round_reply_schema;

/** Request: samples the stacks of a job. Its reply is an RkReportReply. */
typedef struct {
    const char *job;
    json_t *options;           /* From rk_stacks_request_to_json(). */
    bool has_failed_elsewhere; /* A rank of the job has failed on another host. */
} RkSampleRequest;

extern const RkSchema rk_sample_request_schema;

/** Request: names the job that the process @pid is a rank of. */
typedef struct {
    int32_t pid;
} RkLocateRequest;

typedef struct {
    const char *job; /* NULL if there is none. */
} RkLocateReply;

extern const RkSchema rk_locate_request_schema, rk_locate_reply_schema;

/**
 * Event from the front end's host: a launcher is about to start processes on other hosts. It is
 * held until the empty request rk_proceed_request_schema.
 */
typedef struct {
    const char *slurm_job; /* If the launcher is srun in an allocation. Interned. */
} RkRemoteLaunchEvent;

extern const RkSchema rk_remote_launch_event_schema, rk_proceed_request_schema;

/* The rest is for `rankle run` only. */

/** Event: a rank has failed, or a job is being terminated. */
typedef struct {
    const char *job;
    json_t *report; /* From rk_report_to_json(), with this host's ranks. */
    bool is_parallel;
    bool is_held;       /* The failed process stays as it is until rk_resume_event_schema comes. */
    bool is_deliberate; /* MPI_Abort with code 0. */
    RkJobLauncher *launcher; /* NULL unless a rank has failed. */
    GBytes *group_records;   /* Those of the report, from rk_group_records_pack(). */
} RkFailureEvent;

extern const RkSchema rk_failure_event_schema, rk_resume_event_schema;

/** Event from another host: the last rank of @job on that host is ending. */
typedef struct {
    const char *job;
} RkLastRankEvent;

extern const RkSchema rk_last_rank_event_schema;

/** Request: writes the core file of a rank, or saves the dump of the fault on its GPU. */
typedef struct {
    const char *job;
    uint32_t rank;
    char *path;
    bool is_gpu_dump;
} RkCoreRequest;

extern const RkSchema rk_core_request_schema;

/** Request: the failed rank is held for a debugger; see rk_handoffs_set_core_path(). */
typedef struct {
    char *core_path;
} RkHoldRequest;

extern const RkSchema rk_hold_request_schema;

/** Request: the jobs are about to get @signal. The agent first sends a failure event for each. */
typedef struct {
    int32_t signal;
    int32_t sender;
    bool has_parallel_job; /* On any host. */
} RkTerminateRequest;

extern const RkSchema rk_terminate_request_schema;

/** Request: ends this host's ranks of @job, and nothing else. Later rounds carry that through. */
typedef struct {
    const char *job;
} RkEndStepRequest;

extern const RkSchema rk_end_step_request_schema;

/** Request: the launch has ended. The agent first sends a failure event that explains @status. */
typedef struct {
    int32_t status; /* As a shell gives it. */
} RkFinishRequest;

typedef struct {
    uint32_t size;            /* Of the largest job. */
    const char *replaced_job; /* A failed job in whose place another has run, or NULL. */
} RkFinishReply;

extern const RkSchema rk_finish_request_schema, rk_finish_reply_schema;
