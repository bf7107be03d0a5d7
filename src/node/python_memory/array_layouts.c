#include "node/python_memory/array_layouts.h"

#include "common/base/text.h"
#include "node/python_memory/types.h"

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

    // In a c10::TensorImpl. The pointer to its Python object is just before the sizes.
    TENSOR_STORAGE = 2 * WORD,
    TENSOR_AUTOGRAD = 3 * WORD,
    TENSOR_EARLIEST_SIZES = 7 * WORD,
    TENSOR_LATEST_SIZES = 8 * WORD,
    INLINE_AXES = 5,

    STORAGE_DATA = 2 * WORD,
    STORAGE_BYTES = 6 * WORD,

    AUTOGRAD_NAME = WORD, // A std::string, which is empty and so points into itself.
    AUTOGRAD_GRADIENT = 5 * WORD,

    DEVICE_CPU = 0,
    DEVICE_META = 14,
    HAS_OTHER_SIZES = 0x18, // In the second byte of flags: they are custom, or symbolic.
};

// The members of a c10::TensorImpl from its sizes on.
typedef struct {
    uint64_t n_axes;
    int64_t axes[2 * INLINE_AXES]; // The sizes and then the strides, or a pointer to more of them.
    int64_t storage_offset, count;
    uint16_t type;
    int8_t device_type, device_index;
    uint8_t has_device, flags[3];
    uint64_t dispatch_keys;
} TensorMembers;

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

static void name_type_and_device(const TensorMembers *members, RkStridedArray *array)
{
    // By c10::ScalarType and c10::DeviceType.
    static const char *const types[] = {"uint8",
                                        "int8",
                                        "int16",
                                        "int32",
                                        "int64",
                                        "float16",
                                        "float32",
                                        "float64",
                                        "complex32",
                                        "complex64",
                                        "complex128",
                                        "bool",
                                        "qint8",
                                        "quint8",
                                        "qint32",
                                        "bfloat16",
                                        [23] = "float8_e5m2",
                                        "float8_e4m3fn",
                                        [27] = "uint16",
                                        "uint32",
                                        "uint64"};
    static const char *const devices[] = {
        "cpu", "cuda", [6] = "hip", [9] = "xla", [12] = "xpu", "mps", "meta", "hpu"};
    const char *type = members->type < G_N_ELEMENTS(types) ? types[members->type] : NULL;
    uint8_t kind = (uint8_t)members->device_type;
    const char *device = kind < G_N_ELEMENTS(devices) && devices[kind] ? devices[kind] : "device";
    array->type = type ? rk_text_intern(type) : rk_text_intern_printf("type %u", members->type);
    array->element_bytes = rk_element_type_bytes(array->type);
    array->device = members->device_index < 0
                        ? rk_text_intern(device)
                        : rk_text_intern_printf("%s:%d", device, members->device_index);
}

// The numbers of the dispatch keys differ between releases, but a plain tensor has five: its
// device, Dense, one for autocast, and two for autograd that inference mode leaves out. One more
// means that the memory does not hold its values, as when it is negated lazily.
static bool has_plain_keys(uint64_t keys)
{
    return __builtin_popcountll(keys) == 5 || __builtin_popcountll(keys) == 3;
}

static RkArrayGap locate_elements(RkHeap *heap, uint64_t tensor, const TensorMembers *members,
                                  RkStridedArray *array)
{
    uint64_t storage = rk_heap_word(heap, tensor + TENSOR_STORAGE);
    uint64_t end = (uint64_t)members->storage_offset + 1;
    for (size_t i = 0; i < array->n_axes; i++) {
        end += (uint64_t)(array->counts[i] - 1) * array->strides[i];
        array->strides[i] = (int64_t)((uint64_t)array->strides[i] * array->element_bytes);
    }
    array->address = rk_heap_word(heap, storage + STORAGE_DATA) +
                     (uint64_t)members->storage_offset * array->element_bytes;
    if (members->device_type != DEVICE_CPU) {
        return members->device_type == DEVICE_META ? RK_ARRAY_GAP_NO_DATA : RK_ARRAY_GAP_ON_DEVICE;
    }
    if (!storage || !array->element_bytes || !has_plain_keys(members->dispatch_keys)) {
        return RK_ARRAY_GAP_LAYOUT;
    }
    // A sharded model frees its parameters' storage between uses.
    return members->count > 0 &&
                   end * array->element_bytes > rk_heap_word(heap, storage + STORAGE_BYTES)
               ? RK_ARRAY_GAP_NO_DATA
               : RK_ARRAY_GAP_NONE;
}

static bool describe_tensor(RkHeap *heap, uint64_t tensor, uint32_t sizes_offset,
                            RkPythonArray *array)
{
    TensorMembers members;
    if (!rk_heap_read(heap, tensor + sizes_offset, &members, sizeof members) ||
        members.n_axes > RK_MAX_ARRAY_AXES || members.has_device != 1 ||
        members.flags[1] & HAS_OTHER_SIZES) {
        return false;
    }
    *array = (RkPythonArray){{.n_axes = members.n_axes}, true, tensor, sizes_offset};
    RkStridedArray *elements = &array->elements;
    bool is_inline = members.n_axes <= INLINE_AXES;
    uint64_t counts = is_inline ? tensor + sizes_offset + WORD : (uint64_t)members.axes[0];
    uint64_t strides = counts + (is_inline ? INLINE_AXES : members.n_axes) * WORD;
    if (!rk_heap_read(heap, counts, elements->counts, members.n_axes * WORD) ||
        !rk_heap_read(heap, strides, elements->strides, members.n_axes * WORD) ||
        rk_strided_array_count(elements) != members.count) {
        return false;
    }
    name_type_and_device(&members, elements);
    elements->gap = locate_elements(heap, tensor, &members, elements);
    return true;
}

bool rk_torch_describe(RkHeap *heap, uint64_t object, RkPythonArray *array)
{
    // Another subclass may give any meaning to its memory.
    if (!rk_heap_is(heap, object, "Tensor Parameter Buffer") ||
        !rk_object_is_instance(heap, object, "torch._C.TensorBase torch._C._TensorBase")) {
        return false;
    }
    // Older releases have a flag before the pointer, and two words for the way back.
    for (size_t member = 0; member < 2; member++) {
        uint64_t tensor = rk_heap_member(heap, object, member);
        for (uint32_t sizes = TENSOR_EARLIEST_SIZES; sizes <= TENSOR_LATEST_SIZES; sizes += WORD) {
            if ((rk_heap_word(heap, tensor + sizes - WORD) & ~UINT64_C(1)) == object) {
                return describe_tensor(heap, tensor, sizes, array);
            }
        }
    }
    return false;
}

bool rk_torch_describe_gradient(RkHeap *heap, const RkPythonArray *tensor, RkPythonArray *gradient)
{
    uint64_t autograd = rk_heap_word(heap, tensor->tensor + TENSOR_AUTOGRAD);
    uint64_t stored = rk_heap_word(heap, autograd + AUTOGRAD_GRADIENT);
    *gradient = (RkPythonArray){0};
    if (!autograd) {
        return true;
    }
    TensorMembers members;
    if (rk_heap_word(heap, autograd + AUTOGRAD_NAME) != autograd + AUTOGRAD_NAME + 2 * WORD ||
        !rk_heap_read(heap, stored + tensor->sizes_offset, &members, sizeof members)) {
        return false;
    }
    // The one undefined tensor stands for None.
    return !members.dispatch_keys || describe_tensor(heap, stored, tensor->sizes_offset, gradient);
}
