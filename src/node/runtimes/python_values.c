#include "node/runtimes/python_values.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/array_layouts.h"
#include "node/runtimes/python_checksum.h"
#include "node/symbols/scalar_text.h"
#include "node/symbols/secrets.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_EXAMINED = 512,
    MAX_LOCALS_BYTES = 3000, // With one more value, this fits an interned text.
    MAX_CHARACTERS = 48,
    MAX_ELEMENTS = 4,
};

static void append_quoted(GString *text, const char *bytes)
{
    g_autofree char *printable = rk_text_printable(bytes);
    g_string_append_printf(text, "'%s'", printable);
}

// A loss is mostly a tensor without axes, or one of NumPy's numbers.
static bool append_single_element(GString *text, RkHeap *heap, uint64_t object)
{
    RkPythonArray array;
    if ((!rk_numpy_describe(heap, object, &array) && !rk_torch_describe(heap, object, &array)) ||
        array.elements.n_axes > 0 || !rk_element_type_bytes(array.elements.type)) {
        return false;
    }
    g_autofree char *number =
        rk_strided_array_format(&array.elements, rk_python_array_memory(heap), 0);
    if (number) {
        g_string_append_printf(text, array.is_tensor ? "tensor(%s)" : "%s", number);
    }
    return number != NULL;
}

static bool append_scalar(GString *text, RkHeap *heap, uint64_t object)
{
    int64_t integer;
    double real;
    g_autofree char *string = rk_heap_string(heap, object, MAX_CHARACTERS);
    if (string) {
        append_quoted(text, string);
    } else if (rk_heap_is(heap, object, "NoneType")) {
        g_string_append(text, "None");
    } else if (rk_heap_is(heap, object, "bool") && rk_heap_integer(heap, object, &integer)) {
        g_string_append(text, integer ? "True" : "False");
    } else if (rk_heap_is(heap, object, "int") && rk_heap_integer(heap, object, &integer)) {
        g_string_append_printf(text, "%" PRId64, integer);
    } else if (rk_heap_is(heap, object, "float numpy.float64") &&
               rk_heap_read(heap, object + heap->layout.header, &real, sizeof real)) {
        rk_scalar_append_real(text, real, false);
    } else {
        return append_single_element(text, heap, object);
    }
    return true;
}

static void append_sequence(GString *text, RkHeap *heap, uint64_t object, bool is_tuple)
{
    uint64_t size = rk_heap_member(heap, object, 0), items = rk_heap_member(heap, object, 1);
    g_string_append_c(text, is_tuple ? '(' : '[');
    for (size_t i = 0; i < MIN(size, MAX_ELEMENTS); i++) {
        uint64_t item = is_tuple ? rk_heap_tuple_item(heap, object, i)
                                 : rk_heap_word(heap, items + i * sizeof item);
        g_string_append(text, i ? ", " : "");
        if (!append_scalar(text, heap, item)) {
            g_string_append(text, "…");
        }
    }
    if (size > MAX_ELEMENTS) {
        g_string_append_printf(text, ", … %" PRIu64 " in all", size);
    }
    g_string_append(text, !is_tuple ? "]" : size == 1 ? ",)" : ")");
}

typedef struct {
    GArray *locals;
    size_t n_bytes; // That they take as lines of "name=value".
    size_t *room;   // For checksums; NULL if none are wanted.
} Collected;

static void local_clear(gpointer data)
{
    RkPythonLocal *local = data;
    g_free(local->name);
    g_free(local->text);
}

static void add_variable(Collected *collected, RkHeap *heap, uint64_t name_object, uint64_t value)
{
    g_autofree char *name = rk_heap_string(heap, name_object, MAX_CHARACTERS);
    if (!name || g_str_has_prefix(name, "__") || strpbrk(name, "=\n\t") ||
        collected->n_bytes > MAX_LOCALS_BYTES) {
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    value = rk_heap_is(heap, value, "cell") ? rk_heap_member(heap, value, 0) : value;
    if (rk_heap_is(heap, value, "tuple list")) {
        append_sequence(text, heap, value, rk_heap_is(heap, value, "tuple"));
    } else if (!append_scalar(text, heap, value)) {
        return;
    }
    if (collected->room && strstr(text->str, "…")) {
        rk_python_checksum_append(text, heap, value, collected->room);
    }
    collected->n_bytes += strlen(name) + text->len + strlen("=\n");
    RkPythonLocal local = {g_steal_pointer(&name), g_strdup(text->str)};
    g_array_append_val(collected->locals, local);
}

uint64_t rk_python_local(RkHeap *heap, const RkPythonFrame *frame, size_t index)
{
    return rk_heap_slot(heap,
                        frame->address + heap->layout.frame_locals + index * sizeof(uint64_t));
}

static GArray *read_locals(RkHeap *heap, const RkPythonFrame *frame, size_t *room)
{
    const RkPythonLayout *layout = &heap->layout;
    Collected collected = {g_array_new(false, false, sizeof(RkPythonLocal)), .room = room};
    g_array_set_clear_func(collected.locals, local_clear);
    // Up to 3.10 the variables that closures share are named apart, and follow the others.
    const uint32_t lists[] = {layout->code_names, layout->code_cells};
    for (size_t list = 0, slot = 0; list < G_N_ELEMENTS(lists) && lists[list]; list++) {
        uint64_t names = rk_heap_word(heap, frame->code + lists[list]);
        for (size_t i = 0; i < rk_heap_tuple_size(heap, names) && slot < MAX_EXAMINED; i++) {
            add_variable(&collected, heap, rk_heap_tuple_item(heap, names, i),
                         rk_python_local(heap, frame, slot++));
        }
    }
    if (g_str_equal(frame->frame.function, "<module>")) {
        g_autoptr(GArray) items =
            rk_heap_dict_items(heap, rk_heap_word(heap, frame->address + layout->frame_globals));
        // After `from x import *` the script's own come last.
        g_array_remove_range(items, 0, items->len - MIN(items->len, MAX_EXAMINED));
        RK_FOREACH_VALUE (const RkDictItem, item, items) {
            add_variable(&collected, heap, item->key, item->value);
        }
    }
    return collected.locals;
}

GArray *rk_python_read_locals(RkHeap *heap, const RkPythonFrame *frame)
{
    return read_locals(heap, frame, NULL);
}

void rk_python_set_locals(RkHeap *heap, RkPythonFrame *frame, size_t *room)
{
    g_autoptr(GArray) locals = read_locals(heap, frame, room);
    g_autoptr(GString) text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkPythonLocal, local, locals) {
        g_string_append_printf(text, "%s=%s\n", local->name, local->text);
    }
    g_autofree char *shown = rk_locals_hide_secrets(text->str);
    rk_frame_set_locals(&frame->frame, shown);
}
