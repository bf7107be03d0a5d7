#include "common/model/envelope.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <stddef.h>

const RkEnum rk_message_operation_enum =
    RK_OPEN_ENUM(MessageOperation, [RK_OPERATION_NONE] = "", [RK_OPERATION_SEND] = "send",
                 [RK_OPERATION_RECEIVE] = "receive", [RK_OPERATION_PROBE] = "probe",
                 [RK_OPERATION_COLLECTIVE] = "collective");

static const RkField fields[] = {
    {"rank", RK_FIELD_U32, offsetof(RkEnvelope, rank), true},
    {"call", RK_FIELD_TEXT, offsetof(RkEnvelope, call), true},
    {"line", RK_FIELD_U32, offsetof(RkEnvelope, line)},
    {"operation", RK_FIELD_ENUM, offsetof(RkEnvelope, operation), true,
     .enumeration = &rk_message_operation_enum},
    {"communicator", RK_FIELD_TEXT, offsetof(RkEnvelope, communicator)},
    {NULL},
};

// Left out when RK_UNREAD, and not when 0.
static const RkField numbers[] = {
    {"peer", RK_FIELD_I32, offsetof(RkEnvelope, peer)},
    {"local_peer", RK_FIELD_I32, offsetof(RkEnvelope, local_peer)},
    {"tag", RK_FIELD_I32, offsetof(RkEnvelope, tag)},
    {NULL},
};

const RkField rk_packed_envelope_fields[] = {
    RK_FIELD(RkEnvelope, rank, U32),
    RK_FIELD(RkEnvelope, call, TEXT, true),
    RK_FIELD(RkEnvelope, line, U32),
    RK_FIELD(RkEnvelope, operation, ENUM, .enumeration = &rk_message_operation_enum),
    RK_FIELD(RkEnvelope, peer, I32),
    RK_FIELD(RkEnvelope, local_peer, I32),
    RK_FIELD(RkEnvelope, tag, I32),
    RK_FIELD(RkEnvelope, communicator, TEXT),
    {NULL},
};

const char *rk_envelope_site(const char *call, uint32_t line)
{
    return rk_text_intern_printf("%s:%u", call, line);
}

json_t *rk_envelopes_to_json(const GArray *envelopes)
{
    json_t *list = json_array();
    RK_FOREACH_VALUE (const RkEnvelope, envelope, envelopes) {
        json_t *object = rk_fields_to_json(fields, envelope);
        for (const RkField *field = numbers; field->key; field++) {
            int32_t value = G_STRUCT_MEMBER(int32_t, envelope, field->offset);
            if (value != RK_UNREAD) {
                json_object_set_new(object, field->key, json_integer(value));
            }
        }
        json_array_append_new(list, object);
    }
    return list;
}

bool rk_envelope_read(const json_t *json, void *envelopes, GError **error)
{
    RkEnvelope envelope = RK_ENVELOPE_INIT;
    if (!rk_fields_from_json(fields, json, &envelope, error) ||
        !rk_fields_from_json(numbers, json, &envelope, error)) {
        return false;
    }
    g_array_append_val(envelopes, envelope);
    return true;
}
