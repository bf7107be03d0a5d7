/* watch.h: the front end's side of common/protocol/watch_messages.h, and what it learns of each
 * job over time. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "front_end/agents/report_gather.h"
#include "front_end/watch/rounds.h"
#include "node/launchers/job_launcher.h"

#define RK_UNSEEN_REASON                                                                           \
    "not seen; it had yet to start, runs on a host that has no agent, or is a static program, "    \
    "which needs `rankle wrap` before it"

typedef struct {
    const char *program; /* The executable that is the rank, or NULL. */
    const char
        *debugger; /* If set, the agents give the ranks to this gdb; with "", to one that fits. */
    RkProgress progress;
    bool wants_gpu_dumps;
    bool records_heap; /* For the command `heap`. */
    bool debugs_crash; /* A rank that fails is to be held for a debugger. */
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
