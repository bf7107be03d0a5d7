#include "node/python_memory/children.h"

#include "node/python_memory/attributes.h"
#include "node/python_memory/containers.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/operand_text.h"
#include "node/python_memory/types.h"

enum {
    MAX_NAME_BYTES = 200,
};

static GArray *list_attributes(RkHeap *heap, RkOperand operand)
{
    bool is_instance = operand.kind == RK_OPERAND_OBJECT &&
                       !rk_object_is_instance(heap, operand.object, "type module function");
    return rk_object_stored_attributes(heap, is_instance ? operand.object : 0);
}

RkValueKind rk_operand_classify(RkHeapReading *reading, RkOperand operand, int64_t *n_children)
{
    RkContainerKind kind = rk_container_kind(reading->heap, operand);
    if (kind) {
        *n_children = (int64_t)rk_container_size(reading->heap, operand);
        return kind == RK_CONTAINER_DICT ? RK_VALUE_MAP : RK_VALUE_ARRAY;
    }
    g_autoptr(GArray) attributes = list_attributes(reading->heap, operand);
    *n_children = attributes->len;
    return operand.kind == RK_OPERAND_STRING ? RK_VALUE_STRING
           : attributes->len > 0             ? RK_VALUE_RECORD
                                             : RK_VALUE_OTHER;
}

static RkChild describe_entry(RkHeapReading *reading, const RkDictItem *entry, size_t position)
{
    RkOperand key = rk_operand_load(reading, entry->key);
    if (!entry->value) {
        return (RkChild){rk_reading_keep(reading, g_strdup_printf("[%zu]", position)), NULL, key};
    }
    g_auto(RkOperandText) shown = rk_operand_show(reading, key, MAX_NAME_BYTES);
    bool is_literal = (key.kind == RK_OPERAND_STRING || rk_operand_is_integer(key)) &&
                      shown.tells_all && !key.is_element;
    // Only keys that are not shown in full, such as two tensors, can look alike.
    char *name =
        !shown.tells_all ? g_strdup_printf("%s #%zu", shown.text, position) : g_strdup(shown.text);
    return (RkChild){rk_reading_keep(reading, name),
                     is_literal ? rk_reading_keep(reading, g_strdup_printf("[%s]", shown.text))
                                : NULL,
                     rk_operand_load(reading, entry->value)};
}

static RkChild describe_attribute(RkHeapReading *reading, const RkDictItem *attribute)
{
    g_autofree char *stored = rk_heap_string(reading->heap, attribute->key, MAX_NAME_BYTES);
    const char *name = rk_reading_keep(reading, g_utf8_make_valid(stored ? stored : "?", -1));
    bool is_identifier = g_regex_match_simple("^[^\\W\\d]\\w*$", name, 0, 0);
    return (RkChild){name,
                     is_identifier ? rk_reading_keep(reading, g_strconcat(".", name, NULL)) : NULL,
                     rk_operand_load(reading, attribute->value)};
}

GArray *rk_operand_list_children(RkHeapReading *reading, RkOperand parent, size_t first, size_t max)
{
    RkHeap *heap = reading->heap;
    RkContainerKind kind = rk_container_kind(heap, parent);
    g_autoptr(GArray) entries = !kind ? list_attributes(heap, parent)
                                : rk_container_is_sequence(kind)
                                    ? NULL
                                    : rk_container_entries(reading, parent);
    size_t size = entries                          ? entries->len
                  : rk_container_is_sequence(kind) ? rk_container_size(heap, parent)
                                                   : 0;
    GArray *children = g_array_new(false, false, sizeof(RkChild));
    for (size_t i = first; i < size && (!kind || children->len < max); i++) {
        RkChild child;
        if (!entries) {
            child.name = child.selector = rk_reading_keep(reading, g_strdup_printf("[%zu]", i));
            child.value = rk_sequence_item(reading, parent, kind, i);
        } else {
            const RkDictItem *entry = &g_array_index(entries, RkDictItem, i);
            child = kind ? describe_entry(reading, entry, i) : describe_attribute(reading, entry);
        }
        g_array_append_val(children, child);
    }
    return children;
}
