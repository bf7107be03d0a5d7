/* cause.h: why a job hangs or has failed, as facts that a script can read. */
#pragma once

#include "common/model/certainty.h"
#include "common/model/json_fields.h"

/** docs/reference/causes.md explains each, with its facts. */
typedef enum {
    RK_CAUSE_UNKNOWN,

    /* Where the waits end, if no mistake was recognised. */
    RK_CAUSE_CYCLE,
    RK_CAUSE_ABSENT_RANK,
    RK_CAUSE_STOPPED_RANK,
    RK_CAUSE_SLOW_RANK,
    RK_CAUSE_ODD_RANK,
    RK_CAUSE_LEFT_JOB,
    RK_CAUSE_LOST_NODE,
    RK_CAUSE_UNCAUGHT_EXCEPTION,
    RK_CAUSE_THREAD_DEADLOCK,
    RK_CAUSE_GPU_WAIT,

    /* Mistakes in MPI calls. */
    RK_CAUSE_SKIPPED_COLLECTIVE,
    RK_CAUSE_EXTRA_COLLECTIVE,
    RK_CAUSE_COLLECTIVE_MISMATCH,
    RK_CAUSE_TAG_MISMATCH,
    RK_CAUSE_COMMUNICATOR_MISMATCH,
    RK_CAUSE_PEER_MISMATCH,
    RK_CAUSE_SIZE_MISMATCH,
    RK_CAUSE_SEND_BEFORE_RECEIVE,
    RK_CAUSE_UNMATCHED_EPOCH,
    RK_CAUSE_UNREADY_PARTITIONS,

    /* In process groups, which also have those above. */
    RK_CAUSE_CROSSED_GROUPS,
    RK_CAUSE_STUCK_COLLECTIVE,

    /* What a rank holds, or has lost. */
    RK_CAUSE_LOCK_HELD,
    RK_CAUSE_DEAD_WORKER,
    RK_CAUSE_DEAD_THREAD,

    /* Failures. */
    RK_CAUSE_BAD_ARGUMENT,
    RK_CAUSE_MPI_ERROR,
    RK_CAUSE_TRUNCATED_MESSAGE,
    RK_CAUSE_BAD_BUFFER,
    RK_CAUSE_HANDLES_EXHAUSTED,
    RK_CAUSE_BEFORE_INIT,
    RK_CAUSE_SECOND_INIT,
    RK_CAUSE_AFTER_FINALIZE,
    RK_CAUSE_FORTRAN_ERROR,
    RK_CAUSE_CXX_EXCEPTION,
    RK_CAUSE_LIBC_ABORT,
    RK_CAUSE_FILE_SYSTEM_FULL,
    RK_CAUSE_FILE_TOO_SHORT,
    RK_CAUSE_MAPPED_FILE,
    RK_CAUSE_GPU_FAULT,
    RK_CAUSE_GPU_OUT_OF_MEMORY,
    RK_CAUSE_GPU_ERROR,
} RkCauseKind;

extern const RkEnum rk_cause_kind_enum;

typedef struct RkCause {
    RkCauseKind kind;
    /* That this is the cause, and its culprits are to blame. It may be below the verdict's. */
    RkCertainty certainty;
    /* A struct of @schema. In JSON its keys stand beside "kind" and "certainty". Both may be NULL.
     */
    const RkSchema *schema;
    void *facts;
    json_t *loaded; /* In their place, the facts of a saved report, of whatever kind. */
    /* The ranks to blame, if they are not those at which the waits end; else NULL. Not saved. */
    RkRankSet *culprits;
    /* An error that an MPI call had returned to the program, or NULL. It may be unrelated. */
    struct RkCause *earlier_error;
} RkCause;

/** Returns a cause with a deep copy of @facts. */
RkCause *rk_cause_new(RkCauseKind kind, RkCertainty certainty, const RkSchema *schema,
                      const void *facts);
/** Both accept NULL. */
RkCause *rk_cause_copy(const RkCause *cause);
void rk_cause_free(RkCause *cause);

json_t *rk_cause_to_json(const RkCause *cause);

/** Returns NULL with RK_ERROR_FORMAT unless @json is an object with a kind. */
RkCause *rk_cause_from_json(const json_t *json, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCause, rk_cause_free)
