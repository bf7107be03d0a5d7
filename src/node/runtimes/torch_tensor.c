#include "node/runtimes/torch_tensor.h"

#include "common/base/text.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_CLASS_BYTES = 64,
    INLINE_AXES = 5,
    // The members before the sizes have changed between releases.
    FIRST_SIZES_OFFSET = 48,
    LAST_SIZES_OFFSET = 104,
    DEVICE_CPU = 0,
    DEVICE_META = 14,
};

// The members of a TensorImpl from sizes_and_strides_ to device_opt_.
typedef struct {
    uint64_t n_axes;
    int64_t numbers[2 * INLINE_AXES]; // The sizes and then the strides; or a pointer to those.
    int64_t storage_offset, n_elements;
    uint16_t type;
    int8_t device_type, device_index;
    uint8_t has_device;
} Geometry;

// The first members of a StorageImpl.
typedef struct {
    uint64_t data, deleter_and_context[2], device, n_bytes;
} Storage;

// By c10::ScalarType and c10::DeviceType.
static const char *const type_names[] = {"uint8",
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
                                         "float8_e5m2fnuz",
                                         "float8_e4m3fnuz",
                                         "uint16",
                                         "uint32",
                                         "uint64"};
static const char *const device_names[] = {
    "cpu", "cuda", [6] = "hip", [9] = "xla", [12] = "xpu", "mps", "meta", "hpu"};

static uint64_t read_word(RkByteSource memory, uint64_t address)
{
    uint64_t word = 0;
    return memory.read(memory.data, address, &word, sizeof word) ? word : 0;
}

// Returns the mangled name of @object's real class, or "". Stripping leaves these names in place.
static char *read_class(RkByteSource memory, uint64_t object)
{
    uint64_t type_info = read_word(memory, read_word(memory, object) - WORD);
    char name[MAX_CLASS_BYTES];
    return memory.read(memory.data, read_word(memory, type_info + WORD), name, sizeof name)
               ? g_strndup(name, sizeof name)
               : g_strdup("");
}

// Sets the axes, with strides in elements. Fails unless @geometry agrees with itself.
static bool take_axes(RkByteSource memory, const Geometry *geometry, RkStridedArray *array)
{
    size_t n_axes = geometry->n_axes;
    if (geometry->has_device != 1 || n_axes > RK_MAX_ARRAY_AXES || geometry->storage_offset < 0) {
        return false;
    }
    int64_t numbers[2 * RK_MAX_ARRAY_AXES];
    memcpy(numbers, geometry->numbers, sizeof geometry->numbers);
    if (n_axes > INLINE_AXES &&
        !memory.read(memory.data, geometry->numbers[0], numbers, 2 * n_axes * sizeof *numbers)) {
        return false;
    }
    *array = (RkStridedArray){.n_axes = n_axes};
    for (size_t i = 0; i < n_axes; i++) {
        array->counts[i] = numbers[i];
        array->strides[i] = numbers[MAX(n_axes, INLINE_AXES) + i];
    }
    return rk_strided_array_count(array) == geometry->n_elements;
}

static void take_names(const Geometry *geometry, RkStridedArray *array)
{
    size_t device_type = (uint8_t)geometry->device_type;
    const char *type =
                   geometry->type < G_N_ELEMENTS(type_names) ? type_names[geometry->type] : NULL,
               *device =
                   device_type < G_N_ELEMENTS(device_names) ? device_names[device_type] : NULL;
    array->type = type ? rk_text_intern(type) : rk_text_intern_printf("type%u", geometry->type);
    array->element_bytes =
        g_str_has_prefix(array->type, "float8_") ? 1 : rk_element_type_bytes(array->type);
    device = device ? rk_text_intern(device) : rk_text_intern_printf("device%zu", device_type);
    array->device = geometry->device_index < 0
                        ? device
                        : rk_text_intern_printf("%s:%d", device, geometry->device_index);
}

// Both classes begin with a virtual table and two reference counts, which together take two words
// or three.
static RkArrayGap find_elements(RkByteSource memory, uint64_t impl, int64_t offset,
                                RkStridedArray *array)
{
    for (uint64_t header = 2; header <= 3; header++) {
        uint64_t address = read_word(memory, impl + header * WORD);
        g_autofree char *class = read_class(memory, address);
        Storage storage;
        if (!strstr(class, "StorageImpl") ||
            !memory.read(memory.data, address + header * WORD, &storage, sizeof storage)) {
            continue;
        }
        uint64_t last = offset;
        for (size_t i = 0; i < array->n_axes; i++) {
            last += (uint64_t)array->strides[i] * (array->counts[i] - 1);
            array->strides[i] = (int64_t)((uint64_t)array->strides[i] * array->element_bytes);
        }
        array->address = storage.data + (uint64_t)offset * array->element_bytes;
        bool is_inside = storage.data && last < storage.n_bytes / array->element_bytes;
        return is_inside || rk_strided_array_count(array) == 0 ? RK_ARRAY_GAP_NONE
                                                               : RK_ARRAY_GAP_NO_DATA;
    }
    return RK_ARRAY_GAP_LAYOUT;
}

RkTorchTensorState rk_torch_tensor_read(RkByteSource memory, uint64_t impl, RkStridedArray *array)
{
    g_autofree char *class = read_class(memory, impl);
    if (strstr(class, "UndefinedTensorImpl")) {
        return RK_TORCH_TENSOR_UNDEFINED;
    }
    for (uint64_t at = FIRST_SIZES_OFFSET; strstr(class, "TensorImpl") && at <= LAST_SIZES_OFFSET;
         at += WORD) {
        Geometry geometry;
        if (!memory.read(memory.data, impl + at, &geometry, sizeof geometry) ||
            !take_axes(memory, &geometry, array)) {
            continue;
        }
        take_names(&geometry, array);
        // A derived class, such as that of sparse tensors, keeps its elements in its own way.
        bool is_plain = g_str_equal(class, "N3c1010TensorImplE") && array->element_bytes > 0;
        array->gap = geometry.device_type == DEVICE_META  ? RK_ARRAY_GAP_NO_DATA
                     : geometry.device_type != DEVICE_CPU ? RK_ARRAY_GAP_ON_DEVICE
                     : is_plain ? find_elements(memory, impl, geometry.storage_offset, array)
                                : RK_ARRAY_GAP_LAYOUT;
        return RK_TORCH_TENSOR_FOUND;
    }
    return RK_TORCH_TENSOR_NOT_RECOGNISED;
}
