#include "common/model/shape.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

static const RkField shape_fields[] = {
    {"type", RK_FIELD_TEXT, offsetof(RkShape, type), true},
    {"space", RK_FIELD_TEXT, offsetof(RkShape, space)},
    {"pid", RK_FIELD_I32, offsetof(RkShape, pid)},
    {"address", RK_FIELD_ADDRESS, offsetof(RkShape, address)},
    {"literal", RK_FIELD_BOOL, offsetof(RkShape, is_literal)},
    {"fortran", RK_FIELD_BOOL, offsetof(RkShape, is_fortran)},
    {"element_bytes", RK_FIELD_U32, offsetof(RkShape, element_bytes)},
    {"padded", RK_FIELD_BOOL, offsetof(RkShape, is_padded)},
    {"pointer", RK_FIELD_TEXT, offsetof(RkShape, pointer)},
    {"unreadable", RK_FIELD_BOOL, offsetof(RkShape, is_unreadable)},
    {"name", RK_FIELD_TEXT, offsetof(RkShape, name)},
    {"element", RK_FIELD_I64, offsetof(RkShape, element)},
    {NULL},
};

static const RkField axis_fields[] = {
    {"count", RK_FIELD_I64, offsetof(RkAxis, count)},
    {"lower", RK_FIELD_I64, offsetof(RkAxis, lower)},
    {"stride", RK_FIELD_I64, offsetof(RkAxis, stride)},
    {NULL},
};

static const RkField leaf_fields[] = {
    {"name", RK_FIELD_TEXT, offsetof(RkLeaf, name), true},
    {"kind", RK_FIELD_TEXT, offsetof(RkLeaf, kind), true},
    {"offset", RK_FIELD_U32, offsetof(RkLeaf, offset)},
    {"bytes", RK_FIELD_U32, offsetof(RkLeaf, bytes)},
    {"count", RK_FIELD_U32, offsetof(RkLeaf, count)},
    {"first_bit", RK_FIELD_U32, offsetof(RkLeaf, first_bit)},
    {"n_bits", RK_FIELD_U32, offsetof(RkLeaf, n_bits)},
    {NULL},
};

static const RkField omission_fields[] = {
    {"name", RK_FIELD_TEXT, offsetof(RkOmission, name), true},
    {"reason", RK_FIELD_TEXT, offsetof(RkOmission, reason), true},
    {NULL},
};

RkShape *rk_shape_new(void)
{
    RkShape shape = {.axes = g_array_new(false, true, sizeof(RkAxis)),
                     .leaves = g_array_new(false, true, sizeof(RkLeaf)),
                     .containers = g_array_new(false, true, sizeof(RkContainer)),
                     .parts = g_ptr_array_new_with_free_func((GDestroyNotify)rk_shape_free),
                     .omissions = g_array_new(false, true, sizeof(RkOmission))};
    return g_memdup2(&shape, sizeof shape);
}

void rk_shape_free(RkShape *shape)
{
    if (shape) {
        if (shape->text) {
            g_string_free(shape->text, true);
        }
        g_array_unref(shape->containers);
        g_ptr_array_unref(shape->parts);
        g_array_unref(shape->omissions);
        g_array_unref(shape->axes);
        g_array_unref(shape->leaves);
        g_free(shape);
    }
}

void rk_shape_omit(RkShape *shape, const char *name, const char *reason)
{
    int length = (int)strlen(reason) - g_str_has_suffix(reason, "."); // gdb's errors are sentences.
    RkOmission omission = {rk_text_intern(name), rk_text_intern_printf("%.*s", length, reason)};
    g_array_append_val(shape->omissions, omission);
}

int64_t rk_shape_count(const RkShape *shape)
{
    int64_t count = 1;
    RK_FOREACH_VALUE (const RkAxis, axis, shape->axes) {
        count = __builtin_mul_overflow(count, axis->count, &count) ? INT64_MAX : count;
    }
    return count;
}

const char *rk_shape_describe(const RkShape *shape)
{
    g_autoptr(GString) text = g_string_new(*shape->type ? shape->type : "an array ");
    for (size_t i = 0; i < shape->axes->len; i++) {
        const RkAxis *axis = rk_shape_axis(shape, i);
        if (!shape->is_fortran) {
            g_string_append_printf(text, "[%" PRId64 "]", axis->count);
            continue;
        }
        g_string_append_c(text, i ? ',' : '(');
        g_string_append_printf(text, axis->lower == 1 ? "" : "%" PRId64 ":", axis->lower);
        g_string_append_printf(text, "%" PRId64 "%s", axis->lower + axis->count - 1,
                               i + 1 == shape->axes->len ? ")" : "");
    }
    return rk_text_intern(text->str);
}

static json_t *shape_to_json(const RkShape *shape)
{
    json_t *json = rk_fields_to_json(shape_fields, shape), *parts = json_array();
    if (shape->text) {
        g_autofree char *text = g_base64_encode((const guchar *)shape->text->str, shape->text->len);
        json_object_set_new(json, "text", json_string(text));
    }
    RK_FOREACH (const RkShape, part, shape->parts) {
        json_array_append_new(parts, shape_to_json(part));
    }
    json_object_set_new(json, "parts", parts);
    json_object_set_new(json, "axes", rk_array_to_json(axis_fields, shape->axes));
    json_object_set_new(json, "leaves", rk_array_to_json(leaf_fields, shape->leaves));
    json_object_set_new(json, "omissions", rk_array_to_json(omission_fields, shape->omissions));
    return json;
}

char *rk_shape_encode(const RkShape *shape)
{
    g_autoptr(json_t) json = shape_to_json(shape);
    return json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);
}

// Appends the shape to the GPtrArray @shapes, even if it is damaged.
static bool add_shape_from_json(const json_t *json, void *shapes, GError **error)
{
    RkShape *shape = rk_shape_new();
    g_ptr_array_add(shapes, shape);
    const char *text = json_string_value(json_object_get(json, "text"));
    if (text) {
        gsize length;
        g_autofree guchar *bytes = g_base64_decode(text, &length);
        shape->text = g_string_new_len((const char *)bytes, (gssize)length);
    }
    return rk_fields_from_json(shape_fields, json, shape, error) &&
           rk_array_from_json(axis_fields, json, "axes", shape->axes, error) &&
           rk_array_from_json(leaf_fields, json, "leaves", shape->leaves, error) &&
           rk_array_from_json(omission_fields, json, "omissions", shape->omissions, error) &&
           rk_json_read_list(json, "parts", add_shape_from_json, shape->parts, error);
}

RkShape *rk_shape_decode(const char *text, GError **error)
{
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    g_autoptr(GPtrArray) shapes = g_ptr_array_new_with_free_func((GDestroyNotify)rk_shape_free);
    return add_shape_from_json(json, shapes, error) ? g_ptr_array_steal_index(shapes, 0) : NULL;
}
