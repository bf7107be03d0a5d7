#include "node/python_memory/variables.h"

#include "common/base/scoped.h"
#include "node/python_memory/loading.h"
#include "node/runtimes/python_values.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_VARIABLES = 1 << 14,

    CODE_IS_FUNCTION = 0x1, // CO_OPTIMIZED
    CODE_HAS_STAR_ARGUMENT = 0x4,
    CODE_HAS_KEYWORDS_ARGUMENT = 0x8,
    KIND_IS_SHARED = 0x40 | 0x80, // CO_FAST_CELL and CO_FAST_FREE
};

static bool has_name(RkHeap *heap, uint64_t string, const char *name)
{
    g_autofree char *text = rk_heap_string(heap, string, strlen(name));
    return g_strcmp0(text, name) == 0;
}

// Returns the value in a slot of @frame, or 0 if it is not bound. @may_be_cell if closures share
// it.
static uint64_t read_slot(RkHeap *heap, const RkPythonFrame *frame, size_t slot, bool may_be_cell)
{
    uint64_t value = rk_python_local(heap, frame, slot);
    return may_be_cell && rk_heap_is(heap, value, "cell") ? rk_heap_member(heap, value, 0) : value;
}

// Up to 3.10 the variables that closures share are named apart, and follow the others. An argument
// that is shared has two slots, of which the later one counts.
static void add_shared(RkHeap *heap, const RkPythonFrame *frame, GArray *slots)
{
    const uint32_t lists[] = {heap->layout.code_cells, heap->layout.code_cells - WORD};
    for (size_t list = 0, slot = slots->len; list < G_N_ELEMENTS(lists); list++) {
        uint64_t names = rk_heap_word(heap, frame->code + lists[list]);
        for (size_t i = 0; i < MIN(rk_heap_tuple_size(heap, names), MAX_VARIABLES); i++) {
            RkDictItem shared = {rk_heap_tuple_item(heap, names, i),
                                 read_slot(heap, frame, slot++, true)};
            bool is_new = true;
            RK_FOREACH_VALUE (RkDictItem, earlier, slots) {
                if (earlier->key == shared.key) {
                    earlier->value = shared.value;
                    is_new = false;
                }
            }
            g_array_append_vals(slots, &shared, is_new);
        }
    }
}

// Returns an RkDictItem for each variable that has a slot in @frame, arguments first.
static GArray *list_slots(RkHeap *heap, const RkPythonFrame *frame)
{
    const RkPythonLayout *layout = &heap->layout;
    uint64_t names = rk_heap_word(heap, frame->code + layout->code_names);
    g_autoptr(GBytes) kinds =
        layout->minor >= 11
            ? rk_heap_bytes(heap, rk_heap_word(heap, frame->code + layout->code_names + WORD))
            : NULL;
    size_t n_kinds = 0;
    const uint8_t *kind = kinds ? g_bytes_get_data(kinds, &n_kinds) : NULL;
    GArray *slots = g_array_new(false, false, sizeof(RkDictItem));
    for (size_t i = 0; i < MIN(rk_heap_tuple_size(heap, names), MAX_VARIABLES); i++) {
        RkDictItem slot = {rk_heap_tuple_item(heap, names, i),
                           read_slot(heap, frame, i, i < n_kinds && kind[i] & KIND_IS_SHARED)};
        g_array_append_val(slots, slot);
    }
    if (layout->code_cells) {
        add_shared(heap, frame, slots);
    }
    return slots;
}

static int32_t read_flags(RkHeap *heap, const RkPythonFrame *frame)
{
    return rk_heap_int(heap, frame->code + heap->layout.code_flags);
}

// Returns the dict in which a module, a class's body or exec() keeps its variables, or 0.
static uint64_t find_namespace(RkHeap *heap, const RkPythonFrame *frame)
{
    const RkPythonLayout *layout = &heap->layout;
    uint32_t offset = layout->frame_globals + (layout->minor <= 10 ? WORD : 2 * WORD);
    return read_flags(heap, frame) & CODE_IS_FUNCTION ? 0
                                                      : rk_heap_word(heap, frame->address + offset);
}

RkOperand rk_variable_look_up(RkHeapReading *reading, const RkPythonFrame *frame, const char *name)
{
    RkHeap *heap = reading->heap;
    g_autoptr(GArray) slots = list_slots(heap, frame);
    RK_FOREACH_VALUE (const RkDictItem, slot, slots) {
        if (!has_name(heap, slot->key, name)) {
            continue;
        }
        if (slot->value) {
            return rk_operand_load(reading, slot->value);
        }
        // Outside a function only a comprehension has slots, and only while it runs.
        if (read_flags(heap, frame) & CODE_IS_FUNCTION) {
            return rk_reading_raise(
                reading, "UnboundLocalError: local variable '%s' has no value here", name);
        }
    }
    uint64_t globals = frame->address + heap->layout.frame_globals;
    const uint64_t dicts[] = {
        find_namespace(heap, frame), rk_heap_word(heap, globals),
        rk_heap_word(heap, heap->layout.minor <= 10 ? globals - WORD : globals + WORD)};
    for (size_t i = 0; i < G_N_ELEMENTS(dicts); i++) {
        uint64_t value = rk_heap_dict_get(heap, dicts[i], name);
        if (value) {
            return rk_operand_load(reading, value);
        }
        g_autoptr(GArray) searched = rk_heap_dict_items(heap, dicts[i]);
        if (searched->len != rk_heap_member(heap, dicts[i], 0)) {
            return rk_reading_need(reading, RK_PYTHON_NEED_MEMORY, NULL);
        }
    }
    return rk_reading_raise(reading, "NameError: name '%s' is not defined", name);
}

static size_t count_arguments(RkHeap *heap, const RkPythonFrame *frame)
{
    // The number of positional arguments is followed by two more, of which the last is of keywords.
    uint64_t counts = frame->code + heap->layout.code_n_arguments;
    int32_t flags = read_flags(heap, frame);
    return (size_t)rk_heap_int(heap, counts) + rk_heap_int(heap, counts + 2 * sizeof(int32_t)) +
           !!(flags & CODE_HAS_STAR_ARGUMENT) + !!(flags & CODE_HAS_KEYWORDS_ARGUMENT);
}

GArray *rk_variables_list(RkHeap *heap, const RkPythonFrame *frame, bool arguments)
{
    g_autoptr(GArray) all = list_slots(heap, frame);
    g_autoptr(GArray) named = rk_heap_dict_items(heap, find_namespace(heap, frame));
    g_array_append_vals(all, named->data, named->len);
    GArray *wanted = g_array_new(false, false, sizeof(RkDictItem));
    size_t n_arguments = count_arguments(heap, frame);
    for (size_t i = 0; i < all->len; i++) {
        const RkDictItem *variable = &g_array_index(all, RkDictItem, i);
        g_autofree char *start = rk_heap_string(heap, variable->key, strlen("__"));
        g_array_append_vals(wanted, variable,
                            variable->value && (i < n_arguments) == arguments && start &&
                                !g_str_has_prefix(start, "__") &&
                                !rk_heap_is(heap, variable->value, "module"));
    }
    return wanted;
}
