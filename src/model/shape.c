#include "model/shape.h"

#include "base/scoped.h"
#include "base/text.h"

#include <inttypes.h>

static const RkField shape_fields[] = {
    {"type", RK_FIELD_TEXT, offsetof(RkShape, type), true},
    {"space", RK_FIELD_TEXT, offsetof(RkShape, space)},
    {"pid", RK_FIELD_I32, offsetof(RkShape, pid)},
    {"address", RK_FIELD_ADDRESS, offsetof(RkShape, address)},
    {"literal", RK_FIELD_BOOL, offsetof(RkShape, is_literal)},
    {"fortran", RK_FIELD_BOOL, offsetof(RkShape, is_fortran)},
    {"element_bytes", RK_FIELD_U32, offsetof(RkShape, element_bytes)},
    {"skipped", RK_FIELD_TEXT, offsetof(RkShape, skipped)},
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
    {NULL},
};

RkShape *rk_shape_new(void)
{
    RkShape shape = {.axes = g_array_new(false, true, sizeof(RkAxis)),
                     .leaves = g_array_new(false, true, sizeof(RkLeaf))};
    return g_memdup2(&shape, sizeof shape);
}

void rk_shape_free(RkShape *shape)
{
    if (shape) {
        g_free(shape->text);
        g_array_unref(shape->axes);
        g_array_unref(shape->leaves);
        g_free(shape);
    }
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

char *rk_shape_encode(const RkShape *shape)
{
    g_autoptr(json_t) json = rk_fields_to_json(shape_fields, shape);
    json_object_set_new(json, "text", rk_json_from_path(shape->text));
    json_object_set_new(json, "axes", rk_array_to_json(axis_fields, shape->axes));
    json_object_set_new(json, "leaves", rk_array_to_json(leaf_fields, shape->leaves));
    return json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);
}

RkShape *rk_shape_decode(const char *text, GError **error)
{
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    g_autoptr(RkShape) shape = rk_shape_new();
    shape->text = rk_json_to_path(json_object_get(json, "text"));
    return rk_fields_from_json(shape_fields, json, shape, error) &&
                   rk_array_from_json(axis_fields, json, "axes", shape->axes, error) &&
                   rk_array_from_json(leaf_fields, json, "leaves", shape->leaves, error)
               ? g_steal_pointer(&shape)
               : NULL;
}
