/* stacks_request.h: which job's stacks an agent is to read, and how. */
#pragma once

#include "common/model/json_fields.h"

/** After a failure SIGKILL may follow in seconds, so a rank is not given long to stop. */
#define RK_FAILURE_TIMEOUT_US (2 * G_TIME_SPAN_SECOND)

typedef struct {
    GArray *pids;     /* pid_t. With neither these nor cores, the user's only job. */
    GPtrArray *cores; /* Paths of core files. */
    RkRankSet *ranks; /* Only these; NULL for all. */
    char *program;    /* The executable that is the rank, or NULL. */
    uint32_t samples;
    int64_t interval_us;
    int64_t timeout_us; /* For a rank to stop. */
    bool complete;      /* Also find the lines of runtime frames, which most views hide. */
    bool locals;
    bool no_pause;
    bool debuginfod;
    bool asks_gpus; /* For a dump, where that is harmless. Those of faults are always read. */

    const char *key; /* The job, as rk_identity_job_key() gives it; or NULL. */
    bool is_part;    /* Other hosts are asked too, so the ranks that are not here go unmentioned. */
    bool wants_hints; /* If ranks may be on other hosts, the reply is an RkJobHints. */
} RkStacksRequest;

/** Returns a request with the defaults. */
RkStacksRequest *rk_stacks_request_new(void);
void rk_stacks_request_free(RkStacksRequest *request);

json_t *rk_stacks_request_to_json(const RkStacksRequest *request);
RkStacksRequest *rk_stacks_request_from_json(const json_t *json, GError **error);

/** Fails unless a job of @size ranks has all of @ranks, which may be NULL. */
bool rk_request_check_ranks(const RkRankSet *ranks, uint32_t size, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkStacksRequest, rk_stacks_request_free)
