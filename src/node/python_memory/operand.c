#include "node/python_memory/operand.h"

#include "node/python_memory/python_arrays.h"

#include <string.h>

RkHeapReading rk_reading_begin(RkHeap *heap)
{
    return (RkHeapReading){heap, g_ptr_array_new_with_free_func(g_free)};
}

void rk_reading_clear(RkHeapReading *reading)
{
    rk_reading_forget_failure(reading);
    g_clear_pointer(&reading->blocks, g_ptr_array_unref);
}

bool rk_reading_has_failed(const RkHeapReading *reading)
{
    return reading->error || reading->need;
}

void rk_reading_forget_failure(RkHeapReading *reading)
{
    g_clear_pointer(&reading->error, g_free);
    g_clear_pointer(&reading->subject, g_free);
    reading->need = RK_PYTHON_NEED_NONE;
}

void *rk_reading_keep(RkHeapReading *reading, void *block)
{
    g_ptr_array_add(reading->blocks, block);
    return block;
}

RkOperand rk_reading_raise(RkHeapReading *reading, const char *format, ...)
{
    if (!rk_reading_has_failed(reading)) {
        va_list arguments;
        va_start(arguments, format);
        reading->error = g_strdup_vprintf(format, arguments);
        va_end(arguments);
    }
    return (RkOperand){RK_OPERAND_FAILED};
}

RkOperand rk_reading_need(RkHeapReading *reading, RkPythonNeed need, const char *subject)
{
    if (!rk_reading_has_failed(reading)) {
        reading->need = need;
        reading->subject = subject ? g_utf8_make_valid(subject, -1) : NULL;
    }
    return (RkOperand){RK_OPERAND_FAILED};
}

RkOperand rk_reading_need_code(RkHeapReading *reading, RkOperand owner, const char *name)
{
    g_autofree char *subject = g_strconcat(rk_operand_type_name(reading, owner), ".", name, NULL);
    return rk_reading_need(reading, RK_PYTHON_NEED_CODE, subject);
}

RkOperand rk_operand_from_utf8(RkHeapReading *reading, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    glong count;
    const gunichar *characters = rk_reading_keep(reading, g_utf8_to_ucs4_fast(valid, -1, &count));
    return (RkOperand){RK_OPERAND_STRING, .count = count, .characters = characters};
}

const char *rk_operand_type_name(RkHeapReading *reading, RkOperand operand)
{
    static const char *const names[] = {
        [RK_OPERAND_FAILED] = "object", [RK_OPERAND_NONE] = "NoneType",
        [RK_OPERAND_BOOL] = "bool",     [RK_OPERAND_INT] = "int",
        [RK_OPERAND_FLOAT] = "float",   [RK_OPERAND_STRING] = "str",
        [RK_OPERAND_TUPLE] = "tuple",   [RK_OPERAND_LIST] = "list",
        [RK_OPERAND_SLICE] = "slice",   [RK_OPERAND_ARRAY] = "ndarray",
        [RK_OPERAND_WORDS] = "object",
    };
    if (!operand.object && operand.kind < G_N_ELEMENTS(names)) {
        return operand.array && operand.array->is_tensor ? "Tensor" : names[operand.kind];
    }
    RkHeap *heap = reading->heap;
    RkTypeName name = rk_heap_type_name(heap, rk_heap_type(heap, operand.object));
    const char *dot = strrchr(name.text, '.');
    return rk_reading_keep(reading, g_utf8_make_valid(dot ? dot + 1 : name.text, -1));
}
