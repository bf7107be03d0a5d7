/* watch.h: the front end's side of agent/supervisor.h, and what it learns of each job over time. */
#pragma once

#include "agent/connection.h"
#include "agent/stacks_request.h"
#include "session/local_agent.h"
#include "verdict/hang_watch.h"

typedef struct {
    uint32_t id;
    bool is_parallel, has_failed;
    bool in_mpi; /* A rank is between MPI_Init and MPI_Finalize, and its calls are recorded. */
    RkHangWatch *hang;
    int64_t io, io_changed_us;
    int64_t quiet_us; /* For how long it has made no progress. */

    /* Kept by hang_check.c. */
    int64_t last_standstill_us;
    bool is_reported, is_proven;
} RkJobHistory;

typedef struct {
    RkLocalAgent *agent; /* NULL once it has gone or has been dismissed. */
    char *address;       /* For RK_LINK_VARIABLE. */
    GPtrArray *jobs;     /* RkJobHistory of those that were live in the last round. */
    GQueue failures;     /* "failure" messages that nobody has taken yet. */
    RkConnection *asker; /* Is told of the agent's progress, if set. */
} RkWatch;

/** @program, which may be NULL, names the executable that is the rank. */
RkWatch *rk_watch_new(const char *program, GError **error);
void rk_watch_free(RkWatch *watch);

/** Lets all processes go. Calls fail from now on. */
void rk_watch_dismiss_agent(RkWatch *watch);

/** Sends @request, which it takes, and returns the answer. An agent that fails is dismissed. */
json_t *rk_watch_call(RkWatch *watch, json_t *request, GError **error);

/** The same, where only success matters. */
bool rk_watch_ask(RkWatch *watch, json_t *request, GError **error);

/** Queues the message that the agent has sent unasked, if there is one. */
void rk_watch_receive(RkWatch *watch);

/** Lets the process go on whose failure @message told of. */
void rk_watch_resume(RkWatch *watch, const json_t *message);

/** Brings @watch's jobs up to date, and frees those that have ended. */
void rk_watch_take_round(RkWatch *watch, bool whole);

RkJobHistory *rk_watch_find_job(const RkWatch *watch, uint32_t id);

/** Returns the concluded report on where job @id is now. It takes a round. */
RkReport *rk_watch_look(RkWatch *watch, uint32_t id, const RkStacksRequest *request,
                        GError **error);

/** Returns the concluded report in a "failure" @message, or NULL if that is damaged. */
RkReport *rk_watch_read_failure(RkWatch *watch, const json_t *message);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWatch, rk_watch_free)
