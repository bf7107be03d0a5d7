#include "node/python_memory/loading.h"

#include "node/python_memory/python_arrays.h"

enum {
    MAX_CHARACTERS = 1 << 22,
};

RkOperand rk_operand_load(RkHeapReading *reading, uint64_t address)
{
    RkHeap *heap = reading->heap;
    RkTypeName type = rk_heap_type_name(heap, rk_heap_type(heap, address));
    RkOperand operand = {RK_OPERAND_OBJECT, address};
    if (!*type.text) {
        return rk_reading_need(reading, RK_PYTHON_NEED_MEMORY, NULL);
    }
    if (g_str_equal(type.text, "NoneType")) {
        operand.kind = RK_OPERAND_NONE;
    } else if (g_str_equal(type.text, "bool") || g_str_equal(type.text, "int")) {
        if (rk_heap_integer(heap, address, &operand.integer)) {
            operand.kind = *type.text == 'b' ? RK_OPERAND_BOOL : RK_OPERAND_INT;
        }
    } else if (g_str_equal(type.text, "float")) {
        if (rk_heap_read(heap, address + heap->layout.header, &operand.real, sizeof(double))) {
            operand.kind = RK_OPERAND_FLOAT;
        }
    } else if (g_str_equal(type.text, "str")) {
        operand.count = rk_heap_member(heap, address, 0);
        operand.characters =
            operand.count <= MAX_CHARACTERS
                ? rk_reading_keep(reading, rk_heap_characters(heap, address, operand.count))
                : NULL;
        operand.kind = operand.characters ? RK_OPERAND_STRING : RK_OPERAND_OBJECT;
    } else {
        rk_python_array_recognise(reading, &operand);
    }
    return operand;
}
