/* watch.h: the front end's side of common/protocol/watch_messages.h, and what it learns of each
 * job over time. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "front_end/agents/report_gather.h"
#include "front_end/verdict/hang_watch.h"
#include "node/launchers/job_launcher.h"

/** How long an agent may go without a message. One process's debug files may take that long to
 * load. */
#define RK_AGENT_PATIENCE_US (2 * G_TIME_SPAN_MINUTE)

#define RK_UNSEEN_REASON                                                                           \
    "not seen; it had yet to start, runs on a host that has no agent, or is a static program, "    \
    "which needs `rankle wrap` before it"

typedef struct RkWatch RkWatch;

typedef struct {
    RkWatch *watch;
    const char *id;         /* Interned. */
    GHashTable *placement;  /* The ranks that were alive when each node last answered. */
    GHashTable *rosters;    /* For each RkNode, the roster_us of what @placement has from it. */
    RkJobLauncher launcher; /* As this host's agent sees it, or failing that another's. */
    bool is_launcher_local;
    bool has_lost_node;
    bool is_parallel, has_failed;
    bool in_mpi; /* A rank is between MPI_Init and MPI_Finalize, and its calls are recorded. */
    bool has_sleeper, has_groups; /* As in RkJobProgress. */
    RkHangWatch *hang;            /* Up to its failure, */
    RkHangWatch *aftermath;       /* and from then on. */
    int64_t io, io_changed_us;
    int64_t quiet_us; /* For how long it has made no progress. */

    /* Kept by hang_check.c. */
    int64_t last_standstill_us;
    int64_t last_look_us; /* How long it had been quiet when a sleeper last had it sampled. */
    bool is_reported, is_proven, is_loss_reported, is_lingering_reported;
} RkJobHistory;

struct RkWatch {
    RkAgents *agents;
    char *address, *ticket_path; /* For the variables of common/rank_interface/link.h. */
    char *gpu_folder;            /* For the dumps that the job is to write on each host, or NULL. */
    GPtrArray *jobs;             /* RkJobHistory of those that were live in the last round. */
    GHashTable *failed_jobs;     /* Their interned ids. */
    const char *slurm_job;       /* The last one in which agents were started. */
    RkProgress progress;         /* Shown while agents are started. */
    bool is_debugger;            /* For `rankle debug`. */
    bool had_debugger;           /* A debugger had ranks between the last two rounds. */
    int64_t round_start_us, round_end_us; /* Of the last round. */
    int64_t answered_us;                  /* The last round that was completed. */
    RkLock jobs_lock;
};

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

/** Sends the request with the struct of @schema at @body to @node. Returns whether it succeeds. */
bool rk_watch_ask(RkWatch *watch, RkNode *node, const RkSchema *schema, const void *body,
                  GError **error);

/** Tells this host's agent of the process @launch that the front end has started. */
bool rk_watch_note_launched(RkWatch *watch, pid_t launch, GError **error);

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

/** Lets the failed process go on that is held on @node. */
void rk_watch_resume(RkWatch *watch, RkNode *node);

void rk_watch_note_last_rank(RkWatch *watch, RkNode *node, const RkLastRankEvent *event);

/**
 * Brings @watch's jobs up to date, and frees those that have ended. Tasks take turns at this and at
 * rk_watch_sample(), and both end early if the task is cancelled.
 */
void rk_watch_take_round(RkWatch *watch, bool whole);

RkJobHistory *rk_watch_find_job(const RkWatch *watch, const char *id);

/** What the caller knows that bears on a verdict. */
typedef struct {
    int64_t overdue_us;  /* After this long without progress the job counts as hung; 0 for never. */
    const GArray *stops; /* RkRankStop, in a debugger; else NULL. */
} RkSampleContext;

/** Returns the report on where job @id is now, with its verdict. It also takes a round. */
RkReport *rk_watch_sample(RkWatch *watch, const char *id, const RkStacksRequest *request,
                          const RkSampleContext *context, GError **error);

/** Concludes @report with what is known of @job, which may be NULL. */
void rk_watch_conclude(const RkJobHistory *job, const RkSampleContext *context, RkReport *report);

/** Returns the RkHeldRanks that wait for the RkRankStop in @stops, by job @id's last round. */
GArray *rk_watch_find_held(RkWatch *watch, const char *id, const GArray *stops);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWatch, rk_watch_free)
