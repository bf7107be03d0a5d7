#include "node/python_memory/items.h"

#include "common/base/scoped.h"
#include "node/python_memory/containers.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/operand_text.h"
#include "node/python_memory/operators.h"
#include "node/python_memory/python_arrays.h"
#include "node/python_memory/slice.h"
#include "node/python_memory/types.h"

#include <string.h>

enum {
    MAX_ITEMS = 1 << 18, // To search through, or to copy for a slice.
    MAX_KEY_BYTES = 200,
};

#define BUILT_IN "list tuple dict set frozenset"
#define TORCH_LISTS "torch.nn.modules.container.Sequential torch.nn.modules.container.ModuleList"
#define TORCH_DICTS "torch.nn.modules.container.ModuleDict"

// Tests whether @operand is a container whose @method is that of the built-in type.
static bool is_plain(RkHeap *heap, RkOperand operand, const char *method)
{
    return operand.kind == RK_OPERAND_LIST || operand.kind == RK_OPERAND_TUPLE ||
           (operand.kind == RK_OPERAND_OBJECT &&
            rk_object_inherits(heap, operand.object, method, BUILT_IN));
}

static RkOperand load_submodules(RkHeapReading *reading, RkOperand module)
{
    return rk_operand_load(reading, rk_heap_attribute(reading->heap, module.object, "_modules"));
}

// Sets @position to where the integer @key points among the @size items of @sequence.
static bool find_position(RkHeapReading *reading, RkOperand sequence, RkOperand key, size_t size,
                          size_t *position)
{
    if (!rk_operand_is_integer(key)) {
        rk_reading_need_code(reading, key, "__index__");
        return false;
    }
    *position = (size_t)key.integer + (key.integer < 0 ? size : 0);
    if (*position >= size) {
        rk_reading_raise(reading, "IndexError: %s index out of range",
                         sequence.kind == RK_OPERAND_STRING
                             ? "string"
                             : rk_operand_type_name(reading, sequence));
    }
    return *position < size;
}

static RkOperand index_string(RkHeapReading *reading, RkOperand string, RkOperand key)
{
    size_t position = 0;
    RkSlice slice = {.count = 1};
    if (key.kind == RK_OPERAND_SLICE
            ? !rk_slice_resolve(reading, key, (int64_t)string.count, &slice)
            : !find_position(reading, string, key, string.count, &position)) {
        return (RkOperand){RK_OPERAND_FAILED};
    }
    gunichar *characters = rk_reading_keep(reading, g_new(gunichar, slice.count + 1));
    for (int64_t i = 0; i < slice.count; i++) {
        characters[i] = string.characters[position + slice.start + i * slice.step];
    }
    return (RkOperand){RK_OPERAND_STRING, .count = slice.count, .characters = characters};
}

static RkOperand index_sequence(RkHeapReading *reading, RkOperand sequence, RkContainerKind kind,
                                RkOperand key)
{
    size_t size = rk_container_size(reading->heap, sequence), position;
    RkSlice slice;
    if (size > INT32_MAX) {
        return rk_reading_need(reading, RK_PYTHON_NEED_ROOM, NULL);
    }
    if (key.kind != RK_OPERAND_SLICE) {
        return find_position(reading, sequence, key, size, &position)
                   ? rk_sequence_item(reading, sequence, kind, position)
                   : (RkOperand){RK_OPERAND_FAILED};
    }
    if (!rk_slice_resolve(reading, key, (int64_t)size, &slice) || slice.count > MAX_ITEMS) {
        return rk_reading_need(reading, RK_PYTHON_NEED_ROOM, NULL);
    }
    RkOperand *items = rk_reading_keep(reading, g_new(RkOperand, slice.count));
    for (int64_t i = 0; i < slice.count; i++) {
        items[i] = rk_sequence_item(reading, sequence, kind, slice.start + i * slice.step);
    }
    return (RkOperand){kind == RK_CONTAINER_LIST ? RK_OPERAND_LIST : RK_OPERAND_TUPLE,
                       .count = slice.count, .items = items};
}

// Returns the entry of a dict or a set that has @key, or zeros. The reading may fail.
static RkDictItem find_entry(RkHeapReading *reading, RkOperand container, RkOperand key)
{
    RkContainerKind kind = rk_container_kind(reading->heap, key);
    // PyTorch's numbers are hashed by their identity, and a list has no hash.
    if (key.is_narrow || kind == RK_CONTAINER_LIST) {
        rk_reading_need_code(reading, key, "__hash__");
        return (RkDictItem){0};
    }
    g_autoptr(GArray) entries = rk_container_entries(reading, container);
    if (!entries) {
        return (RkDictItem){0};
    }
    // A key that only its own code could compare matters only if no other key fits.
    RkOperand doubtful = {RK_OPERAND_FAILED};
    RK_FOREACH_VALUE (const RkDictItem, entry, entries) {
        RkOperand other = rk_operand_load(reading, entry->key);
        if (rk_operand_is_same_item(reading, other, key)) {
            return *entry;
        }
        doubtful = rk_reading_has_failed(reading) ? other : doubtful;
        if (!doubtful.kind && rk_reading_has_failed(reading)) {
            return (RkDictItem){0};
        }
        rk_reading_forget_failure(reading);
    }
    if (doubtful.kind) {
        rk_operand_is_same_item(reading, doubtful, key);
    }
    return (RkDictItem){0};
}

static RkOperand index_dict(RkHeapReading *reading, RkOperand dict, RkOperand key)
{
    RkHeap *heap = reading->heap;
    uint64_t value = find_entry(reading, dict, key).value;
    if (value) {
        return rk_operand_load(reading, value);
    }
    if (rk_reading_has_failed(reading) ||
        rk_type_look_up(heap, rk_heap_type(heap, dict.object), "__missing__", NULL)) {
        return rk_reading_need_code(reading, dict, "__missing__");
    }
    g_auto(RkOperandText) shown = rk_operand_show(reading, key, MAX_KEY_BYTES);
    return rk_reading_raise(reading, "KeyError: %s", shown.text);
}

static RkOperand index_submodules(RkHeapReading *reading, RkOperand module, RkOperand key)
{
    g_autoptr(GArray) entries = rk_container_entries(reading, load_submodules(reading, module));
    size_t position;
    return entries && find_position(reading, module, key, entries->len, &position)
               ? rk_operand_load(reading, g_array_index(entries, RkDictItem, position).value)
               : (RkOperand){RK_OPERAND_FAILED};
}

RkOperand rk_operand_item(RkHeapReading *reading, RkOperand container, RkOperand key)
{
    RkHeap *heap = reading->heap;
    RkContainerKind kind = is_plain(heap, container, "__getitem__")
                               ? rk_container_kind(heap, container)
                               : RK_CONTAINER_NONE;
    if (container.kind == RK_OPERAND_STRING) {
        return index_string(reading, container, key);
    }
    if (container.array) {
        return rk_python_array_index(reading, container, key);
    }
    if (rk_container_is_sequence(kind)) {
        return index_sequence(reading, container, kind, key);
    }
    if (kind == RK_CONTAINER_DICT) {
        return index_dict(reading, container, key);
    }
    if (rk_object_inherits(heap, container.object, "__getitem__", TORCH_DICTS)) {
        return index_dict(reading, load_submodules(reading, container), key);
    }
    if (rk_object_inherits(heap, container.object, "__getitem__", TORCH_LISTS) &&
        rk_operand_is_integer(key)) {
        return index_submodules(reading, container, key);
    }
    return rk_reading_need_code(reading, container, "__getitem__");
}

static bool has_substring(RkOperand string, RkOperand part)
{
    for (size_t i = 0; i + part.count <= string.count; i++) {
        if (memcmp(string.characters + i, part.characters, part.count * sizeof(gunichar)) == 0) {
            return true;
        }
    }
    return false;
}

RkOperand rk_operand_contains(RkHeapReading *reading, RkOperand container, RkOperand item)
{
    RkHeap *heap = reading->heap;
    if (container.kind == RK_OPERAND_STRING && item.kind == RK_OPERAND_STRING) {
        return rk_operand_from_bool(has_substring(container, item));
    }
    if (!is_plain(heap, container, "__contains__")) {
        return rk_reading_need_code(reading, container, "__contains__");
    }
    RkContainerKind kind = rk_container_kind(heap, container);
    if (!rk_container_is_sequence(kind)) {
        return rk_operand_from_bool(find_entry(reading, container, item).key);
    }
    size_t size = rk_container_size(heap, container);
    for (size_t i = 0; i < size && !rk_reading_has_failed(reading); i++) {
        if (i == MAX_ITEMS) {
            return rk_reading_need(reading, RK_PYTHON_NEED_ROOM, NULL);
        }
        if (rk_operand_is_same_item(reading, rk_sequence_item(reading, container, kind, i), item)) {
            return rk_operand_from_bool(true);
        }
    }
    return rk_operand_from_bool(false);
}

RkOperand rk_operand_length(RkHeapReading *reading, RkOperand container)
{
    RkHeap *heap = reading->heap;
    if (container.kind == RK_OPERAND_STRING) {
        return rk_operand_from_int((int64_t)container.count);
    }
    if (container.array) {
        return rk_python_array_length(reading, container);
    }
    if (is_plain(heap, container, "__len__")) {
        return rk_operand_from_int((int64_t)rk_container_size(heap, container));
    }
    if (rk_object_inherits(heap, container.object, "__len__",
                           "str bytes bytearray collections.deque")) {
        return rk_operand_from_int((int64_t)rk_heap_member(heap, container.object, 0));
    }
    if (rk_object_inherits(heap, container.object, "__len__", TORCH_LISTS " " TORCH_DICTS)) {
        return rk_operand_length(reading, load_submodules(reading, container));
    }
    return rk_reading_need_code(reading, container, "__len__");
}

bool rk_operand_is_true(RkHeapReading *reading, RkOperand operand)
{
    RkHeap *heap = reading->heap;
    if (operand.kind <= RK_OPERAND_FLOAT) {
        return operand.integer != 0 || operand.real != 0;
    }
    if (operand.kind <= RK_OPERAND_LIST) {
        return operand.count > 0;
    }
    uint64_t type = rk_heap_type(heap, operand.object);
    bool is_known = rk_type_is_fully_known(heap, type);
    if (operand.kind != RK_OPERAND_OBJECT || rk_type_look_up(heap, type, "__bool__", NULL) ||
        (!is_known && !rk_container_kind(heap, operand))) {
        rk_reading_need_code(reading, operand, "__bool__");
        return false;
    }
    return (is_known && !rk_type_look_up(heap, type, "__len__", NULL)) ||
           rk_operand_length(reading, operand).integer > 0;
}
