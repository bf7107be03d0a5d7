#include "common/model/shape.h"

#include "common/base/text.h"

#include <inttypes.h>

const RkEnum rk_leaf_kind_enum = RK_ENUM(LeafKind, "text", "real", "signed", "unsigned");

static const RkEnum reason_enum = RK_ENUM(
    OmissionReason, "debugger-error", "optimized-out", "no-value", "unreadable-memory",
    "null-pointer", "no-data", "on-device", "tensor-layout", "partly-listed", "extra-digits",
    "long-string", "foreign-string", "backward-section", "bad-length", "too-many-dimensions",
    "too-deep", "container-limit", "derived-part", "type", "unallocated-type", "pointer-type",
    "member-type", "incomplete-type", "unplaced-bit-field", "unplaced-member", "unlisted-members",
    "too-many-members", "too-many-containers", "container-in-union", "unmatched-containers",
    "containers-with-layout");

// clang-format off
const RkSchema rk_axis_schema = RK_SCHEMA(Axis,
    RK_FIELD(RkAxis, count, I64),
    RK_FIELD(RkAxis, lower, I64),
    RK_FIELD(RkAxis, stride, I64));

static const RkSchema leaf_schema = RK_SCHEMA(Leaf,
    RK_FIELD(RkLeaf, name, TEXT, true),
    RK_FIELD(RkLeaf, kind, ENUM, .enumeration = &rk_leaf_kind_enum),
    RK_FIELD(RkLeaf, offset, U32),
    RK_FIELD(RkLeaf, bytes, U32),
    RK_FIELD(RkLeaf, count, U32),
    RK_FIELD(RkLeaf, first_bit, U32),
    RK_FIELD(RkLeaf, n_bits, U32),
    RK_FIELD(RkLeaf, is_bfloat, BOOL),
    RK_FIELD(RkLeaf, is_negated, BOOL));

static const RkSchema container_schema = RK_SCHEMA(Container,
    RK_FIELD(RkContainer, name, STRING, true),
    RK_FIELD(RkContainer, expression, STRING, true));

const RkSchema rk_omission_schema = RK_SCHEMA(Omission,
    RK_FIELD(RkOmission, reason, ENUM, .enumeration = &reason_enum),
    RK_FIELD(RkOmission, subject, STRING),
    RK_FIELD(RkOmission, expression, STRING),
    RK_FIELD(RkOmission, address, ADDRESS),
    RK_FIELD(RkOmission, count, U32),
    RK_FIELD(RkOmission, name, STRING));

const RkSchema rk_shape_schema = RK_SCHEMA(Shape,
    RK_FIELD(RkShape, type, TEXT, true),
    RK_FIELD(RkShape, pid, I32),
    RK_FIELD(RkShape, space, TEXT),
    RK_FIELD(RkShape, address, ADDRESS),
    RK_FIELD(RkShape, is_literal, BOOL),
    RK_FIELD(RkShape, is_fortran, BOOL),
    RK_FIELD(RkShape, is_text, BOOL),
    RK_FIELD(RkShape, text, BYTES),
    RK_FIELD(RkShape, is_padded, BOOL),
    RK_FIELD(RkShape, axes, LIST, .schema = &rk_axis_schema),
    RK_FIELD(RkShape, element_bytes, U32),
    RK_FIELD(RkShape, leaves, LIST, .schema = &leaf_schema),
    RK_FIELD(RkShape, containers, LIST, .schema = &container_schema),
    RK_FIELD(RkShape, parts, LIST, .schema = &rk_shape_schema),
    RK_FIELD(RkShape, pointer, TEXT),
    RK_FIELD(RkShape, omissions, LIST, .schema = &rk_omission_schema),
    RK_FIELD(RkShape, is_keyed, BOOL),
    RK_FIELD(RkShape, is_unreadable, BOOL),
    RK_FIELD(RkShape, name, STRING),
    RK_FIELD(RkShape, element, I64));
// clang-format on

RkShape *rk_shape_new(void)
{
    RkShape *shape = g_new0(RkShape, 1);
    shape->type = rk_text_intern("");
    return shape;
}

void rk_shape_free(RkShape *shape)
{
    rk_schema_free(&rk_shape_schema, shape);
}

void rk_omission_free(RkOmission *omission)
{
    rk_schema_free(&rk_omission_schema, omission);
}

static void append(GPtrArray **list, void *item)
{
    *list = *list ? *list : g_ptr_array_new();
    g_ptr_array_add(*list, item);
}

void rk_shape_add_axis(RkShape *shape, RkAxis axis)
{
    append(&shape->axes, rk_schema_copy(&rk_axis_schema, &axis));
}

void rk_shape_add_leaf(RkShape *shape, RkLeaf leaf)
{
    leaf.name = rk_text_intern(leaf.name);
    append(&shape->leaves, rk_schema_copy(&leaf_schema, &leaf));
}

void rk_shape_add_container(RkShape *shape, RkContainer container)
{
    append(&shape->containers, rk_schema_copy(&container_schema, &container));
}

void rk_shape_omit(RkShape *shape, RkOmission omission)
{
    append(&shape->omissions, rk_schema_copy(&rk_omission_schema, &omission));
}

static void truncate_list(const RkSchema *schema, GPtrArray *list, size_t length)
{
    while (rk_list_length(list) > length) {
        rk_schema_free(schema, g_ptr_array_steal_index(list, list->len - 1));
    }
}

void rk_shape_truncate(RkShape *shape, size_t n_leaves, size_t n_containers)
{
    truncate_list(&leaf_schema, shape->leaves, n_leaves);
    truncate_list(&container_schema, shape->containers, n_containers);
}

void rk_shape_add_part(RkShape *shape, RkShape *part)
{
    append(&shape->parts, part);
}

int64_t rk_shape_count(const RkShape *shape)
{
    int64_t count = 1;
    for (size_t i = 0; i < rk_shape_n_axes(shape); i++) {
        bool overflows = __builtin_mul_overflow(count, rk_shape_axis(shape, i)->count, &count);
        count = overflows ? INT64_MAX : count;
    }
    return count;
}

char *rk_shape_format_type(const RkShape *shape)
{
    GString *text = g_string_new(*shape->type ? shape->type : "an array ");
    for (size_t i = 0; i < rk_shape_n_axes(shape); i++) {
        const RkAxis *axis = rk_shape_axis(shape, i);
        if (!shape->is_fortran) {
            g_string_append_printf(text, "[%" PRId64 "]", axis->count);
            continue;
        }
        g_string_append_c(text, i ? ',' : '(');
        g_string_append_printf(text, axis->lower == 1 ? "" : "%" PRId64 ":", axis->lower);
        g_string_append_printf(text, "%" PRId64 "%s", axis->lower + axis->count - 1,
                               i + 1 == rk_shape_n_axes(shape) ? ")" : "");
    }
    return g_string_free(text, false);
}
