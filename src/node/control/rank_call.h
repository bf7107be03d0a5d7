/* rank_call.h: one request of the debugger's, on its way to the code that serves it. */
#pragma once

#include "node/backend/pool.h"

typedef struct {
    RkPool *pool;
    const GPtrArray *inferiors; /* Those of one debugger that are asked and can answer. */
    const void *body;           /* A struct of the handler's schema. */
    RkAnswers *answers;
    bool *is_launch;  /* Whether the job ends with the session. */
    bool is_repeated; /* The request has been served already, in other threads of these ranks. */
} RkRankCall;

/** A table of these ends with a NULL @run. */
typedef struct {
    const RkSchema *schema;
    void (*run)(const RkRankCall *call);
    bool needs_stop;
    bool is_for_parents; /* It is for a rank's own process, even while a worker has stopped. */
    /* If the request is cancelled while gdb is busy with another, it is dropped. So is any that
     * needs a stop. The rest, such as deleting a breakpoint, are carried out in any case. */
    bool may_be_dropped;
} RkRankHandler;

extern const RkRankHandler rk_run_handlers[], rk_breakpoint_handlers[], rk_inspect_handlers[],
    rk_value_handlers[], rk_command_handlers[], rk_heap_handlers[];
