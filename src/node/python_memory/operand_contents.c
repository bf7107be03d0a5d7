#include "node/python_memory/operand_contents.h"

#include "common/base/scoped.h"
#include "node/python_memory/children.h"
#include "node/python_memory/containers.h"
#include "node/python_memory/operand_text.h"
#include "node/python_memory/python_arrays.h"
#include "node/python_memory/types.h"

#include <inttypes.h>

#define ITEM "\x1c"
#define FIELD "\x1d"

enum {
    MAX_DEPTH = 40,
    MAX_TEXT_BYTES = 1 << 22,
    MAX_LISTING_BYTES = 1 << 25,
};

typedef struct {
    RkHeapReading reading;
    GString *text;
    size_t room;
    bool is_partial;
    GHashTable *open;    // The containers that are being listed.
    GHashTable *objects; // From each instance so far to its name.
} Listing;

static void add_value(Listing *listing, const char *name, RkOperand value);

static void add_item(Listing *listing, const char *kind, const char *name, const char *fields)
{
    g_string_append_printf(listing->text, "%s" FIELD "%s" FIELD "%s" ITEM, kind, name, fields);
}

static void append_numbers(GString *fields, const int64_t *numbers, size_t count)
{
    g_string_append(fields, FIELD);
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(fields, i ? " %" PRId64 : "%" PRId64, numbers[i]);
    }
}

static void add_array(Listing *listing, const char *name, const RkStridedArray *array)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    g_string_printf(fields, "%s" FIELD "%u" FIELD "%s" FIELD "%s" FIELD "%" PRIu64, array->type,
                    array->element_bytes, array->device, rk_array_gap_enum.values[array->gap],
                    array->address);
    append_numbers(fields, array->counts, array->n_axes);
    append_numbers(fields, array->strides, array->n_axes);
    g_string_append_printf(fields, FIELD "%s%s", array->is_negated ? "-" : "",
                           array->is_conjugated ? "*" : "");
    g_string_append(listing->text, *name ? "" : "summary" ITEM);
    add_item(listing, "array", name, fields->str);
}

static void add_shown(Listing *listing, const char *name, RkOperand value)
{
    g_auto(RkOperandText) shown = rk_operand_show(&listing->reading, value, MAX_TEXT_BYTES);
    listing->is_partial |= !shown.tells_all;
    add_item(listing,
             value.kind == RK_OPERAND_INT     ? "int"
             : value.kind == RK_OPERAND_FLOAT ? "real"
                                              : "repr",
             name, g_strdelimit(shown.text, ITEM FIELD, ' '));
}

static void add_children(Listing *listing, const char *name, RkOperand parent, bool are_attributes)
{
    g_autoptr(GArray) children =
        rk_operand_list_children(&listing->reading, parent, 0, listing->room + 1);
    g_string_append(listing->text, *name ? "" : "keyed" ITEM);
    if (children->len == 0) {
        add_shown(listing, name, parent);
    }
    RK_FOREACH_VALUE (const RkChild, child, children) {
        g_autofree char *inner =
            child->selector
                ? g_strconcat(name, child->selector, NULL)
                : g_strdup_printf(are_attributes ? "%s.%s" : "%s[%s]", name, child->name);
        add_value(listing, g_strdelimit(inner, ITEM FIELD, ' '), child->value);
    }
}

static void add_instance(Listing *listing, const char *name, RkOperand instance)
{
    const char *earlier = g_hash_table_lookup(listing->objects, GSIZE_TO_POINTER(instance.object));
    if (earlier) {
        g_autofree char *same =
            g_strdup_printf("<the same as %s>", *earlier ? earlier : "the whole");
        add_item(listing, "repr", name, same);
        return;
    }
    g_hash_table_insert(listing->objects, GSIZE_TO_POINTER(instance.object), g_strdup(name));
    listing->is_partial |= !rk_object_is_plain(listing->reading.heap, instance.object);
    add_children(listing, name, instance, true);
}

static void add_value(Listing *listing, const char *name, RkOperand value)
{
    int64_t n_children;
    RkValueKind kind = rk_operand_classify(&listing->reading, value, &n_children);
    gpointer key = GSIZE_TO_POINTER(value.object);
    if (listing->room == 0 || listing->text->len > MAX_LISTING_BYTES ||
        g_hash_table_size(listing->open) > MAX_DEPTH) {
        listing->is_partial = true;
        return;
    }
    listing->room--;
    if (value.kind == RK_OPERAND_ARRAY) {
        add_array(listing, name, &value.array->elements);
    } else if (n_children == 0 ||
               rk_container_kind(listing->reading.heap, value) == RK_CONTAINER_SET) {
        add_shown(listing, name, value);
    } else if (key && !g_hash_table_add(listing->open, key)) {
        add_item(listing, "repr", name, "<itself>");
    } else {
        if (kind == RK_VALUE_RECORD) {
            add_instance(listing, name, value);
        } else {
            add_children(listing, name, value, false);
        }
        g_hash_table_remove(listing->open, key);
    }
}

char *rk_operand_list_contents(const RkHeapReading *reading, RkOperand operand, size_t max_items)
{
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) objects = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Listing listing = {rk_reading_begin(reading->heap), g_string_new(NULL), max_items, .open = open,
                       .objects = objects};
    add_value(&listing, "", operand);
    bool is_partial = listing.is_partial || rk_reading_has_failed(&listing.reading);
    rk_reading_clear(&listing.reading);
    return g_string_free(g_string_append(listing.text, is_partial ? "partial" : ""), false);
}
