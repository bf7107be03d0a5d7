/* event_source.h: takes the messages of the job's processes and the events of the tracer. It
 * handles all of them itself, except that a process is ending: that is left to the caller. */
#pragma once

#include "common/base/task.h"
#include "node/watch/exit_cause.h"
#include "node/watch/rank_links.h"
#include "node/watch/spawned_ranks.h"
#include "node/watch/worker_fault.h"

typedef struct {
    RkProcessTable *process_table;
    RkRankLinks *links;
    /** Is called for each program that starts and is no rank, unless NULL. It may hold @call. */
    void (*on_bystander)(RkLinkCall *call, void *data);
    void *data;
    /** If set, is given each call of a rank, and may hold it; and then no call counts as an exit.
     */
    void (*on_rank_call)(RkWatched *process, RkLinkCall *call, void *data);
    /** If set, is given each program and child that starts, and each RK_LINK_POST_MORTEM and
     * RK_LINK_PRIVILEGED_EXEC. Returns whether it has dealt with it. */
    bool (*on_greeting)(RkLinkCall *call, void *data);
    RkStackReader *reader; /* Keeps what is heard from the ranks' children. */
    RkSpawnedRanks *spawned;
    RkWorkerFaultBudget worker_faults;
    bool wants_post_mortem; /* The user wants a debugger at an uncaught Python exception. */
    bool has_backlog;       /* More may be queued than the last call has taken. */

    /* The process whose exit waits to be settled, or NULL. Until then nothing else is taken. */
    RkWatched *process;
    bool is_call; /* Whether @call or @event describes the exit. */
    RkLinkCall call;
    RkTraceEvent event;
} RkEventSource;

/**
 * Waits until something happens, one of @others is ready, @deadline_us has come or the task is
 * cancelled; and takes what has happened. Sets the `revents` of @others.
 */
void rk_event_source_await(RkEventSource *event_source, GPollFD *others, size_t n_others,
                           int64_t deadline_us);

/** Returns why the ending process ends. */
RkExitCause rk_event_source_judge(const RkEventSource *event_source, RkModuleCache *modules);

/** Lets the ending process go on. */
void rk_event_source_settle(RkEventSource *event_source);
