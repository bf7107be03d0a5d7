/* event_source.h: takes what processes say and what the tracer sees, and deals with all of it but
 * their endings. */
#pragma once

#include "node/watch/exit_cause.h"
#include "node/watch/rank_links.h"

typedef struct {
    RkProcessTable *process_table;
    RkRankLinks *links;
    /** Is told of each program that starts and is no rank, unless NULL. It may hold @call. */
    void (*on_bystander)(RkLinkCall *call, void *data);
    void *data;
    /** If set, is given each call of a rank, and may hold it; and no ending is waited for. */
    void (*on_rank_call)(RkWatched *process, RkLinkCall *call, void *data);
    /** If set, is given each program and child that starts. Returns whether it has dealt with it.
     */
    bool (*on_greeting)(RkLinkCall *call, void *data);
    int wake_fd; /* Ends a wait too. */
    bool has_backlog;

    /* The process whose ending waits to be settled, or NULL. Until then nothing else is taken. */
    RkWatched *process;
    bool is_call; /* Which of the next two tells of it. */
    RkLinkCall call;
    RkTraceEvent event;
} RkEventSource;

/**
 * Waits until something happens, the descriptor @other (or -1) is readable, or @deadline_us has
 * come, and takes what has happened. Returns whether @other is readable.
 */
bool rk_event_source_await(RkEventSource *event_source, int other, int64_t deadline_us);

/** Judges the ending that waits. */
RkExitCause rk_event_source_judge(const RkEventSource *event_source, RkModuleCache *modules);

/** Lets the ending that waits take its course. */
void rk_event_source_settle(RkEventSource *event_source);
