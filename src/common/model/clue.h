/* clue.h: the facts behind a failure: what MPI, a language's runtime or the kernel says of it.
 * The nodes gather them, and the verdict chooses those that are its cause. Strings are interned. */
#pragma once

#include "common/model/cause.h"
#include "common/model/frame.h"

/** What is seen to be wrong with an argument. */
typedef enum {
    RK_FLAW_NONE, /* Only MPI's error class points to it. */
    RK_FLAW_NEGATIVE,
    RK_FLAW_OVERFLOWED,   /* So far below zero that it is likely a large number, wrapped. */
    RK_FLAW_OUT_OF_RANGE, /* No rank of the communicator. */
    RK_FLAW_NULL,         /* A null pointer, or a handle such as MPI_COMM_NULL. */
    RK_FLAW_FREED,
    RK_FLAW_UNCOMMITTED,
    RK_FLAW_NO_HANDLE,
    RK_FLAW_ALIASED,      /* The same buffer is given to send and to receive. */
    RK_FLAW_UNMAPPED,     /* Not all of the buffer is mapped. */
    RK_FLAW_INACCESSIBLE, /* The buffer is mapped, but access to it faulted. */
} RkFlaw;

/** Where a GPU's error was found. */
typedef enum {
    RK_SOURCE_NONE,
    RK_SOURCE_FAILURE, /* In the exception or message with which the rank fails. */
    RK_SOURCE_OUTPUT,
    RK_SOURCE_VARIABLE,
} RkErrorSource;

/** One side of a message or collective. */
typedef struct {
    uint32_t rank;
    const char *call;
    int64_t count;
    const char *datatype; /* NULL for a derived one. */
    int64_t bytes;        /* Negative if unknown. */
    RkFrame place;
} RkTransfer;

/** A place in the code, and how many of the living handles it has made. */
typedef struct {
    int64_t count;
    RkFrame place;
} RkHandleSource;

/** Each kind of cause has only some of these. docs/reference/causes.md says which. */
typedef struct {
    uint32_t rank;
    const char *message; /* In the words of MPI, the runtime or the exception. */

    const char *call;
    const char *error_class; /* Such as "MPI_ERR_COUNT". */
    bool returned;           /* The call gave its error to the program. */
    uint32_t times;          /* How often it did that. */
    RkFrame *place;          /* Of a call that is no longer on the stack. */

    const char *argument, *value;
    RkFlaw flaw;
    const char *communicator, *datatype;
    int64_t communicator_size;
    RkFrame *related_place; /* Where the handle was made or freed, or MPI was finalized. */

    uint64_t buffer;
    int64_t bytes, mapped_bytes;

    RkTransfer *receive, *send;

    const char *handles; /* Their type, such as "MPI_Comm". */
    int64_t alive;
    GPtrArray *sources; /* RkHandleSource, the largest first. */

    const char *exception; /* Its type. */

    const char *path, *mount_point;
    int64_t offset, file_bytes, file_system_bytes;

    const char *runtime; /* "CUDA" or "HIP". */
    RkErrorSource source;
    int64_t allocated_bytes, free_bytes, total_bytes; /* On the GPU, or 0. */
} RkFailureFacts;

extern const RkSchema rk_failure_facts_schema, rk_transfer_schema, rk_handle_source_schema;

/** Which messages a receive accepts. */
typedef struct {
    bool is_known;
    int32_t source, tag; /* Or RK_ANY. The source is a rank within the communicator. */
} RkReceiveFilter;

typedef struct {
    RkRankSet *ranks; /* Several only for an error that was returned. */
    RkCauseKind kind;
    bool is_latest; /* Of the errors that were returned to its rank. */
    RkReceiveFilter filter;
    RkFailureFacts facts;
} RkClue;

extern const RkSchema rk_clue_schema;

/** Returns an empty list, which owns its RkClue. */
GPtrArray *rk_clue_list_new(void);

/**
 * Adds a copy of @clue, whose ranks may be NULL for that of its facts. An error that was
 * returned alike to several ranks is kept once.
 */
void rk_clue_add(GPtrArray *list, const RkClue *clue);

/** An RkJsonReader whose target is such a list. */
bool rk_clue_read(const json_t *json, void *list, GError **error);
json_t *rk_clue_list_to_json(const GPtrArray *list);

void rk_clue_clear(RkClue *clue);

/** Returns a copy of @place for a field of RkFailureFacts, or NULL if it says nothing. */
RkFrame *rk_place_copy(const RkFrame *place);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkClue, rk_clue_clear)
