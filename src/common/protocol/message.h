/* message.h: the envelope of every message between the front end and an agent.
 *
 * In JSON a message is {type, role, id, ranks, body, version}. The type is the name of the body's
 * schema. The envelope and RkErrorReply must keep their form, since different versions of Rankle
 * use them to report that they differ. */
#pragma once

#include "common/model/json_fields.h"

/** An RkSchema for a message that has nothing but its type. Its body may be given as NULL. */
// clang-format off
#define RK_EMPTY_SCHEMA(Name) {#Name, 1, rk_no_fields}
// clang-format on
extern const RkField rk_no_fields[];

typedef enum {
    RK_MESSAGE_EVENT,      /* Nobody has asked for it, and it has no reply. */
    RK_MESSAGE_REQUEST,    /* It gets any number of partial replies, and then one reply. */
    RK_MESSAGE_PARTIAL,    /* A reply that is not the last. */
    RK_MESSAGE_REPLY,      /* The last reply. */
    RK_MESSAGE_CONNECTION, /* It concerns the connection itself; see connection_messages.h. */
} RkMessageRole;

typedef struct {
    char *type;
    RkMessageRole role;
    int64_t id;       /* Of the request that this is, answers or cancels. */
    RkRankSet *ranks; /* Those that a request is for. NULL if it names none. */
    json_t *body;
    const char *version; /* Set only in a request to another invocation of Rankle. Interned. */

    /* The body as a struct, once it has been read. */
    const RkSchema *schema;
    void *decoded;
} RkMessage;

/** The reply to a request that has failed. It carries a GError of the domain RK_ERROR. */
typedef struct {
    int32_t code;
    char *message;
} RkErrorReply;

extern const RkSchema rk_error_reply_schema;

/** The reply to a request that has succeeded and has no result. It is empty. */
extern const RkSchema rk_done_schema;

/** Returns an event with the struct of @schema at @body. Whoever sends it may set another role. */
RkMessage *rk_message_pack(const RkSchema *schema, const void *body);

/** The same, and then frees what @body owns. */
RkMessage *rk_message_pack_and_clear(const RkSchema *schema, void *body);

/** Returns an RkErrorReply. */
RkMessage *rk_message_pack_error(const GError *error);

/** Gives @message the @role and @id, and returns it. */
RkMessage *rk_message_address(RkMessage *message, RkMessageRole role, int64_t id);

/** Returns a request to another invocation of Rankle, which may be of another version. */
RkMessage *rk_message_pack_external_request(const RkSchema *schema, const void *body);

/** Fails unless the external request @message is from this version of Rankle. */
bool rk_message_check_version(const RkMessage *message, GError **error);

RkMessage *rk_message_copy(const RkMessage *message);

/** Frees @message, which may be NULL. */
void rk_message_free(RkMessage *message);

/** Tests whether the body of @message is of @schema. @message may be NULL. */
bool rk_message_has_type(const RkMessage *message, const RkSchema *schema);

/**
 * Returns the body of @message as a struct of @schema, which the message owns. Returns NULL with
 * the error that an RkErrorReply carries, or with RK_ERROR_FORMAT for another type or a damaged
 * body. If @message is NULL, returns NULL and leaves @error as it is.
 */
const void *rk_message_read(RkMessage *message, const RkSchema *schema, GError **error);

/** The same without an error, for telling types apart. */
const void *rk_message_as(RkMessage *message, const RkSchema *schema);

/** Returns false, and sets @error, if @message is an RkErrorReply. */
bool rk_message_check(RkMessage *message, GError **error);

/** Returns the JSON text of @message, or NULL if memory runs out. */
char *rk_message_encode(const RkMessage *message);

/** Returns NULL unless @json, which may be NULL, is a message. */
RkMessage *rk_message_from_json(const json_t *json);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMessage, rk_message_free)
