#include "node/runtimes/torch_tensor.h"

#include "common/base/text.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_CLASS_BYTES = 64,
    INLINE_AXES = 5,
    // The members before a Geometry have changed between releases.
    FIRST_GEOMETRY_OFFSET = 40,
    LAST_GEOMETRY_OFFSET = 96,
    DEVICE_CPU = 0,
    DEVICE_META = 14,

    AUTOGRAD_META = 3 * WORD, // In a TensorImpl. The next two are in that AutogradMeta.
    AUTOGRAD_NAME = WORD,     // A std::string, which is empty and so points into itself.
    AUTOGRAD_GRADIENT = 5 * WORD,

    // The bits of the dispatch keys move between releases, but these keep their distance below
    // AutocastCPU, which is the highest key of a tensor on the host.
    KEY_NEGATIVE = 7,
    KEY_CONJUGATE = 8,
    KEY_NAMED = 9,
};

// The members of a TensorImpl from the end of pyobj_slot_ to key_set_.
typedef struct {
    uint64_t python_object; // Its lowest bit is a flag.
    uint64_t n_axes;
    int64_t numbers[2 * INLINE_AXES]; // The sizes and then the strides; or a pointer to those.
    int64_t storage_offset, n_elements;
    uint16_t type;
    int8_t device_type, device_index;
    uint8_t has_device, flags[3];
    uint64_t keys;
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

// A plain tensor has five keys: its device, Dense, one for autocast, and two for autograd that
// inference mode leaves out. Fails for any other key that may change what its memory means.
static bool take_keys(uint64_t keys, RkStridedArray *array)
{
    uint64_t highest = UINT64_C(1) << (63 - __builtin_clzll(keys | 1));
    uint64_t negative = highest >> KEY_NEGATIVE, conjugate = highest >> KEY_CONJUGATE;
    array->is_negated = keys & negative;
    array->is_conjugated = keys & conjugate;
    int count = __builtin_popcountll(keys & ~(negative | conjugate | highest >> KEY_NAMED));
    return count == 5 || count == 3;
}

// Also sets the axes of @array. @class is that of @impl.
static bool find_geometry(RkByteSource memory, uint64_t impl, const char *class, Geometry *geometry,
                          RkStridedArray *array)
{
    for (uint64_t at = FIRST_GEOMETRY_OFFSET;
         strstr(class, "TensorImpl") && at <= LAST_GEOMETRY_OFFSET; at += WORD) {
        if (memory.read(memory.data, impl + at, geometry, sizeof *geometry) &&
            take_axes(memory, geometry, array)) {
            return true;
        }
    }
    return false;
}

RkTorchTensorState rk_torch_tensor_read(RkByteSource memory, uint64_t impl, RkStridedArray *array)
{
    g_autofree char *class = read_class(memory, impl);
    Geometry geometry;
    if (strstr(class, "UndefinedTensorImpl")) {
        return RK_TORCH_TENSOR_UNDEFINED;
    }
    if (!find_geometry(memory, impl, class, &geometry, array)) {
        return RK_TORCH_TENSOR_NOT_RECOGNISED;
    }
    take_names(&geometry, array);
    // A derived class, such as that of sparse tensors, keeps its elements in its own way.
    bool is_plain = g_str_equal(class, "N3c1010TensorImplE") && array->element_bytes > 0;
    array->gap = geometry.device_type == DEVICE_META  ? RK_ARRAY_GAP_NO_DATA
                 : geometry.device_type != DEVICE_CPU ? RK_ARRAY_GAP_ON_DEVICE
                 : is_plain ? find_elements(memory, impl, geometry.storage_offset, array)
                            : RK_ARRAY_GAP_LAYOUT;
    if (!array->gap && !take_keys(geometry.keys, array)) {
        array->gap = RK_ARRAY_GAP_LAYOUT;
    }
    return RK_TORCH_TENSOR_FOUND;
}

uint64_t rk_torch_tensor_find_python_object(RkByteSource memory, uint64_t impl)
{
    g_autofree char *class = read_class(memory, impl);
    Geometry geometry;
    return find_geometry(memory, impl, class, &geometry, &(RkStridedArray){0})
               ? geometry.python_object & ~UINT64_C(1)
               : 0;
}

bool rk_torch_tensor_find_gradient(RkByteSource memory, uint64_t impl, uint64_t *gradient)
{
    uint64_t autograd = read_word(memory, impl + AUTOGRAD_META), name = autograd + AUTOGRAD_NAME;
    *gradient = autograd ? read_word(memory, autograd + AUTOGRAD_GRADIENT) : 0;
    return !autograd || (*gradient && read_word(memory, name) == name + 2 * WORD);
}
