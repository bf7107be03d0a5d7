/* debug_messages.h: what `rankle debug` adds to the messages of watch_messages.h. */
#pragma once

#include "common/protocol/message.h"
#include "common/protocol/thread_choice.h"

/** Request: gives the ranks of a running job, or core files, to gdb. */
typedef struct {
    json_t *options; /* From rk_stacks_request_to_json(). They name the job. */
} RkAttachRequest;

typedef struct {
    uint32_t n_ranks; /* On this host. An RkRankEvents follows as each is ready. */
} RkAttachReply;

extern const RkSchema rk_attach_request_schema, rk_attach_reply_schema;

/** Request: an operation on the ranks that the envelope names. Its replies are RkRankReply. */
typedef struct {
    const char *type; /* The name of a request's schema in one of the other *_messages.h files. */
    json_t *body;
    RkThreadChoice *threads; /* NULL if it is for whole ranks. */
    RkThreadUse thread_use;
    bool is_for_ended; /* It is for ranks that have ended, whose debuggers keep their state. */
} RkRankOperation;

/** The RkRankEvents that an operation causes are sent before its reply. */
typedef struct {
    RkRankSet *served; /* The ranks that this reply completes, also those that have no answer. */
    json_t *answers;   /* From rk_answers_to_json(). */
} RkRankReply;

extern const RkSchema rk_rank_operation_schema, rk_rank_reply_schema;

/** Event: what has happened to this host's ranks. */
typedef struct {
    const char *job;
    uint32_t size;
    char **arguments; /* Of the program; only in the first event. */
    json_t *changes;  /* The ranks' new states, from rk_answers_to_json(). */
    json_t *log;      /* The output of tracepoints, likewise. */
    bool has_rerun;   /* The launch has started the program again, outside the debugger. */
    /* The debugged program has started this job's ranks, which take its place. It stays only as the
     * rank in @kept, if that is not NULL. */
    bool is_spawned;
    RkRankSet *kept;
} RkRankEvents;

extern const RkSchema rk_rank_events_schema;
