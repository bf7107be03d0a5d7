#include "common/model/cause.h"

// clang-format off
const RkEnum rk_cause_kind_enum = RK_OPEN_ENUM(CauseKind,
    [RK_CAUSE_UNKNOWN] = "unknown",
    [RK_CAUSE_CYCLE] = "cycle",
    [RK_CAUSE_ABSENT_RANK] = "absent-rank",
    [RK_CAUSE_STOPPED_RANK] = "stopped-rank",
    [RK_CAUSE_SLOW_RANK] = "slow-rank",
    [RK_CAUSE_ODD_RANK] = "odd-rank",
    [RK_CAUSE_LEFT_JOB] = "left-job",
    [RK_CAUSE_LOST_NODE] = "lost-node",
    [RK_CAUSE_UNCAUGHT_EXCEPTION] = "uncaught-exception",
    [RK_CAUSE_THREAD_DEADLOCK] = "thread-deadlock",
    [RK_CAUSE_GPU_WAIT] = "gpu-wait",
    [RK_CAUSE_SKIPPED_COLLECTIVE] = "skipped-collective",
    [RK_CAUSE_EXTRA_COLLECTIVE] = "extra-collective",
    [RK_CAUSE_COLLECTIVE_MISMATCH] = "collective-mismatch",
    [RK_CAUSE_TAG_MISMATCH] = "tag-mismatch",
    [RK_CAUSE_COMMUNICATOR_MISMATCH] = "communicator-mismatch",
    [RK_CAUSE_PEER_MISMATCH] = "peer-mismatch",
    [RK_CAUSE_SIZE_MISMATCH] = "size-mismatch",
    [RK_CAUSE_SEND_BEFORE_RECEIVE] = "send-before-receive",
    [RK_CAUSE_UNMATCHED_EPOCH] = "unmatched-epoch",
    [RK_CAUSE_UNREADY_PARTITIONS] = "unready-partitions",
    [RK_CAUSE_CROSSED_GROUPS] = "crossed-groups",
    [RK_CAUSE_STUCK_COLLECTIVE] = "stuck-collective",
    [RK_CAUSE_LOCK_HELD] = "lock-held",
    [RK_CAUSE_DEAD_WORKER] = "dead-worker",
    [RK_CAUSE_DEAD_THREAD] = "dead-thread",
    [RK_CAUSE_BAD_ARGUMENT] = "bad-argument",
    [RK_CAUSE_MPI_ERROR] = "mpi-error",
    [RK_CAUSE_TRUNCATED_MESSAGE] = "truncated-message",
    [RK_CAUSE_BAD_BUFFER] = "bad-buffer",
    [RK_CAUSE_HANDLES_EXHAUSTED] = "handles-exhausted",
    [RK_CAUSE_BEFORE_INIT] = "before-init",
    [RK_CAUSE_SECOND_INIT] = "second-init",
    [RK_CAUSE_AFTER_FINALIZE] = "after-finalize",
    [RK_CAUSE_FORTRAN_ERROR] = "fortran-error",
    [RK_CAUSE_CXX_EXCEPTION] = "cxx-exception",
    [RK_CAUSE_LIBC_ABORT] = "libc-abort",
    [RK_CAUSE_FILE_SYSTEM_FULL] = "file-system-full",
    [RK_CAUSE_FILE_TOO_SHORT] = "file-too-short",
    [RK_CAUSE_MAPPED_FILE] = "mapped-file",
    [RK_CAUSE_GPU_FAULT] = "gpu-fault",
    [RK_CAUSE_GPU_OUT_OF_MEMORY] = "gpu-out-of-memory",
    [RK_CAUSE_GPU_ERROR] = "gpu-error");
// clang-format on

static const RkField cause_fields[] = {
    RK_FIELD(RkCause, kind, ENUM, true, .enumeration = &rk_cause_kind_enum),
    RK_FIELD(RkCause, certainty, ENUM, .enumeration = &rk_certainty_enum),
    {NULL},
};

RkCause *rk_cause_new(RkCauseKind kind, RkCertainty certainty, const RkSchema *schema,
                      const void *facts)
{
    RkCause *cause = g_new(RkCause, 1);
    *cause = (RkCause){kind, certainty, schema, rk_schema_copy(schema, facts)};
    return cause;
}

RkCause *rk_cause_copy(const RkCause *cause)
{
    if (!cause) {
        return NULL;
    }
    RkCause *copy = rk_cause_new(cause->kind, cause->certainty, cause->schema, cause->facts);
    copy->loaded = json_incref(cause->loaded);
    copy->culprits = cause->culprits ? rk_rank_set_copy(cause->culprits) : NULL;
    copy->earlier_error = rk_cause_copy(cause->earlier_error);
    return copy;
}

void rk_cause_free(RkCause *cause)
{
    if (cause) {
        rk_schema_free(cause->schema, cause->facts);
        json_decref(cause->loaded);
        rk_rank_set_free(cause->culprits);
        rk_cause_free(cause->earlier_error);
        g_free(cause);
    }
}

json_t *rk_cause_to_json(const RkCause *cause)
{
    json_t *object = rk_fields_to_json(cause_fields, cause);
    g_autoptr(json_t) facts = cause->facts ? rk_fields_to_json(cause->schema->fields, cause->facts)
                                           : json_incref(cause->loaded);
    json_object_update_missing(object, facts);
    if (cause->earlier_error) {
        json_object_set_new(object, "earlier_error", rk_cause_to_json(cause->earlier_error));
    }
    return object;
}

RkCause *rk_cause_from_json(const json_t *json, GError **error)
{
    g_autoptr(RkCause) cause = g_new0(RkCause, 1);
    if (!rk_fields_from_json(cause_fields, json, cause, error)) {
        g_prefix_error(error, "cause: ");
        return NULL;
    }
    cause->loaded = json_incref((json_t *)json);
    return g_steal_pointer(&cause);
}
