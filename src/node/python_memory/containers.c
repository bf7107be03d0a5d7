#include "node/python_memory/containers.h"

#include "common/base/scoped.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/types.h"

enum {
    WORD = 8,
    MAX_ENTRIES = 1 << 19,

    // Words after the header.
    LIST_ITEMS = 1,
    SET_USED = 1,

    NODE_NEXT = 2 * WORD, // In a node of an OrderedDict, which begins with the key.

    FLAG_LIST_SUBCLASS = 1 << 25,
    FLAG_TUPLE_SUBCLASS = 1 << 26,
    FLAG_DICT_SUBCLASS = 1 << 29,
};

RkContainerKind rk_container_kind(RkHeap *heap, RkOperand operand)
{
    uint64_t object = operand.kind == RK_OPERAND_OBJECT ? operand.object : 0;
    uint64_t flags = rk_heap_member(heap, rk_heap_type(heap, object), RK_TYPE_FLAGS);
    return operand.kind == RK_OPERAND_LIST || flags & FLAG_LIST_SUBCLASS     ? RK_CONTAINER_LIST
           : operand.kind == RK_OPERAND_TUPLE || flags & FLAG_TUPLE_SUBCLASS ? RK_CONTAINER_TUPLE
           : flags & FLAG_DICT_SUBCLASS                                      ? RK_CONTAINER_DICT
           : rk_object_is_instance(heap, object, "set frozenset")            ? RK_CONTAINER_SET
                                                                             : RK_CONTAINER_NONE;
}

size_t rk_container_size(RkHeap *heap, RkOperand container)
{
    if (container.kind != RK_OPERAND_OBJECT) {
        return container.count;
    }
    bool is_set = rk_container_kind(heap, container) == RK_CONTAINER_SET;
    return rk_heap_member(heap, container.object, is_set ? SET_USED : 0);
}

RkOperand rk_sequence_item(RkHeapReading *reading, RkOperand sequence, RkContainerKind kind,
                           size_t index)
{
    RkHeap *heap = reading->heap;
    if (sequence.kind != RK_OPERAND_OBJECT) {
        return sequence.items[index];
    }
    return rk_operand_load(
        reading,
        kind == RK_CONTAINER_TUPLE
            ? rk_heap_tuple_item(heap, sequence.object, index)
            : rk_heap_word(heap, rk_heap_member(heap, sequence.object, LIST_ITEMS) + index * WORD));
}

// An OrderedDict has its order in a list of nodes, which follows the dict's own members.
static void put_in_order(RkHeap *heap, uint64_t dict, GArray *entries)
{
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    RK_FOREACH_VALUE (const RkDictItem, entry, entries) {
        g_hash_table_insert(values, GSIZE_TO_POINTER(entry->key), GSIZE_TO_POINTER(entry->value));
    }
    uint64_t base = rk_type_find_base(heap, rk_heap_type(heap, dict), "dict");
    uint64_t node = rk_heap_word(heap, dict + rk_heap_member(heap, base, RK_TYPE_BASIC_SIZE));
    size_t count = entries->len;
    g_array_set_size(entries, 0);
    for (; node && count-- > 0; node = rk_heap_word(heap, node + NODE_NEXT)) {
        uint64_t key = rk_heap_word(heap, node);
        RkDictItem entry = {key,
                            GPOINTER_TO_SIZE(g_hash_table_lookup(values, GSIZE_TO_POINTER(key)))};
        g_array_append_vals(entries, &entry, entry.value != 0);
    }
}

GArray *rk_container_entries(RkHeapReading *reading, RkOperand container)
{
    RkHeap *heap = reading->heap;
    size_t size = rk_container_size(heap, container);
    if (size > MAX_ENTRIES) {
        rk_reading_need(reading, RK_PYTHON_NEED_ROOM, NULL);
        return NULL;
    }
    g_autoptr(GArray) entries =
        rk_container_kind(heap, container) == RK_CONTAINER_SET
            ? rk_heap_set_items(heap, container.object, 4 * (size_t)MAX_ENTRIES)
            : rk_heap_mapping_items(heap, container.object, 2 * (size_t)MAX_ENTRIES);
    if (rk_object_is_instance(heap, container.object, "collections.OrderedDict")) {
        put_in_order(heap, container.object, entries);
    }
    // The process may have stopped in the middle of a change.
    if (entries->len != size) {
        rk_reading_need(reading, RK_PYTHON_NEED_MEMORY, NULL);
        return NULL;
    }
    return g_steal_pointer(&entries);
}
