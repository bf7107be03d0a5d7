/* handoff_messages.h: the requests that the agent of `rankle debug` makes of the agent of a
 * `rankle run` on the same host. See node/agent/tracer_handoff.h. */
#pragma once

#include "common/model/failure.h"
#include "common/protocol/message.h"

typedef struct {
    int32_t pid;         /* A request has only this. */
    char *ledger_path;   /* Opens the process's ledger; or NULL. */
    int64_t python_hook; /* The address of its RkPythonHook, or 0. */

    /* Only for a process that is held at its failure. */
    int32_t failed_tid;
    RkFailure *failure;
    char *core_path; /* Set if the process is too far gone for a debugger to attach. */
} RkHandoffProcess;

/** Request: the run is to stop tracing these processes. The reply has the same form. */
typedef struct {
    GPtrArray *processes; /* RkHandoffProcess. */
} RkHandoffList;

extern const RkSchema rk_handoff_process_schema, rk_handoff_list_schema;

/**
 * Request: the run's agent is to start another agent as its child. There is no reply: the
 * connection becomes the new agent's. See node/agent/hosted_debugger.h.
 */
typedef struct {
    char **environment;
    char *folder;
} RkHostRequest;

extern const RkSchema rk_host_request_schema;
