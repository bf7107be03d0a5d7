/* watch.h: the front end's side of node/agent/request_server.h, and what it learns of each job over
 * time. */
#pragma once

#include "front_end/agents/report_gather.h"
#include "front_end/verdict/hang_watch.h"
#include "node/launchers/job_launcher.h"

/** Between two signs of life. One process's debug files may take that long to load. */
#define RK_AGENT_PATIENCE_US (2 * G_TIME_SPAN_MINUTE)

#define RK_UNSEEN_REASON                                                                           \
    "not seen; it had yet to start, runs on a host that has no agent, or is a static program, "    \
    "which needs `rankle wrap` before it"

typedef struct {
    const char *id; /* Interned. */
    GHashTable *
        placement; /* The ranks that were live when each node last answered; see report_gather.h. */
    RkJobLauncher launcher; /* As this host's agent sees it, or failing that another's. */
    bool is_launcher_from_home;
    bool has_lost_node;
    bool is_parallel, has_failed;
    bool in_mpi; /* A rank is between MPI_Init and MPI_Finalize, and its calls are recorded. */
    RkHangWatch *hang;      /* Up to its failure, */
    RkHangWatch *aftermath; /* and from then on. */
    int64_t io, io_changed_us;
    int64_t quiet_us; /* For how long it has made no progress. */

    /* Kept by hang_check.c. */
    int64_t last_standstill_us;
    bool is_reported, is_proven, is_loss_reported, is_lingering_reported;
} RkJobHistory;

typedef struct {
    RkAgents *agents;
    char *address, *ticket_path; /* For the variables of common/rank_interface/link.h. */
    char *gpu_folder;            /* For the dumps that the job is to write on each host, or NULL. */
    GPtrArray *jobs;             /* RkJobHistory of those that were live in the last round. */
    GHashTable *failed_jobs;     /* Their interned ids. */
    const char *slurm_job;       /* The last one in which agents were started. */
    RkProgress progress;         /* Of that. */
    bool is_steering;            /* For `rankle debug`. */
    bool is_lent;                /* A debugger had ranks between the last two rounds. */
} RkWatch;

typedef struct {
    const char *program; /* The executable that is the rank, or NULL. */
    const char
        *debugger; /* If set, the agents give the ranks to this gdb; with "", to one that fits. */
    RkProgress progress;
    bool wants_gpu_dumps;
} RkWatchOptions;

/** For a job that is about to be launched. */
RkWatch *rk_watch_new(const RkWatchOptions *options, GError **error);

/** For a job that runs already, on the nodes of @agents, which it takes. */
RkWatch *rk_watch_adopt(RkAgents *agents, const RkWatchOptions *options);
void rk_watch_free(RkWatch *watch);

/** Lets all processes go. Calls fail from now on. */
void rk_watch_dismiss(RkWatch *watch);

/** Tests whether this host's agent is there. */
bool rk_watch_is_on(const RkWatch *watch);

/** Sends @request, which it takes, to @node, and returns the answer. */
json_t *rk_watch_call(RkWatch *watch, RkNode *node, json_t *request, GError **error);

/** The same, where only success matters. */
bool rk_watch_ask(RkWatch *watch, RkNode *node, json_t *request, GError **error);

/** Has every agent announce that its jobs are being ended by @signal from the process @sender. */
void rk_watch_terminate(RkWatch *watch, int signal, pid_t sender);

/** What the agents say of a launch that has ended. */
typedef struct {
    uint32_t size;         /* The largest job's. */
    bool was_job_replaced; /* Something ran in the place of the job that was asked about. */
} RkLaunchSummary;

/** Tells every agent that the launch has ended with @status. @failed_job may be NULL. */
RkLaunchSummary rk_watch_finish(RkWatch *watch, int status, const char *failed_job);

/** Has every agent end its ranks of the job @id, and nothing else. Rounds carry that through. */
void rk_watch_end_step(RkWatch *watch, const char *id);

/** Lets the process go on whose failure @news told of. */
void rk_watch_resume(RkWatch *watch, const RkNews *news);

/** Takes the @news that a node has no more ranks of a job. */
void rk_watch_note_vacated(RkWatch *watch, const RkNews *news);

/** Brings @watch's jobs up to date, and frees those that have ended. */
void rk_watch_take_round(RkWatch *watch, bool whole);

RkJobHistory *rk_watch_find_job(const RkWatch *watch, const char *id);

/** Returns the report on where job @id is now, concluded but for its hosts. It takes a round. */
RkReport *rk_watch_look(RkWatch *watch, const char *id, const RkStacksRequest *request,
                        GError **error);

/** Returns who held up whom in @job, which may be NULL, and lists that in @report; or NULL. */
RkVerdict *rk_watch_judge_waits(const RkJobHistory *job, RkReport *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWatch, rk_watch_free)
