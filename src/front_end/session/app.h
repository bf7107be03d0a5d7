/* app.h: one application under the debugger: its agents, and what is known of its ranks. */
#pragma once

#include "common/protocol/answer_facts.h"
#include "front_end/agents/job_search.h"
#include "front_end/session/job_io.h"
#include "front_end/watch/watch.h"
#include "node/launchers/labeller.h"

/** How to launch an application. */
typedef struct {
    char **argv;
    char **variables; /* NAME=VALUE, besides Rankle's own; or NULL. */
    char *folder;     /* Or NULL. */
    bool shares_stdin;
    char
        *replay_files; /* Where a replayed rank writes, or NULL. It is removed if it stays empty. */
    uint32_t replayed_rank;
    char *input; /* A file that is all of its stdin, or NULL. */
} RkLaunchPlan;

typedef struct {
    const char *name;          /* Interned. */
    struct RkSession *session; /* Gets its events and output. */
    RkLaunchPlan plan;         /* All zeros if it was attached to. */
    RkWatch *watch;            /* NULL once the session has left it. */
    GPid launcher;             /* 0 unless the launcher runs. */
    int launcher_status;
    RkJobIo io;
    const RkLabeller *labeller; /* Of its output's lines, or NULL. */

    const char *job; /* Its id; NULL until the first rank has arrived. */
    uint32_t size;
    char **arguments;      /* Of the program. */
    RkAnswers *states;     /* The last state of each rank that has arrived. */
    RkAnswers *stops;      /* The same, but selecting a frame or a thread does not change it. */
    GHashTable *placement; /* Which ranks each node has; see front_end/agents/request.h. */
    int64_t changed_us;    /* When a rank last changed its state. */
    uint32_t n_runs;       /* How often it has been launched or attached to. */
    bool has_rerun;    /* Its launch line has started the program again, outside the debugger. */
    bool was_started;  /* A launch or attach has succeeded, now or before. */
    bool is_cores;     /* Its ranks are core files. */
    bool has_new_plan; /* Its arguments or environment have been changed since it started. */
    bool has_moved;    /* Its ranks are no longer at their start. */

    /* For spawned_ranks.h. */
    RkRankSet *awaited; /* They have yet to be resumed for the first time. */
    RkRankSet *coming;  /* Those of them that have yet to arrive. */
    RkRankSet *arrived; /* Those that wait for their breakpoints. */
    RkTask *arrival_task;

    /* For app_tasks.h. */
    RkTask *output_task, *event_task, *service_task;
    GQueue service_events; /* RkNodeEvent that cannot be served without a wait. */
    RkCondition has_service_event;
} RkApp;

RkApp *rk_app_new(const char *name);
void rk_app_free(RkApp *app);
void rk_launch_plan_clear(RkLaunchPlan *plan);

/** Adds the words of @text, which may be NULL, split as a shell would. */
bool rk_launch_add_words(GStrvBuilder *words, const char *text, GError **error);

/** Carries out @app's plan. The ranks arrive later. */
bool rk_app_launch(RkApp *app, const RkWatchOptions *options, bool labels_output, GError **error);

/** Returns the status of its launcher, which has ended, as a shell gives it. */
int rk_app_exit_status(const RkApp *app);

/** Returns how many ranks are to arrive, or 0 on failure. */
uint32_t rk_app_attach(RkApp *app, RkStacksRequest *request, const RkJobLocation *where,
                       const RkWatchOptions *options, GError **error);

/** Ends @app if it was launched, and otherwise releases it. This cannot be interrupted. */
void rk_app_leave(RkApp *app);

/** Leaves @app, of which no rank is live, and lets its launcher run on. Adds any errors. */
void rk_app_disown(RkApp *app, RkAnswers *answers);
