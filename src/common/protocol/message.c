#include "common/protocol/message.h"

#include "common/base/error.h"

const RkField rk_no_fields[] = {{NULL}};

const RkSchema rk_done_schema = RK_EMPTY_SCHEMA(Done);

const RkSchema rk_error_reply_schema = RK_SCHEMA(ErrorReply, RK_FIELD(RkErrorReply, code, I32),
                                                 RK_FIELD(RkErrorReply, message, STRING, true));

static const RkEnum role_enum =
    RK_ENUM(MessageRole, "event", "request", "partial", "reply", "connection");

static const RkSchema envelope_schema =
    RK_SCHEMA(Message, RK_FIELD(RkMessage, type, STRING, true),
              RK_FIELD(RkMessage, role, ENUM, true, .enumeration = &role_enum),
              RK_FIELD(RkMessage, id, I64), RK_FIELD(RkMessage, ranks, RANKS),
              RK_FIELD(RkMessage, body, JSON, true), RK_FIELD(RkMessage, version, TEXT));

RkMessage *rk_message_pack(const RkSchema *schema, const void *body)
{
    RkMessage message = {g_strdup(schema->name), .body = rk_fields_to_json(schema->fields, body)};
    return g_memdup2(&message, sizeof message);
}

RkMessage *rk_message_pack_and_clear(const RkSchema *schema, void *body)
{
    RkMessage *message = rk_message_pack(schema, body);
    rk_schema_clear(schema, body);
    return message;
}

RkMessage *rk_message_pack_error(const GError *error)
{
    RkErrorReply reply = {error->domain == RK_ERROR ? error->code : RK_ERROR_SYSTEM,
                          error->message};
    return rk_message_pack(&rk_error_reply_schema, &reply);
}

RkMessage *rk_message_address(RkMessage *message, RkMessageRole role, int64_t id)
{
    message->role = role;
    message->id = id;
    return message;
}

RkMessage *rk_message_pack_external_request(const RkSchema *schema, const void *body)
{
    RkMessage *message = rk_message_address(rk_message_pack(schema, body), RK_MESSAGE_REQUEST, 0);
    message->version = RK_VERSION;
    return message;
}

bool rk_message_check_version(const RkMessage *message, GError **error)
{
    return g_strcmp0(message->version, RK_VERSION) == 0 ||
           rk_fail(error, RK_ERROR_USAGE,
                   "the Rankle that holds this job is version %s, and the one that asks is %s; use "
                   "the same for both",
                   RK_VERSION, message->version ? message->version : "another");
}

RkMessage *rk_message_copy(const RkMessage *message)
{
    RkMessage *copy = rk_schema_copy(&envelope_schema, message);
    copy->schema = copy->decoded = NULL;
    return copy;
}

void rk_message_free(RkMessage *message)
{
    if (message) {
        rk_schema_free(message->schema, message->decoded);
        rk_schema_free(&envelope_schema, message);
    }
}

bool rk_message_has_type(const RkMessage *message, const RkSchema *schema)
{
    return message && g_str_equal(message->type, schema->name);
}

static const void *decode_body(RkMessage *message, const RkSchema *schema, GError **error)
{
    if (!message->decoded) {
        message->schema = schema;
        message->decoded = rk_schema_from_json(schema, message->body, error);
    }
    return message->decoded;
}

const void *rk_message_as(RkMessage *message, const RkSchema *schema)
{
    return rk_message_has_type(message, schema) ? decode_body(message, schema, NULL) : NULL;
}

bool rk_message_check(RkMessage *message, GError **error)
{
    if (!rk_message_has_type(message, &rk_error_reply_schema)) {
        return true;
    }
    const RkErrorReply *reply = decode_body(message, &rk_error_reply_schema, error);
    return reply && rk_fail(error, reply->code, "%s", reply->message);
}

const void *rk_message_read(RkMessage *message, const RkSchema *schema, GError **error)
{
    if (rk_message_has_type(message, schema)) {
        return decode_body(message, schema, error);
    }
    if (message && rk_message_check(message, error)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "a message of type %s arrived in place of %s",
                    message->type, schema->name);
    }
    return NULL;
}

char *rk_message_encode(const RkMessage *message)
{
    g_autoptr(json_t) json = rk_fields_to_json(envelope_schema.fields, message);
    return json_dumps(json, JSON_COMPACT);
}

RkMessage *rk_message_from_json(const json_t *json)
{
    return rk_schema_from_json(&envelope_schema, json, NULL);
}
