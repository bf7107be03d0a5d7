#include "node/backend/content_shape.h"

#include "common/base/text.h"
#include "node/backend/pool.h"

#include <string.h>

static void make_unreadable(RkShape *shape, RkOmissionReason reason, const char *subject)
{
    shape->is_unreadable = true;
    rk_shape_omit(shape, (RkOmission){reason, (char *)subject});
}

static void take_array(RkShape *shape, const RkStridedArray *array)
{
    if (array->gap == RK_ARRAY_GAP_NO_DATA) {
        make_unreadable(shape, RK_OMIT_NO_DATA, NULL);
    } else if (array->gap == RK_ARRAY_GAP_ON_DEVICE) {
        make_unreadable(shape, RK_OMIT_ON_DEVICE, array->device);
    } else if (array->n_axes > RK_MAX_DIMENSIONS) {
        make_unreadable(shape, RK_OMIT_TOO_MANY_DIMENSIONS, NULL);
    } else if (array->gap) {
        make_unreadable(shape, RK_OMIT_TENSOR_LAYOUT, NULL);
    } else if (!rk_strided_array_to_shape(array, shape)) {
        make_unreadable(shape, RK_OMIT_TYPE, array->type);
    }
}

static void take_number(RkShape *shape, const RkContentItem *item)
{
    bool is_real = item->kind == RK_ITEM_REAL;
    double real = g_ascii_strtod(item->text, NULL);
    shape->address = g_ascii_strtoll(item->text, NULL, 10);
    if (is_real) {
        memcpy(&shape->address, &real, sizeof real);
    }
    shape->type = rk_text_intern(is_real ? "float" : "int");
    shape->is_literal = true;
    shape->element_bytes = sizeof shape->address;
    rk_shape_add_leaf(
        shape, (RkLeaf){"", is_real ? RK_LEAF_REAL : RK_LEAF_SIGNED, 0, sizeof shape->address, 1});
}

static RkShape *shape_of_item(const RkInferior *inferior, const RkContentItem *item)
{
    RkShape *shape = rk_shape_new();
    shape->pid = inferior->instance->has_cores ? 0 : inferior->shown_pid;
    if (item->array) {
        take_array(shape, item->array);
    } else if (item->kind == RK_ITEM_OPAQUE) {
        make_unreadable(shape, RK_OMIT_TYPE, item->text);
    } else if (item->kind == RK_ITEM_INTEGER || item->kind == RK_ITEM_REAL) {
        take_number(shape, item);
    } else {
        shape->type = rk_text_intern(item->kind == RK_ITEM_TEXT ? "str" : "object");
        shape->is_text = true;
        shape->text = g_bytes_new(item->text, strlen(item->text));
    }
    return shape;
}

static RkShape *shape_of_items(const RkInferior *inferior, const GArray *items)
{
    RkShape *shape = rk_shape_new();
    shape->type = rk_text_intern("container");
    shape->is_keyed = true;
    RK_FOREACH_VALUE (const RkContentItem, item, items) {
        RkShape *part = shape_of_item(inferior, item);
        part->name = g_strdup(item->name);
        part->element = (int64_t)rk_list_length(shape->parts);
        rk_shape_add_part(shape, part);
    }
    return shape;
}

RkShape *rk_content_shape_new(const RkInferior *inferior, const RkContentListing *listing)
{
    RkShape *shape = !listing->is_keyed && listing->items->len == 1
                         ? shape_of_item(inferior, (RkContentItem *)listing->items->data)
                         : shape_of_items(inferior, listing->items);
    if (listing->is_partial && !shape->is_unreadable) {
        rk_shape_omit(shape, (RkOmission){RK_OMIT_PARTLY_LISTED});
    }
    return shape;
}
