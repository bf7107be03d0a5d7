#include "node/python_memory/python_arrays.h"

#include "common/base/text.h"
#include "node/python_memory/slice.h"

#include <inttypes.h>

// Makes @operand the number that is the only element of its array, if an operand can hold that.
static void read_number(RkHeapReading *reading, RkOperand *operand)
{
    const RkStridedArray *elements = &operand->array->elements;
    RkByteSource memory = rk_python_array_memory(reading->heap);
    long double value;
    if (!rk_text_matches(elements->type, "bool int* uint* bfloat16 float16 float32 float64") ||
        !rk_strided_array_load(elements, memory, 0, &value)) {
        return;
    }
    if (rk_text_matches(elements->type, "bfloat16 float*")) {
        operand->kind = RK_OPERAND_FLOAT;
        operand->real = (double)value;
        operand->words =
            g_str_equal(elements->type, "float64")
                ? NULL
                : rk_reading_keep(reading, rk_strided_array_format(elements, memory, 0));
    } else if (value <= INT64_MAX) {
        operand->kind = g_str_equal(elements->type, "bool") ? RK_OPERAND_BOOL : RK_OPERAND_INT;
        operand->integer = (int64_t)value;
    }
    operand->is_element = true;
    operand->is_narrow =
        operand->array->is_tensor || !rk_text_matches(elements->type, "int64 float64");
}

RkOperand rk_python_array_to_operand(RkHeapReading *reading, const RkPythonArray *array)
{
    RkOperand operand = {RK_OPERAND_ARRAY,
                         .array = rk_reading_keep(reading, g_memdup2(array, sizeof *array))};
    if (array->elements.n_axes == 0) {
        read_number(reading, &operand);
    }
    return operand;
}

void rk_python_array_recognise(RkHeapReading *reading, RkOperand *operand)
{
    RkPythonArray array;
    uint64_t object = operand->object;
    if (rk_numpy_describe(reading->heap, object, &array) ||
        rk_torch_describe(reading->heap, object, &array)) {
        *operand = rk_python_array_to_operand(reading, &array);
        operand->object = object;
    }
}

static RkOperand make_shape(RkHeapReading *reading, const RkStridedArray *elements)
{
    RkOperand *counts = rk_reading_keep(reading, g_new(RkOperand, elements->n_axes));
    for (size_t i = 0; i < elements->n_axes; i++) {
        counts[i] = rk_operand_from_int(elements->counts[i]);
    }
    return (RkOperand){RK_OPERAND_TUPLE, .count = elements->n_axes, .items = counts};
}

static RkOperand read_gradient(RkHeapReading *reading, RkOperand tensor)
{
    RkPythonArray gradient;
    if (!tensor.array->tensor ||
        !rk_torch_describe_gradient(reading->heap, tensor.array, &gradient)) {
        return rk_reading_need_code(reading, tensor, "grad");
    }
    return gradient.tensor ? rk_python_array_to_operand(reading, &gradient)
                           : (RkOperand){RK_OPERAND_NONE};
}

static RkOperand detach(RkHeapReading *reading, RkOperand tensor)
{
    RkPythonArray copy = *tensor.array;
    copy.tensor = 0;
    return rk_python_array_to_operand(reading, &copy);
}

bool rk_python_array_attribute(RkHeapReading *reading, RkOperand array, const char *name,
                               RkOperand *result)
{
    const RkStridedArray *elements = &array.array->elements;
    bool is_tensor = array.array->is_tensor;
    if (g_str_equal(name, "shape")) {
        *result = make_shape(reading, elements);
    } else if (g_str_equal(name, "ndim")) {
        *result = rk_operand_from_int((int64_t)elements->n_axes);
    } else if (g_str_equal(name, "dtype") && elements->element_bytes) {
        *result = (RkOperand){RK_OPERAND_WORDS, .words = elements->type};
    } else if (!is_tensor && g_str_equal(name, "size")) {
        *result = rk_operand_from_int(rk_strided_array_count(elements));
    } else if (is_tensor && g_str_equal(name, "device")) {
        *result = (RkOperand){RK_OPERAND_WORDS, .words = elements->device};
    } else if (is_tensor && g_str_equal(name, "data")) {
        *result = detach(reading, array);
    } else if (is_tensor && g_str_equal(name, "grad")) {
        *result = read_gradient(reading, array);
    } else {
        return false;
    }
    return true;
}

// Applies @key to the @axis of @array, and adds what is left of that axis to @part.
static bool select_on_axis(RkHeapReading *reading, RkOperand array, size_t axis, RkOperand key,
                           RkStridedArray *part)
{
    int64_t size = array.array->elements.counts[axis];
    uint64_t stride = array.array->elements.strides[axis];
    RkSlice slice = {key.integer + (key.integer < 0 ? MAX(size, 0) : 0), 1, 1};
    if (key.kind == RK_OPERAND_INT && (slice.start < 0 || slice.start >= size)) {
        rk_reading_raise(reading,
                         "IndexError: index %" PRId64
                         " is out of bounds for axis %zu with size %" PRId64,
                         key.integer, axis, size);
        return false;
    }
    bool is_slice = key.kind == RK_OPERAND_SLICE && size >= 0 && size < INT64_MAX &&
                    rk_slice_resolve(reading, key, size, &slice);
    if ((!is_slice && key.kind != RK_OPERAND_INT) || (array.array->is_tensor && slice.step < 0)) {
        rk_reading_need_code(reading, array, "__getitem__");
        return false;
    }
    part->address += slice.start * stride;
    if (is_slice) {
        part->counts[part->n_axes] = slice.count;
        part->strides[part->n_axes++] = (int64_t)(slice.step * stride);
    }
    return true;
}

RkOperand rk_python_array_index(RkHeapReading *reading, RkOperand array, RkOperand key)
{
    static const RkOperand ends[] = {{RK_OPERAND_NONE}, {RK_OPERAND_NONE}, {RK_OPERAND_NONE}};
    const RkOperand all = {RK_OPERAND_SLICE, .count = G_N_ELEMENTS(ends), .items = ends};
    const RkOperand *keys = key.kind == RK_OPERAND_TUPLE ? key.items : &key;
    size_t n_keys = key.kind == RK_OPERAND_TUPLE ? key.count : 1;
    RkPythonArray part = *array.array;
    part.tensor = part.elements.n_axes = 0;
    if (n_keys > array.array->elements.n_axes) {
        return rk_reading_need_code(reading, array, "__getitem__");
    }
    for (size_t axis = 0; axis < array.array->elements.n_axes; axis++) {
        if (!select_on_axis(reading, array, axis, axis < n_keys ? keys[axis] : all,
                            &part.elements)) {
            return (RkOperand){RK_OPERAND_FAILED};
        }
    }
    return rk_python_array_to_operand(reading, &part);
}

RkOperand rk_python_array_length(RkHeapReading *reading, RkOperand array)
{
    return array.array->elements.n_axes > 0
               ? rk_operand_from_int(array.array->elements.counts[0])
               : rk_reading_raise(reading, "TypeError: len() of unsized object");
}

RkOperand rk_python_array_call(RkHeapReading *reading, RkOperand array, const char *method)
{
    const RkStridedArray *elements = &array.array->elements;
    if (g_str_equal(method, "item") && rk_strided_array_count(elements) == 1) {
        RkPythonArray only = *array.array;
        only.elements.n_axes = 0;
        RkOperand number = rk_python_array_to_operand(reading, &only);
        if (rk_operand_is_number(number)) {
            return (RkOperand){number.kind, .integer = number.integer, .real = number.real};
        }
    }
    if (!array.array->is_tensor || !rk_text_matches(method, "size dim numel detach")) {
        return rk_reading_need_code(reading, array, method);
    }
    return g_str_equal(method, "size")    ? make_shape(reading, elements)
           : g_str_equal(method, "dim")   ? rk_operand_from_int((int64_t)elements->n_axes)
           : g_str_equal(method, "numel") ? rk_operand_from_int(rk_strided_array_count(elements))
                                          : detach(reading, array);
}
