#include "common/model/json_fields.h"

#include "common/base/error.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

json_t *rk_json_from_ranks(const RkRankSet *ranks)
{
    g_autofree char *text = rk_rank_set_format(ranks);
    return json_string(text);
}

json_t *rk_json_from_path(const char *path)
{
    g_autofree char *encoded = path ? g_uri_escape_string(path, "/", true) : NULL;
    return json_string(encoded);
}

char *rk_json_to_path(const json_t *json)
{
    return g_uri_unescape_string(json_string_value(json), NULL);
}

static json_t *integer_unless_zero(json_int_t value, bool required)
{
    return value || required ? json_integer(value) : NULL;
}

static json_t *pairs_to_json(const char *pairs)
{
    json_t *object = pairs ? json_object() : NULL;
    g_auto(GStrv) lines = g_strsplit(pairs ? pairs : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *value = strchr(*line, '=');
        if (value) {
            *value++ = '\0';
            json_object_set_new(object, *line, json_string(value));
        }
    }
    return object;
}

static const char *pairs_from_json(const json_t *object)
{
    g_autoptr(GString) pairs = g_string_new(NULL);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        const char *text = json_string_value(value);
        if (!text || strchr(text, '\n') || strpbrk(key, "=\n")) {
            return NULL;
        }
        g_string_append_printf(pairs, "%s=%s\n", key, text);
    }
    return json_is_object(object) ? rk_text_intern(pairs->str) : NULL;
}

static json_t *value_to_json(const RkField *field, const void *value)
{
    switch (field->type) {
    case RK_FIELD_TEXT:
        return json_string(*(const char *const *)value);
    case RK_FIELD_PATH:
        return rk_json_from_path(*(char *const *)value);
    case RK_FIELD_PAIRS:
        return pairs_to_json(*(const char *const *)value);
    case RK_FIELD_BOOL:
        return *(const bool *)value || field->required ? json_boolean(*(const bool *)value) : NULL;
    case RK_FIELD_U32:
        return integer_unless_zero(*(const uint32_t *)value, field->required);
    case RK_FIELD_I32:
        return integer_unless_zero(*(const int32_t *)value, field->required);
    case RK_FIELD_I64:
        return integer_unless_zero(*(const int64_t *)value, field->required);
    case RK_FIELD_ADDRESS: {
        uint64_t address = *(const uint64_t *)value;
        return address || field->required ? json_sprintf("0x%" PRIx64, address) : NULL;
    }
    case RK_FIELD_RANKS: {
        const RkRankSet *ranks = *(RkRankSet *const *)value;
        bool shown = ranks && (field->required || !rk_rank_set_is_empty(ranks));
        return shown ? rk_json_from_ranks(ranks) : NULL;
    }
    }
    g_assert_not_reached();
}

json_t *rk_fields_to_json(const RkField *fields, const void *source)
{
    json_t *object = json_object();
    for (const RkField *field = fields; field->key; field++) {
        json_t *value = value_to_json(field, (const char *)source + field->offset);
        if (value) {
            json_object_set_new_nocheck(object, field->key, value);
        }
    }
    return object;
}

static bool is_integer_within(const json_t *json, json_int_t low, json_int_t high)
{
    return json_is_integer(json) && json_integer_value(json) >= low &&
           json_integer_value(json) <= high;
}

// Returns what @json should have been, or NULL if it was that.
static const char *value_from_json(RkFieldType type, const json_t *json, void *value)
{
    const char *text = json_string_value(json);
    switch (type) {
    case RK_FIELD_TEXT:
        *(const char **)value = rk_text_intern(text);
        return text ? NULL : "a string";
    case RK_FIELD_PATH:
        g_free(*(char **)value);
        return (*(char **)value = rk_json_to_path(json)) ? NULL : "a path";
    case RK_FIELD_PAIRS:
        return (*(const char **)value = pairs_from_json(json)) ? NULL
                                                               : "an object of one-line texts";
    case RK_FIELD_BOOL:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) ? NULL : "true or false";
    case RK_FIELD_U32:
        *(uint32_t *)value = (uint32_t)json_integer_value(json);
        return is_integer_within(json, 0, UINT32_MAX) ? NULL : "a count";
    case RK_FIELD_I32:
        *(int32_t *)value = (int32_t)json_integer_value(json);
        return is_integer_within(json, INT32_MIN, INT32_MAX) ? NULL : "a whole number";
    case RK_FIELD_I64:
        *(int64_t *)value = json_integer_value(json);
        return json_is_integer(json) ? NULL : "a whole number";
    case RK_FIELD_ADDRESS:
        return text && g_str_has_prefix(text, "0x") &&
                       g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, value, NULL)
                   ? NULL
                   : "an address such as \"0x1f\"";
    case RK_FIELD_RANKS: {
        RkRankSet *ranks = text ? rk_rank_set_parse(text, RK_MAX_RANKS, NULL) : NULL;
        if (!ranks) {
            return "a set of ranks such as \"0-3,8\"";
        }
        rk_rank_set_free(*(RkRankSet **)value);
        *(RkRankSet **)value = ranks;
        return NULL;
    }
    }
    g_assert_not_reached();
}

bool rk_fields_from_json(const RkField *fields, const json_t *object, void *target, GError **error)
{
    if (!json_is_object(object)) {
        return rk_fail(error, RK_ERROR_FORMAT, "an object was expected");
    }
    for (const RkField *field = fields; field->key; field++) {
        const json_t *json = json_object_get(object, field->key);
        if (!json || json_is_null(json)) {
            if (field->required) {
                return rk_fail(error, RK_ERROR_FORMAT, "\"%s\" is missing", field->key);
            }
            continue;
        }
        const char *wanted = value_from_json(field->type, json, (char *)target + field->offset);
        if (wanted) {
            return rk_fail(error, RK_ERROR_FORMAT, "\"%s\" is not %s", field->key, wanted);
        }
    }
    return true;
}

bool rk_json_read_list(const json_t *object, const char *key, RkJsonReader read, void *target,
                       GError **error)
{
    const json_t *list = json_object_get(object, key);
    if (list && !json_is_array(list)) {
        return rk_fail(error, RK_ERROR_FORMAT, "\"%s\" is not a list", key);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!read(json_array_get(list, i), target, error)) {
            g_prefix_error(error, "%s[%zu]: ", key, i);
            return false;
        }
    }
    return true;
}

json_t *rk_array_to_json(const RkField *fields, GArray *array)
{
    json_t *list = json_array();
    for (size_t i = 0; i < array->len; i++) {
        const char *element = array->data + i * g_array_get_element_size(array);
        json_array_append_new(list, rk_fields_to_json(fields, element));
    }
    return list;
}

typedef struct {
    const RkField *fields;
    GArray *array;
} ArrayTarget;

static bool append_element(const json_t *json, void *data, GError **error)
{
    const ArrayTarget *target = data;
    size_t offset = (size_t)target->array->len * g_array_get_element_size(target->array);
    g_array_set_size(target->array, target->array->len + 1);
    return rk_fields_from_json(target->fields, json, target->array->data + offset, error);
}

bool rk_array_from_json(const RkField *fields, const json_t *object, const char *key, GArray *array,
                        GError **error)
{
    return rk_json_read_list(object, key, append_element, &(ArrayTarget){fields, array}, error);
}
