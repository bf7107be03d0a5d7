#include "node/python_memory/operand_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/python_memory/attributes.h"
#include "node/python_memory/containers.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/python_arrays.h"
#include "node/python_memory/scalar_repr.h"
#include "node/python_memory/types.h"
#include "node/runtimes/array_layouts.h"

#include <inttypes.h>

enum {
    MAX_DEPTH = 24,
    MAX_OPEN_OBJECTS = 2, // Within one another. Further ones are only named.
    MAX_NAME = 200,
};

typedef struct {
    RkHeapReading reading;
    GString *text;
    size_t max_bytes;
    bool is_incomplete;
    uint64_t open[MAX_DEPTH]; // The containers that are being written.
    size_t depth, n_open_objects;
} Writer;

static void append_operand(Writer *writer, RkOperand operand);

static void append_object_at(Writer *writer, uint64_t object)
{
    append_operand(writer, rk_operand_load(&writer->reading, object));
}

static void leave_out(Writer *writer)
{
    g_string_append(writer->text, "…");
    writer->is_incomplete = true;
}

// Begins the @index-th item of a container. Returns false if there is no more room.
static bool begin_item(Writer *writer, size_t index)
{
    g_string_append(writer->text, index > 0 ? ", " : "");
    return writer->text->len <= writer->max_bytes;
}

static void append_sequence(Writer *writer, RkOperand sequence, RkContainerKind kind)
{
    size_t size = rk_container_size(writer->reading.heap, sequence);
    g_string_append_c(writer->text, kind == RK_CONTAINER_LIST ? '[' : '(');
    for (size_t i = 0; i < size && begin_item(writer, i); i++) {
        append_operand(writer, rk_sequence_item(&writer->reading, sequence, kind, i));
    }
    g_string_append(writer->text, kind == RK_CONTAINER_LIST ? "]" : size == 1 ? ",)" : ")");
}

static void append_entries(Writer *writer, RkOperand container)
{
    g_autoptr(GArray) entries = rk_container_entries(&writer->reading, container);
    g_string_append_c(writer->text, '{');
    if (!entries) {
        leave_out(writer);
    }
    for (size_t i = 0; entries && i < entries->len && begin_item(writer, i); i++) {
        const RkDictItem *entry = &g_array_index(entries, RkDictItem, i);
        append_object_at(writer, entry->key);
        if (entry->value) {
            g_string_append(writer->text, ": ");
            append_object_at(writer, entry->value);
        }
    }
    g_string_append_c(writer->text, '}');
}

static void append_container(Writer *writer, RkOperand container, RkContainerKind kind)
{
    const char *type = rk_operand_type_name(&writer->reading, container);
    bool is_empty_set =
        kind == RK_CONTAINER_SET && rk_container_size(writer->reading.heap, container) == 0;
    bool is_named = is_empty_set || !rk_text_matches(type, "list tuple dict set");
    bool needs_brackets = is_named && kind != RK_CONTAINER_TUPLE;
    g_string_append_printf(writer->text, "%s%s", is_named ? type : "", needs_brackets ? "(" : "");
    if (rk_container_is_sequence(kind)) {
        append_sequence(writer, container, kind);
    } else if (!is_empty_set) {
        append_entries(writer, container);
    }
    g_string_append(writer->text, needs_brackets ? ")" : "");
}

static void append_array(Writer *writer, RkOperand array)
{
    const RkStridedArray *elements = &array.array->elements;
    writer->is_incomplete = true;
    // The summary of an array that stands alone has its type and shape.
    bool is_whole = writer->max_bytes >= RK_WHOLE_TEXT_BYTES;
    if ((writer->depth == 0 || is_whole) && !elements->gap) {
        g_autofree char *first =
            (is_whole ? rk_strided_array_format_all : rk_strided_array_format_first)(
                elements, rk_python_array_memory(writer->reading.heap));
        g_string_append(writer->text, first);
        return;
    }
    g_string_append_printf(writer->text, "<%s %s", rk_operand_type_name(&writer->reading, array),
                           elements->type);
    for (size_t i = 0; i < elements->n_axes; i++) {
        g_string_append_printf(writer->text, "[%" PRId64 "]", elements->counts[i]);
    }
    g_string_append_c(writer->text, '>');
}

// Returns the name of a class, a module or a function, or NULL for any other @object.
static char *name_definition(RkHeap *heap, uint64_t object, const char **kind)
{
    if (rk_object_is_instance(heap, object, "type")) {
        *kind = "class";
        return rk_type_full_name(heap, object);
    }
    *kind = rk_heap_is(heap, object, "function") ? "function" : "module";
    // Up to 3.9 a function begins with its code.
    uint64_t name =
        rk_object_is_instance(heap, object, "module") ? rk_heap_attribute(heap, object, "__name__")
        : !rk_heap_is(heap, object, "function")       ? 0
        : heap->layout.minor >= 10
            ? rk_heap_member(heap, object, 2)
            : rk_heap_word(heap, rk_heap_member(heap, object, 0) + heap->layout.code_name);
    return rk_heap_string(heap, name, MAX_NAME);
}

// A torch.nn.Module has a dozen tables of hooks, which would bury what the user has put there.
static void drop_bookkeeping(RkHeap *heap, GArray *attributes)
{
    for (size_t i = attributes->len; i-- > 0;) {
        const RkDictItem *attribute = &g_array_index(attributes, RkDictItem, i);
        g_autofree char *name = rk_heap_string(heap, attribute->key, MAX_NAME);
        if (rk_text_matches(name, "_*") &&
            !(rk_text_matches(name, "_parameters _buffers _modules") &&
              rk_heap_member(heap, attribute->value, 0) > 0)) {
            g_array_remove_index(attributes, i);
        }
    }
}

static void append_instance(Writer *writer, RkOperand instance)
{
    RkHeap *heap = writer->reading.heap;
    g_string_append_printf(writer->text, "<%s object",
                           rk_operand_type_name(&writer->reading, instance));
    bool is_open = writer->n_open_objects < MAX_OPEN_OBJECTS;
    g_autoptr(GArray) attributes = rk_object_stored_attributes(heap, is_open ? instance.object : 0);
    writer->is_incomplete |= !is_open || !rk_object_is_plain(heap, instance.object);
    if (rk_object_inherits(heap, instance.object, "__getattr__",
                           "torch.nn.modules.module.Module")) {
        drop_bookkeeping(heap, attributes);
        writer->is_incomplete = true;
    }
    g_string_append(writer->text, attributes->len > 0 ? ": " : "");
    writer->n_open_objects++;
    for (size_t i = 0; i < attributes->len && begin_item(writer, i); i++) {
        const RkDictItem *attribute = &g_array_index(attributes, RkDictItem, i);
        g_autofree char *name = rk_heap_string(heap, attribute->key, MAX_NAME);
        g_string_append_printf(writer->text, "%s=", name ? name : "?");
        append_object_at(writer, attribute->value);
    }
    writer->n_open_objects--;
    g_string_append_c(writer->text, '>');
}

static void append_compound(Writer *writer, RkOperand operand)
{
    RkContainerKind kind = rk_container_kind(writer->reading.heap, operand);
    for (size_t i = 0; operand.object && i < writer->depth; i++) {
        if (writer->open[i] == operand.object) {
            g_string_append(writer->text, kind == RK_CONTAINER_LIST   ? "[...]"
                                          : kind == RK_CONTAINER_DICT ? "{...}"
                                                                      : "...");
            return;
        }
    }
    if (writer->depth == MAX_DEPTH) {
        leave_out(writer);
        return;
    }
    writer->open[writer->depth++] = operand.object;
    if (kind) {
        append_container(writer, operand, kind);
    } else {
        append_instance(writer, operand);
    }
    writer->depth--;
}

static void append_object(Writer *writer, RkOperand operand)
{
    RkHeap *heap = writer->reading.heap;
    const char *kind;
    g_autofree char *name = name_definition(heap, operand.object, &kind);
    g_autoptr(GBytes) bytes = rk_heap_bytes(heap, operand.object);
    if (name) {
        g_string_append_printf(writer->text, "<%s '%s'>", kind, name);
    } else if (bytes) {
        rk_repr_append_bytes(writer->text, bytes);
    } else if (!rk_heap_is(heap, operand.object, "int") ||
               !rk_repr_append_long(writer->text, heap, operand.object)) {
        append_compound(writer, operand);
    }
}

static void append_operand(Writer *writer, RkOperand operand)
{
    if (operand.words) {
        g_string_append(writer->text, operand.words);
        return;
    }
    switch (operand.kind) {
    case RK_OPERAND_NONE:
        g_string_append(writer->text, "None");
        break;
    case RK_OPERAND_BOOL:
        g_string_append(writer->text, operand.integer ? "True" : "False");
        break;
    case RK_OPERAND_INT:
        g_string_append_printf(writer->text, "%" PRId64, operand.integer);
        break;
    case RK_OPERAND_FLOAT:
        rk_repr_append_float(writer->text, operand.real);
        break;
    case RK_OPERAND_STRING:
        rk_repr_append_string(writer->text, operand.characters, operand.count);
        break;
    case RK_OPERAND_ARRAY:
        append_array(writer, operand);
        break;
    case RK_OPERAND_TUPLE:
    case RK_OPERAND_LIST:
    case RK_OPERAND_OBJECT:
        append_object(writer, operand);
        break;
    default:
        leave_out(writer);
    }
}

RkOperandText rk_operand_show(const RkHeapReading *reading, RkOperand operand, size_t max_bytes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Writer writer = {rk_reading_begin(reading->heap), text, max_bytes};
    append_operand(&writer, operand);
    rk_reading_clear(&writer.reading);
    if (text->len > max_bytes) {
        const char *end = g_utf8_find_prev_char(text->str, text->str + max_bytes + 1);
        g_string_truncate(text, end ? end - text->str : 0);
        leave_out(&writer);
    }
    return (RkOperandText){g_utf8_make_valid(text->str, -1), !writer.is_incomplete};
}
