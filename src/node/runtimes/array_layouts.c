#include "node/runtimes/array_layouts.h"

#include "common/base/text.h"
#include "node/runtimes/torch_tensor.h"

#include <string.h>

enum {
    WORD = 8,

    // Words after the header of an ndarray, the same in NumPy 1 and 2.
    NUMPY_DATA = 0,
    NUMPY_N_AXES = 1,
    NUMPY_COUNTS = 2,
    NUMPY_STRIDES = 3,
    NUMPY_DTYPE = 5,
    DTYPE_BYTE_ORDER = WORD + 2, // In bytes after the header.
};

static bool read_bytes(void *heap, uint64_t address, void *bytes, size_t size)
{
    return rk_memory_read_constant(((RkHeap *)heap)->memory, address, bytes, size) == size ||
           rk_heap_read_from_file(heap, address, bytes, size);
}

RkByteSource rk_python_array_memory(RkHeap *heap)
{
    return (RkByteSource){read_bytes, heap};
}

// Takes the name of one of NumPy's scalar types.
static void set_numpy_type(RkStridedArray *array, const char *name)
{
    static const char *const synonyms[][2] = {
        {"bool_", "bool"},          {"longlong", "int64"},         {"ulonglong", "uint64"},
        {"longdouble", "float128"}, {"clongdouble", "complex256"},
    };
    name += g_str_has_prefix(name, "numpy.") ? strlen("numpy.") : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        name = g_str_equal(name, synonyms[i][0]) ? synonyms[i][1] : name;
    }
    array->type = rk_text_intern(name);
    array->device = rk_text_intern("cpu");
    array->element_bytes = rk_element_type_bytes(name);
    array->gap = array->element_bytes ? RK_ARRAY_GAP_NONE : RK_ARRAY_GAP_LAYOUT;
}

bool rk_numpy_describe(RkHeap *heap, uint64_t object, RkPythonArray *array)
{
    RkTypeName name = rk_heap_type_name(heap, rk_heap_type(heap, object));
    RkStridedArray *elements = &array->elements;
    *array = (RkPythonArray){.elements.address = object + heap->layout.header};
    if (!g_str_has_prefix(name.text, "numpy.")) {
        return false;
    }
    if (!g_str_equal(name.text, "numpy.ndarray")) {
        set_numpy_type(elements, name.text);
        return !elements->gap;
    }
    uint64_t dtype = rk_heap_member(heap, object, NUMPY_DTYPE);
    name = rk_heap_type_name(heap, rk_heap_member(heap, dtype, 0));
    set_numpy_type(elements, name.text);
    if (rk_heap_byte(heap, dtype + heap->layout.header + DTYPE_BYTE_ORDER) == '>') {
        elements->gap = RK_ARRAY_GAP_LAYOUT;
    }
    elements->address = rk_heap_member(heap, object, NUMPY_DATA);
    elements->n_axes = (uint32_t)rk_heap_member(heap, object, NUMPY_N_AXES);
    size_t size = elements->n_axes * sizeof(int64_t);
    return elements->n_axes <= RK_MAX_ARRAY_AXES &&
           rk_heap_read(heap, rk_heap_member(heap, object, NUMPY_COUNTS), elements->counts, size) &&
           rk_heap_read(heap, rk_heap_member(heap, object, NUMPY_STRIDES), elements->strides, size);
}

static RkTorchTensorState describe_tensor(RkHeap *heap, uint64_t tensor, RkPythonArray *array)
{
    *array = (RkPythonArray){.is_tensor = true, .tensor = tensor};
    return rk_torch_tensor_read(rk_python_array_memory(heap), tensor, &array->elements);
}

bool rk_torch_describe(RkHeap *heap, uint64_t object, RkPythonArray *array)
{
    // Another subclass may give any meaning to its memory.
    if (!rk_heap_is(heap, object, "Tensor Parameter Buffer")) {
        return false;
    }
    // Older releases have a flag before the pointer.
    for (size_t member = 0; member < 2; member++) {
        uint64_t tensor = rk_heap_member(heap, object, member);
        if (rk_torch_tensor_find_python_object(rk_python_array_memory(heap), tensor) == object) {
            return describe_tensor(heap, tensor, array) == RK_TORCH_TENSOR_FOUND;
        }
    }
    return false;
}

bool rk_torch_describe_gradient(RkHeap *heap, const RkPythonArray *tensor, RkPythonArray *gradient)
{
    uint64_t stored;
    if (!rk_torch_tensor_find_gradient(rk_python_array_memory(heap), tensor->tensor, &stored)) {
        return false;
    }
    RkTorchTensorState state =
        stored ? describe_tensor(heap, stored, gradient) : RK_TORCH_TENSOR_UNDEFINED;
    gradient->tensor = state == RK_TORCH_TENSOR_FOUND ? stored : 0;
    return state != RK_TORCH_TENSOR_NOT_RECOGNISED;
}
