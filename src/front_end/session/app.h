/* app.h: one application under the debugger: its agents, and what is known of its ranks. */
#pragma once

#include "common/protocol/answers.h"
#include "front_end/agents/job_search.h"
#include "front_end/session/job_io.h"
#include "front_end/watch/watch.h"
#include "node/launchers/labeller.h"

/** A set of the states that a rank can be in. */
typedef enum {
    RK_IS_STOPPED = 1 << 0,
    RK_IS_RUNNING = 1 << 1,
    RK_IS_ENDED = 1 << 2,
    RK_IS_RELEASED = 1 << 3,
    RK_IS_LOST = 1 << 4,
    RK_IS_LIVE = RK_IS_STOPPED | RK_IS_RUNNING,
    RK_IS_ANY = RK_IS_LIVE | RK_IS_ENDED | RK_IS_RELEASED | RK_IS_LOST,
} RkRankStates;

/** Tests whether @answer says that its ranks are now in one of @states. */
bool rk_answer_has_state(const RkAnswer *answer, RkRankStates states);

/** How to launch it. */
typedef struct {
    char **argv;
    char **variables; /* NAME=VALUE, besides our own; or NULL. */
    char *folder;     /* Or NULL. */
    bool shares_stdin;
} RkLaunchPlan;

typedef struct {
    const char *name;  /* Interned. */
    RkLaunchPlan plan; /* All zeros if it was attached to. */
    RkWatch *watch;    /* NULL once it is over. */
    int control;       /* See front_end/watch/control_socket.h. */
    GPid launcher;     /* 0 unless that runs. */
    int launcher_status;
    RkJobIo io;
    const RkLabeller *labeller; /* Of its output's lines, or NULL. */

    const char *job; /* Its id; NULL until the first rank has come. */
    uint32_t size;
    char **arguments;      /* Of the program. */
    RkAnswers *states;     /* The last news of each rank that has come. */
    GHashTable *placement; /* See front_end/agents/report_gather.h. */
    int64_t changed_us;
    bool has_rerun;   /* Its launch line has started the program again, outside the debugger. */
    bool was_started; /* With success, ever. */
    bool has_moved;   /* From its start. */
} RkApp;

RkApp *rk_app_new(const char *name);
void rk_app_free(RkApp *app);
void rk_launch_plan_clear(RkLaunchPlan *plan);

/** Adds the words of @text, which may be NULL, split as a shell would. */
bool rk_launch_add_words(GStrvBuilder *words, const char *text, GError **error);

/** Carries out @app's plan. The ranks come later. */
bool rk_app_launch(RkApp *app, const RkWatchOptions *options, bool labels_output, GError **error);

/** Returns that of its launcher, which has ended, as a shell gives it. */
int rk_app_exit_status(const RkApp *app);

/** Returns how many ranks are to come, or 0 on failure. */
uint32_t rk_app_attach(RkApp *app, RkStacksRequest *request, const RkWhere *where,
                       const RkWatchOptions *options, GError **error);

/** Ends @app if it was launched, and otherwise lets it go. */
void rk_app_leave(RkApp *app);

/** Takes what the agents have sent. Adds what has changed to @changes, and tracepoints' to @log. */
void rk_app_take_news(RkApp *app, RkAnswers *changes, RkAnswers *log);

RkRankSet *rk_app_all_ranks(const RkApp *app);

/** Returns the ranks whose state is among @states, such as "stopped running". */
RkRankSet *rk_app_ranks_in(const RkApp *app, const char *states);

/** Sends the steering @request (node/agent/debug_requests.h), which it takes, and adds what @ranks
 * answer. */
void rk_app_steer(RkApp *app, const RkRankSet *ranks, json_t *request, RkAnswers *answers);

/** Returns the concluded report on those of @ranks that are alive. */
RkReport *rk_app_look(RkApp *app, const RkRankSet *ranks, bool is_complete, GError **error);

RkRankSet *rk_app_ranks_in_state(const RkApp *app, RkRankStates states);

/** Sends the request @body, a struct of @schema, to @ranks, and adds what they answer. */
void rk_app_ask(RkApp *app, const RkRankSet *ranks, const RkSchema *schema, const void *body,
                RkAnswers *answers);
