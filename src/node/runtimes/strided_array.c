#include "node/runtimes/strided_array.h"

#include "common/model/leaf_numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_ELEMENTS (INT64_C(1) << 33)
#define MAX_SPAN_BYTES (INT64_C(1) << 46)

enum {
    N_SHOWN_ELEMENTS = 8,
    WINDOW_BYTES = 1 << 20,
    MAX_SKIPPED_BYTES = 1 << 14, // Between elements that are read together.
    X87_BYTES = 10,
    MAX_NUMBER_BYTES = 32, // Of an element whose type is known.
};

typedef struct {
    const char *name;
    RkLeafKind kind;
    uint32_t bytes, count; // Of its numbers. A complex number has two.
    bool is_bfloat;
} ElementType;

static const ElementType element_types[] = {
    {"float32", RK_LEAF_REAL, 4, 1},     {"float64", RK_LEAF_REAL, 8, 1},
    {"float16", RK_LEAF_REAL, 2, 1},     {"bfloat16", RK_LEAF_REAL, 2, 1, true},
    {"float128", RK_LEAF_REAL, 16, 1},   {"complex32", RK_LEAF_REAL, 2, 2},
    {"complex64", RK_LEAF_REAL, 4, 2},   {"complex128", RK_LEAF_REAL, 8, 2},
    {"complex256", RK_LEAF_REAL, 16, 2}, {"bool", RK_LEAF_UNSIGNED, 1, 1},
    {"int8", RK_LEAF_SIGNED, 1, 1},      {"uint8", RK_LEAF_UNSIGNED, 1, 1},
    {"int16", RK_LEAF_SIGNED, 2, 1},     {"uint16", RK_LEAF_UNSIGNED, 2, 1},
    {"int32", RK_LEAF_SIGNED, 4, 1},     {"uint32", RK_LEAF_UNSIGNED, 4, 1},
    {"int64", RK_LEAF_SIGNED, 8, 1},     {"uint64", RK_LEAF_UNSIGNED, 8, 1},
};

// Returns the numbers in one element. Their count is 0 if the type is not known.
static RkLeaf find_leaf(const char *type)
{
    type = type && strrchr(type, ' ') ? strrchr(type, ' ') + 1 : type;
    for (size_t i = 0; i < G_N_ELEMENTS(element_types); i++) {
        const ElementType *known = &element_types[i];
        if (g_strcmp0(known->name, type) == 0) {
            return (RkLeaf){"",           known->kind,  0,
                            known->bytes, known->count, .is_bfloat = known->is_bfloat};
        }
    }
    return (RkLeaf){""};
}

uint32_t rk_element_type_bytes(const char *type)
{
    RkLeaf leaf = find_leaf(type);
    return leaf.bytes * leaf.count;
}

static RkLeaf leaf_of(const RkStridedArray *array)
{
    return find_leaf(rk_element_type_bytes(array->type) == array->element_bytes ? array->type : "");
}

int64_t rk_strided_array_count(const RkStridedArray *array)
{
    int64_t count = 1;
    for (size_t i = 0; i < array->n_axes; i++) {
        count = __builtin_mul_overflow(count, array->counts[i], &count) ? INT64_MAX : count;
    }
    return count;
}

// The description comes from the rank, and may be nonsense.
static RkArrayGap find_gap(const RkStridedArray *array)
{
    if (array->gap || rk_strided_array_count(array) == 0) {
        return array->gap;
    }
    for (size_t i = 0; i < array->n_axes; i++) {
        int64_t most = MAX_SPAN_BYTES / MAX(array->counts[i], 1);
        if (array->counts[i] < 0 ||
            (array->counts[i] > 1 && (array->strides[i] > most || array->strides[i] < -most))) {
            return RK_ARRAY_GAP_UNREADABLE;
        }
    }
    if ((array->is_negated || array->is_conjugated) && leaf_of(array).count == 0) {
        return RK_ARRAY_GAP_LAYOUT;
    }
    return array->element_bytes == 0 || array->element_bytes > WINDOW_BYTES ? RK_ARRAY_GAP_LAYOUT
           : rk_strided_array_count(array) > MAX_ELEMENTS                   ? RK_ARRAY_GAP_TOO_LARGE
                                                                            : RK_ARRAY_GAP_NONE;
}

// Tests whether the @index-th number of each element is stored with the opposite sign.
static bool has_opposite_sign(const RkStridedArray *array, size_t index)
{
    return array->is_negated != (array->is_conjugated && index == 1);
}

// Makes @element, as it is stored, what it stands for.
static void apply_signs(const RkStridedArray *array, const RkLeaf *leaf, char *element)
{
    for (size_t i = 0; i < leaf->count; i++) {
        if (has_opposite_sign(array, i)) {
            rk_leaf_negate(leaf, element + i * leaf->bytes);
        }
    }
}

// The finaliser of the SplitMix64 generator, which maps different words to different words.
static uint64_t mix(uint64_t word)
{
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

uint64_t rk_digest_at(int64_t position, uint64_t bits)
{
    return mix(mix((uint64_t)position + 1) ^ bits);
}

// An axis as it is walked, towards higher addresses.
typedef struct {
    int64_t count, stride;
    int64_t step; // By which the position changes.
} Axis;

// One pass over the elements, in the order of memory. So a transposed array is read only once.
typedef struct {
    RkByteSource memory;
    RkLeaf leaf;
    const RkStridedArray *array;
    uint32_t element_bytes;
    Axis axes[RK_MAX_ARRAY_AXES + 1]; // The smallest stride first.
    size_t n_axes;
    size_t n_dense_axes; // The first of them, whose elements lie close enough to be read together.
    char *window;
    uint64_t window_start, window_end, block_end;

    RkDigestRuns runs;
    bool measures;
    long double min, max;
    int64_t n_nans;
} Walk;

// The last 6 bytes of an x87 long double are padding, and may hold anything.
static uint64_t digest_bits(const Walk *walk, const char *element)
{
    uint64_t bits = 0;
    if (walk->element_bytes == sizeof(uint32_t)) {
        memcpy(&bits, element, sizeof(uint32_t));
        return bits;
    }
    if (walk->element_bytes == sizeof(uint16_t)) {
        uint16_t half;
        memcpy(&half, element, sizeof half);
        return half;
    }
    if (walk->element_bytes == sizeof bits) {
        memcpy(&bits, element, sizeof bits);
        return bits;
    }
    bool is_padded = LDBL_MANT_DIG == 64 && walk->leaf.bytes == sizeof(long double);
    for (size_t at = 0; at < walk->element_bytes; at += sizeof bits) {
        uint64_t word = 0;
        memcpy(&word, element + at,
               is_padded && at % sizeof(long double) ? X87_BYTES - sizeof word
                                                     : MIN(walk->element_bytes - at, sizeof word));
        bits = (at ? mix(bits) : 0) ^ word;
    }
    return bits;
}

static void take_element(Walk *walk, const char *element, int64_t position)
{
    const RkDigestRuns *runs = &walk->runs;
    int64_t offset = position - runs->first;
    if (offset >= 0 && offset < runs->step * runs->n_runs) {
        runs->sums[offset < runs->step ? 0 : offset / runs->step] +=
            rk_digest_at(position, digest_bits(walk, element));
    }
    if (!walk->measures) {
        return;
    }
    // Most arrays are of floats, of which only a new minimum or maximum needs the general way.
    const RkLeaf *leaf = &walk->leaf;
    if (leaf->kind == RK_LEAF_REAL && leaf->count == 1 &&
        (leaf->is_bfloat || leaf->bytes == sizeof(float))) {
        uint32_t bits = (uint32_t)digest_bits(walk, element) << (leaf->is_bfloat ? 16 : 0);
        float narrow;
        memcpy(&narrow, &bits, sizeof narrow);
        walk->n_nans += isnan(narrow) != 0;
        if (isnan(narrow) || (narrow >= walk->min && narrow <= walk->max)) {
            return;
        }
    }
    long double value = rk_leaf_load(&walk->leaf, element);
    if (isnan(value) ||
        (walk->leaf.count > 1 && isnan(rk_leaf_load(&walk->leaf, element + walk->leaf.bytes)))) {
        walk->n_nans++;
    } else {
        walk->min = MIN(walk->min, value);
        walk->max = MAX(walk->max, value);
    }
}

static bool move_window(Walk *walk, uint64_t address)
{
    size_t size = MIN(walk->block_end - address, WINDOW_BYTES);
    walk->window_start = address;
    walk->window_end = address + size;
    return walk->memory.read(walk->memory.data, address, walk->window, size);
}

static bool walk_row(Walk *walk, Axis axis, uint64_t address, int64_t position)
{
    for (int64_t i = 0; i < axis.count; i++, address += axis.stride, position += axis.step) {
        if ((address < walk->window_start || address + walk->element_bytes > walk->window_end) &&
            !move_window(walk, address)) {
            return false;
        }
        char *element = walk->window + (address - walk->window_start), copy[MAX_NUMBER_BYTES];
        // With a stride of 0 the same bytes are met again, so the window stays as it is.
        if (walk->array->is_negated || walk->array->is_conjugated) {
            element = memcpy(copy, element, walk->element_bytes);
            apply_signs(walk->array, &walk->leaf, element);
        }
        take_element(walk, element, position);
    }
    return true;
}

// Takes the elements along the first @n_axes axes.
static bool walk_axes(Walk *walk, size_t n_axes, uint64_t address, int64_t position)
{
    if (n_axes == walk->n_dense_axes) {
        walk->block_end = address + walk->element_bytes;
        for (size_t i = 0; i < n_axes; i++) {
            walk->block_end += (walk->axes[i].count - 1) * walk->axes[i].stride;
        }
    }
    if (n_axes == 0 || (n_axes == 1 && walk->n_dense_axes > 0)) {
        return walk_row(walk, n_axes ? walk->axes[0] : (Axis){1}, address, position);
    }
    const Axis *axis = &walk->axes[n_axes - 1];
    for (int64_t i = 0; i < axis->count; i++) {
        if (!walk_axes(walk, n_axes - 1, address + i * axis->stride, position + i * axis->step)) {
            return false;
        }
    }
    return true;
}

static int compare_strides(const void *a, const void *b)
{
    int64_t x = ((const Axis *)a)->stride, y = ((const Axis *)b)->stride;
    return (x > y) - (x < y);
}

static bool walk_array(Walk *walk, const RkStridedArray *array)
{
    if (rk_strided_array_count(array) == 0) {
        return true;
    }
    uint64_t address = array->address;
    int64_t position = 0, step = 1;
    for (size_t i = array->n_axes; i-- > 0; step *= array->counts[i]) {
        Axis axis = {array->counts[i], array->strides[i], step};
        if (axis.count > 1 && axis.stride < 0) {
            address += (axis.count - 1) * axis.stride;
            position += (axis.count - 1) * step;
            axis = (Axis){axis.count, -axis.stride, -step};
        }
        walk->axes[walk->n_axes] = axis;
        walk->n_axes += axis.count > 1;
    }
    qsort(walk->axes, walk->n_axes, sizeof *walk->axes, compare_strides);
    int64_t span = array->element_bytes;
    for (const Axis *axis = walk->axes;
         axis < walk->axes + walk->n_axes && axis->stride - span <= MAX_SKIPPED_BYTES; axis++) {
        span += (axis->count - 1) * axis->stride;
        walk->n_dense_axes++;
    }
    G_GNUC_UNUSED g_autofree char *window = walk->window = g_malloc(MIN(span, WINDOW_BYTES));
    walk->array = array;
    walk->element_bytes = array->element_bytes;
    return address <= INT64_MAX && walk_axes(walk, walk->n_axes, address, position);
}

bool rk_strided_array_digest(const RkStridedArray *array, RkByteSource memory, RkDigestRuns runs)
{
    return !find_gap(array) && walk_array(&(Walk){memory, leaf_of(array), .runs = runs}, array);
}

RkArraySummary *rk_strided_array_summarise(const RkStridedArray *array, RkByteSource memory)
{
    RkArraySummary *summary = g_new(RkArraySummary, 1);
    *summary = (RkArraySummary){array->type, array->device, .gap = find_gap(array)};
    for (size_t i = 0; i < array->n_axes; i++) {
        ((RkAxis *)rk_schema_list_add(&rk_axis_schema, &summary->axes))->count = array->counts[i];
    }
    uint64_t digest = 0;
    Walk walk = {memory, leaf_of(array), .runs = {0, MAX_ELEMENTS, 1, &digest}, .min = INFINITY,
                 .max = -INFINITY};
    walk.measures = walk.leaf.count > 0;
    if (!summary->gap && !walk_array(&walk, array)) {
        summary->gap = RK_ARRAY_GAP_UNREADABLE;
    }
    if (summary->gap) {
        return summary;
    }
    summary->digest = digest;
    summary->counts_nans = walk.leaf.kind == RK_LEAF_REAL;
    summary->n_nans = walk.n_nans;
    if (walk.leaf.count == 1 && walk.min <= walk.max) {
        // Adding 0 turns -0 into 0, since which of them is met first depends on the strides.
        summary->min = rk_leaf_format(&walk.leaf, walk.min + 0);
        summary->max = rk_leaf_format(&walk.leaf, walk.max + 0);
    }
    return summary;
}

void rk_strided_array_find_subscripts(const RkStridedArray *array, int64_t position,
                                      int64_t *subscripts)
{
    for (size_t i = array->n_axes; i-- > 0;) {
        subscripts[i] = position % MAX(array->counts[i], 1);
        position /= MAX(array->counts[i], 1);
    }
}

// Returns the bytes of the element at @position, or NULL.
static char *read_element(const RkStridedArray *array, RkByteSource memory, int64_t position)
{
    if (find_gap(array)) {
        return NULL;
    }
    int64_t subscripts[RK_MAX_ARRAY_AXES];
    rk_strided_array_find_subscripts(array, position, subscripts);
    uint64_t address = array->address;
    for (size_t i = 0; i < array->n_axes; i++) {
        address += subscripts[i] * array->strides[i];
    }
    g_autofree char *element = g_malloc(array->element_bytes);
    if (!memory.read(memory.data, address, element, array->element_bytes)) {
        return NULL;
    }
    RkLeaf leaf = leaf_of(array);
    apply_signs(array, &leaf, element);
    return g_steal_pointer(&element);
}

bool rk_strided_array_load(const RkStridedArray *array, RkByteSource memory, int64_t position,
                           long double *number)
{
    RkLeaf leaf = leaf_of(array);
    g_autofree char *element = leaf.count == 1 ? read_element(array, memory, position) : NULL;
    *number = element ? rk_leaf_load(&leaf, element) : 0;
    return element != NULL;
}

char *rk_strided_array_format(const RkStridedArray *array, RkByteSource memory, int64_t position)
{
    g_autofree char *element = read_element(array, memory, position);
    if (!element) {
        return NULL;
    }
    RkLeaf leaf = leaf_of(array);
    GString *text = g_string_new(leaf.count > 1 ? "(" : leaf.count == 0 ? "bytes " : "");
    for (size_t i = 0; i < leaf.count; i++) {
        g_autofree char *number =
            rk_leaf_format(&leaf, rk_leaf_load(&leaf, element + i * leaf.bytes));
        g_string_append_printf(text, i ? ", %s)" : "%s", number);
    }
    for (size_t i = 0; leaf.count == 0 && i < array->element_bytes; i++) {
        g_string_append_printf(text, "%02x", (uint8_t)element[i]);
    }
    return g_string_free(text, false);
}

bool rk_strided_array_to_shape(const RkStridedArray *array, RkShape *shape)
{
    RkLeaf leaf = leaf_of(array);
    if (leaf.count == 0 || find_gap(array)) {
        return false;
    }
    shape->type = array->type;
    shape->address = array->address;
    shape->element_bytes = array->element_bytes;
    for (size_t i = 0; i < array->n_axes; i++) {
        rk_shape_add_axis(shape, (RkAxis){array->counts[i], 0, array->strides[i]});
    }
    for (uint32_t i = 0; i < leaf.count; i++) {
        const char *name = leaf.count == 1 ? "" : i ? ".imag" : ".real";
        rk_shape_add_leaf(shape, (RkLeaf){name, leaf.kind, i * leaf.bytes, leaf.bytes, 1,
                                          .is_bfloat = leaf.is_bfloat,
                                          .is_negated = has_opposite_sign(array, i)});
    }
    return true;
}

static char *format_elements(const RkStridedArray *array, RkByteSource memory, int64_t most)
{
    int64_t count = rk_strided_array_count(array), shown = 0;
    GString *text = g_string_new("{");
    for (char *element;
         shown < MIN(count, most) && (element = rk_strided_array_format(array, memory, shown));
         g_free(element)) {
        g_string_append_printf(text, "%s%s", shown++ ? ", " : "", element);
    }
    return g_string_free(g_string_append(text, shown < count ? "...}" : "}"), false);
}

char *rk_strided_array_format_first(const RkStridedArray *array, RkByteSource memory)
{
    return format_elements(array, memory, N_SHOWN_ELEMENTS);
}

char *rk_strided_array_format_all(const RkStridedArray *array, RkByteSource memory)
{
    return format_elements(array, memory, INT64_MAX);
}
