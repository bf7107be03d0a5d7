/* envelope.h: whom an MPI call in progress is with, as read from a rank that recorded nothing.
 * Strings are interned. */
#pragma once

#include "common/model/json_fields.h"
#include "common/rank_interface/ledger.h"

/** A peer or tag that could not be read. */
#define RK_UNREAD INT32_MIN

/** What an MPI call does with a message. */
typedef enum {
    RK_OPERATION_NONE,
    RK_OPERATION_SEND,
    RK_OPERATION_RECEIVE,
    RK_OPERATION_PROBE,
    RK_OPERATION_COLLECTIVE,
} RkMessageOperation;

extern const RkEnum rk_message_operation_enum;

typedef struct {
    uint32_t rank;
    const char *call; /* The call that the thread is in. */
    uint32_t line;    /* From which the user's code made it, or 0. */
    RkMessageOperation operation;
    int32_t peer;       /* In MPI_COMM_WORLD. May be RK_ANY or RK_UNREAD, like the next two. */
    int32_t local_peer; /* In the communicator. */
    int32_t tag;
    const char *communicator; /* Its name, or NULL. */
} RkEnvelope;

#define RK_ENVELOPE_INIT                                                                           \
    ((RkEnvelope){.peer = RK_UNREAD, .local_peer = RK_UNREAD, .tag = RK_UNREAD})

/** All the fields, for packing.h. */
extern const RkField rk_packed_envelope_fields[];

/** Returns "MPI_Barrier:31", interned. */
const char *rk_envelope_site(const char *call, uint32_t line);

json_t *rk_envelopes_to_json(const GArray *envelopes);

/** An RkJsonReader that appends to a GArray of RkEnvelope. */
bool rk_envelope_read(const json_t *json, void *envelopes, GError **error);
