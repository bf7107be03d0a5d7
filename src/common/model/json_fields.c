#include "common/model/json_fields.h"

#include "common/base/error.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <math.h>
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
        g_string_append_c(g_string_append(pairs, key), '=');
        g_string_append_c(g_string_append(pairs, text), '\n');
    }
    return json_is_object(object) ? rk_text_intern(pairs->str) : NULL;
}

static json_t *string_to_json(const char *string)
{
    g_autofree char *valid = string ? g_utf8_make_valid(string, -1) : NULL;
    return json_string_nocheck(valid);
}

static json_t *strings_to_json(const RkField *field, char *const *strings)
{
    json_t *list = strings || field->required ? json_array() : NULL;
    for (; strings && *strings; strings++) {
        json_array_append_new(list, field->type == RK_FIELD_PATHS ? rk_json_from_path(*strings)
                                                                  : string_to_json(*strings));
    }
    return list;
}

static json_t *real_to_json(double value, bool required)
{
    if (!isfinite(value)) {
        return json_string(isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    }
    return value != 0 || signbit(value) || required ? json_real(value) : NULL;
}

static json_t *bytes_to_json(GBytes *bytes)
{
    g_autofree char *text =
        bytes ? g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
    return json_string_nocheck(text);
}

static json_t *list_to_json(const RkField *field, const GPtrArray *items)
{
    json_t *list = (items && items->len > 0) || field->required ? json_array() : NULL;
    for (size_t i = 0; items && i < items->len; i++) {
        json_array_append_new(list, rk_fields_to_json(field->schema->fields, items->pdata[i]));
    }
    return list;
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
    case RK_FIELD_REAL:
        return real_to_json(*(const double *)value, field->required);
    case RK_FIELD_ENUM: {
        const char *name = rk_enum_name(field->enumeration, *(const unsigned *)value);
        return *name || field->required ? json_string(name) : NULL;
    }
    case RK_FIELD_STRING:
        return string_to_json(*(char *const *)value);
    case RK_FIELD_STRINGS:
    case RK_FIELD_PATHS:
        return strings_to_json(field, *(char **const *)value);
    case RK_FIELD_BYTES:
        return bytes_to_json(*(GBytes *const *)value);
    case RK_FIELD_JSON:
        return json_incref(*(json_t *const *)value);
    case RK_FIELD_STRUCT:
        return rk_fields_to_json(field->schema->fields, value);
    case RK_FIELD_POINTER:
        return *(void *const *)value
                   ? rk_fields_to_json(field->schema->fields, *(void *const *)value)
                   : NULL;
    case RK_FIELD_LIST:
        return list_to_json(field, *(GPtrArray *const *)value);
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

static bool strings_from_json(const RkField *field, const json_t *list, char ***strings)
{
    g_strfreev(*strings);
    *strings = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        (*strings)[i] = field->type == RK_FIELD_PATHS ? rk_json_to_path(json)
                                                      : g_strdup(json_string_value(json));
        if (!(*strings)[i]) {
            return false;
        }
    }
    return json_is_array(list);
}

static bool real_from_json(const json_t *json, double *value)
{
    const char *text = json_string_value(json);
    *value = text ? g_ascii_strtod(text, NULL) : json_number_value(json);
    return text ? !isfinite(*value) : json_is_number(json);
}

static bool bytes_from_json(const char *text, GBytes **bytes)
{
    size_t size = 0;
    guchar *data = text ? g_base64_decode(text, &size) : NULL;
    g_clear_pointer(bytes, g_bytes_unref);
    *bytes = g_bytes_new_take(data, size);
    return text != NULL;
}

typedef struct {
    const RkSchema *schema;
    GPtrArray **list;
} ListTarget;

static bool append_item(const json_t *json, void *data, GError **error)
{
    const ListTarget *target = data;
    void *item = rk_schema_list_add(target->schema, target->list);
    return rk_fields_from_json(target->schema->fields, json, item, error);
}

// Reads a field that has a schema of its own from @object, which has the field's key.
static bool nested_from_json(const RkField *field, const json_t *object, void *value,
                             GError **error)
{
    if (field->type == RK_FIELD_LIST) {
        return rk_json_read_list(object, field->key, append_item,
                                 &(ListTarget){field->schema, value}, error);
    }
    if (field->type == RK_FIELD_POINTER) {
        rk_schema_free(field->schema, *(void **)value);
        value = *(void **)value = g_malloc0(field->schema->size);
    }
    if (!rk_fields_from_json(field->schema->fields, json_object_get(object, field->key), value,
                             error)) {
        g_prefix_error(error, "%s: ", field->key);
        return false;
    }
    return true;
}

// Returns what @json should have been, or NULL if it was that.
static const char *value_from_json(const RkField *field, const json_t *json, void *value)
{
    const char *text = json_string_value(json);
    switch (field->type) {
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
    case RK_FIELD_REAL:
        return real_from_json(json, value) ? NULL : "a number";
    case RK_FIELD_ENUM: {
        int number = rk_enum_parse(field->enumeration, text);
        *(int *)value = MAX(number, 0);
        return number >= 0                   ? NULL
               : field->enumeration->is_open ? "a string"
                                             : "one of the names that this version knows";
    }
    case RK_FIELD_STRING:
        g_free(*(char **)value);
        return (*(char **)value = g_strdup(text)) ? NULL : "a string";
    case RK_FIELD_STRINGS:
    case RK_FIELD_PATHS:
        return strings_from_json(field, json, value) ? NULL : "a list of strings";
    case RK_FIELD_BYTES:
        return bytes_from_json(text, value) ? NULL : "a string";
    case RK_FIELD_JSON:
        json_decref(*(json_t **)value);
        *(json_t **)value = json_incref((json_t *)json);
        return NULL;
    case RK_FIELD_STRUCT:
    case RK_FIELD_POINTER:
    case RK_FIELD_LIST:
        break;
    }
    g_assert_not_reached();
}

bool rk_fields_from_json(const RkField *fields, const json_t *object, void *target, GError **error)
{
    if (!json_is_object(object)) {
        return rk_fail(error, RK_ERROR_FORMAT, "an object was expected");
    }
    size_t n_unread = json_object_size(object);
    for (const RkField *field = fields; field->key; field++) {
        const json_t *json = n_unread ? json_object_get(object, field->key) : NULL;
        n_unread -= json != NULL;
        if (!json || json_is_null(json)) {
            if (field->required) {
                return rk_fail(error, RK_ERROR_FORMAT, "\"%s\" is missing", field->key);
            }
            continue;
        }
        void *value = (char *)target + field->offset;
        if (field->schema && !nested_from_json(field, object, value, error)) {
            return false;
        }
        const char *wanted = field->schema ? NULL : value_from_json(field, json, value);
        if (wanted) {
            return rk_fail(error, RK_ERROR_FORMAT, "\"%s\" is not %s", field->key, wanted);
        }
    }
    return true;
}

void *rk_schema_from_json(const RkSchema *schema, const json_t *object, GError **error)
{
    void *target = g_malloc0(schema->size);
    if (!rk_fields_from_json(schema->fields, object, target, error)) {
        rk_schema_free(schema, target);
        return NULL;
    }
    return target;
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

const char *rk_json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t rk_json_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}
