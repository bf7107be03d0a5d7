/* debug_state.h: gives one job's ranks to gdb, where a run's agent would trace them. */
#pragma once

#include "common/net/channel.h"
#include "common/protocol/debug_messages.h"
#include "node/gdb/gdb_pool.h"
#include "node/watch/job_reader.h"
#include "node/watch/rank_links.h"

typedef struct {
    RkGdbPool *pool;
    RkJobReader *job_reader;
    RkRankLinks *links;
    bool is_launch;
    pid_t launch; /* What the front end has started on this host, or 0. */
    uint64_t launch_ticks;
    char *job; /* Its id; NULL until the first rank has come. */
    uint32_t size;
    char **arguments;       /* Those of the first rank. */
    RkStacksRequest *cores; /* Set if the job is only core files. */
    int handoff;            /* See tracer_handoff.h. */
    int64_t check_at_us;
    const char *program; /* Of the launched job's first rank. Interned. */
    bool has_seen_rerun; /* The launch has started that again, and the front end is to be told. */
} RkDebugState;

/** Takes over @job_reader's way of copying threads. */
RkDebugState *rk_debug_state_new(const char *debugger, bool is_launch, RkJobReader *job_reader,
                                 RkRankLinks *links);

void rk_debug_state_free(RkDebugState *debug_state);

/** Deals with the greeting @call, and returns true, if a rank's worker process has made it. */
bool rk_debug_state_take_child(RkDebugState *debug_state, RkLinkCall *call);

/** Deals with the @call of @process, which it may hold. */
void rk_debug_state_take_call(RkDebugState *debug_state, RkWatched *process, RkLinkCall *call);

/** Attaches to the job that @request names. Takes @request. */
bool rk_debug_state_attach(RkDebugState *debug_state, RkStacksRequest *request, GError **error);

/** Acts on what the gdbs have said. Returns whether it has filled in @events. */
bool rk_debug_state_tick(RkDebugState *debug_state, RkRankEvents *events);

/** Returns when the next tick is due, if no gdb speaks before. */
int64_t rk_debug_state_deadline_us(const RkDebugState *debug_state);
