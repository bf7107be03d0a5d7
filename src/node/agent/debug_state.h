/* debug_state.h: the job that a debugger's agent has on this host, and how its ranks come to gdb:
 * as they are launched, or by attaching. */
#pragma once

#include "common/protocol/debug_messages.h"
#include "node/agent/gdb_tasks.h"
#include "node/agent/request_server.h"

typedef struct {
    RkRequestServer *server;
    RkPool *pool;
    RkGdbTasks *tasks;
    bool is_launch; /* The job ends with the session. */
    pid_t launch;   /* What the front end has started on this host, or 0. */
    uint64_t launch_ticks;
    char *job; /* Its id; NULL until the first rank has come. */
    uint32_t size;
    char **arguments;       /* Those of the first rank, until the front end has them. */
    RkStacksRequest *cores; /* Set if the job is only core files. */
    int handoff;            /* See tracer_handoff.h. */
    const char *program;    /* Of the launched job's first rank. Interned. */
    pid_t starter;          /* The debugged program that has started the job's ranks, or 0. */
    GList *arrivals;        /* Its ranks that wait for a gdb to be free. */
} RkDebugState;

RkDebugState *rk_debug_state_new(RkRequestServer *server);

/** Ends a launched job, and lets any other go. */
void rk_debug_state_free(RkDebugState *state);

/** Deals with the greeting @call, and returns true, if a rank's worker process has made it. */
bool rk_debug_state_take_child(RkDebugState *state, RkLinkCall *call);

/** Takes an RK_LINK_PRIVILEGED_EXEC. If gdb has the caller, that waits until it is released. */
void rk_debug_state_take_privileged_exec(RkDebugState *state, RkLinkCall *call);

/** Takes the RK_LINK_POST_MORTEM of a process that gdb does not have. It may become a worker. */
void rk_debug_state_take_post_mortem(RkDebugState *state, const RkLinkCall *call);

/** Deals with the @call of @process, which it may hold. */
void rk_debug_state_take_call(RkDebugState *state, RkWatched *process, RkLinkCall *call);

/** Tells the processes that wait to be attached to that they must go on waiting. */
void rk_debug_state_reassure(const RkDebugState *state);

/** Attaches to the job that @request names. Takes @request. */
bool rk_debug_state_attach(RkDebugState *state, RkStacksRequest *request, GError **error);
