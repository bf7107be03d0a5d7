#include "node/python_memory/calls.h"

#include "common/base/text.h"
#include "node/python_memory/items.h"
#include "node/python_memory/operators.h"
#include "node/python_memory/python_arrays.h"
#include "node/python_memory/variables.h"

enum {
    FUNCTION_MODULE = 1, // The word after a built-in function's header that has its module.
};

// Tests whether the program has left @name its meaning.
static bool is_built_in(RkHeapReading *reading, const RkPythonFrame *frame, const char *name)
{
    RkHeap *heap = reading->heap;
    uint64_t function = rk_variable_look_up(reading, frame, name).object;
    uint64_t module = rk_heap_member(heap, function, FUNCTION_MODULE);
    g_autofree char *module_name =
        rk_heap_string(heap, rk_heap_attribute(heap, module, "__name__"), sizeof "builtins");
    return rk_heap_is(heap, function, "builtin_function_or_method") &&
           g_strcmp0(module_name, "builtins") == 0 &&
           rk_heap_attribute(heap, module, name) == function;
}

RkOperand rk_call_function(RkHeapReading *reading, const RkPythonFrame *frame, const char *name,
                           RkOperand arguments)
{
    if (arguments.count != 1 || !rk_text_matches(name, "len abs") ||
        !is_built_in(reading, frame, name)) {
        return rk_reading_need(reading, RK_PYTHON_NEED_CODE, name);
    }
    return g_str_equal(name, "len") ? rk_operand_length(reading, arguments.items[0])
                                    : rk_operand_compute_unary(reading, 'a', arguments.items[0]);
}

RkOperand rk_call_method(RkHeapReading *reading, RkOperand owner, const char *name,
                         RkOperand arguments)
{
    return owner.array && arguments.count == 0 ? rk_python_array_call(reading, owner, name)
                                               : rk_reading_need_code(reading, owner, name);
}
