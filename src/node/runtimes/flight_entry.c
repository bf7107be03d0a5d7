#include "node/runtimes/flight_entry.h"

enum {
    WORD = RK_CXX_WORD,
    OPTIONAL_TIME = 16,
    SMALL_VECTOR = 16, // Before the elements that a c10::SmallVector holds in itself.
    MAX_NUMBERS = 1 << 16,
    MAX_DIMENSIONS = 64,
};

static const struct {
    bool has_epoch, has_thread, has_timeout;
    uint32_t dimension_bytes;
} releases[] = {
    {true, true, true, 8},    // 2.10 to 2.13
    {false, true, true, 8},   // 2.8 and 2.9
    {false, false, true, 8},  // 2.6 and 2.7
    {false, false, true, 4},  // 2.5
    {false, false, false, 4}, // 2.4
};

// By the value of c10::ScalarType, which saved models rely on.
static const char *const dtypes[] = {
    "Byte",
    "Char",
    "Short",
    "Int",
    "Long",
    "Half",
    "Float",
    "Double",
    "ComplexHalf",
    "ComplexFloat",
    "ComplexDouble",
    "Bool",
    "QInt8",
    "QUInt8",
    "QInt32",
    "BFloat16",
    [23] = "Float8_e5m2",
    "Float8_e4m3fn",
    "Float8_e5m2fnuz",
    "Float8_e4m3fnuz",
    "UInt16",
    "UInt32",
    "UInt64",
};

// Returns the offset of the next member, which takes @bytes.
static uint32_t place(RkFlightLayout *layout, uint32_t bytes)
{
    layout->bytes += bytes;
    return bytes ? layout->bytes - bytes : 0;
}

// PyTorch's own wheels had the old strings up to 2.6, so each release is tried with both.
bool rk_flight_layout_get(size_t index, RkFlightLayout *layout)
{
    if (index / 2 >= G_N_ELEMENTS(releases)) {
        return false;
    }
    uint32_t string = index % 2 ? RK_CXX_OLD_STRING : RK_CXX_STRING;
    uint32_t dimension = releases[index / 2].dimension_bytes;
    bool has_thread = releases[index / 2].has_thread;
    *layout = (RkFlightLayout){WORD, string, dimension}; // It begins with its id.
    layout->epoch = place(layout, releases[index / 2].has_epoch * WORD);
    layout->pg_id = place(layout, WORD);
    layout->pg_name = place(layout, 2 * string);
    layout->collective_seq_id = place(layout, 3 * WORD); // Then p2p_seq_id and op_id.
    layout->profiling_name = place(layout, string);
    layout->traceback = place(layout, RK_CXX_SHARED_PTR + 2 * WORD); // Then two events.
    layout->time_created = place(layout, WORD);
    layout->timeout = place(layout, releases[index / 2].has_timeout * WORD);
    layout->is_p2p = place(layout, 2 * WORD + OPTIONAL_TIME); // Then the duration and the start.
    layout->time_completed = place(layout, OPTIONAL_TIME);
    layout->input_dimensions = place(layout, SMALL_VECTOR + 4 * dimension);
    layout->input_dtypes = place(layout, RK_CXX_VECTOR);
    layout->output_dimensions = place(layout, SMALL_VECTOR + 4 * dimension);
    layout->output_dtypes = place(layout, RK_CXX_VECTOR);
    layout->sizes = place(layout, SMALL_VECTOR + 8 * WORD);
    place(layout, has_thread * WORD);
    layout->thread_name = place(layout, has_thread * string);
    layout->retired = place(layout, WORD);
    return true;
}

void rk_flight_copy_free(RkFlightCopy *copy)
{
    if (copy) {
        g_array_unref(copy->numbers);
        g_free(copy);
    }
}

static bool read_flag(RkHeap *heap, uint64_t address, bool *flag)
{
    uint8_t byte = 2;
    rk_heap_read(heap, address, &byte, 1);
    *flag = byte == 1;
    return byte <= 1;
}

// Appends the elements of a c10::SmallVector that has room for @n_inside of them in itself.
static bool append_numbers(RkHeap *heap, uint64_t address, uint32_t element_bytes,
                           uint32_t n_inside, GArray *numbers)
{
    struct {
        uint64_t start;
        uint32_t count, capacity;
    } vector;
    if (!rk_heap_read(heap, address, &vector, sizeof vector) || vector.count > MAX_NUMBERS ||
        (vector.count && vector.count > vector.capacity) || !vector.start ||
        (vector.start == address + SMALL_VECTOR && vector.count > n_inside)) {
        return false;
    }
    for (uint64_t i = 0; i < vector.count; i++) {
        int64_t number = 0;
        if (!rk_heap_read(heap, vector.start + i * element_bytes, &number, element_bytes)) {
            return false;
        }
        g_array_append_val(numbers, number);
    }
    return true;
}

// Returns how many sizes the tensors of @shapes have, or -1.
static int64_t count_sizes(const RkFlightShapes *shapes)
{
    int64_t count = 0;
    for (size_t i = 0; i < shapes->n_tensors; i++) {
        if (shapes->n_dimensions[i] < 0 || shapes->n_dimensions[i] > MAX_DIMENSIONS) {
            return -1;
        }
        count += shapes->n_dimensions[i];
    }
    return count;
}

static bool read_tensors(RkHeap *heap, const RkFlightLayout *layout, uint64_t address,
                         RkFlightCopy *copy)
{
    GArray *numbers = copy->numbers;
    RkCxxSpan in, out;
    uint32_t bytes = layout->dimension_bytes;
    if (!rk_cxx_vector(heap, address + layout->input_dtypes, 1, &in) ||
        !rk_cxx_vector(heap, address + layout->output_dtypes, 1, &out) ||
        !append_numbers(heap, address + layout->input_dimensions, bytes, 4, numbers) ||
        numbers->len != in.count ||
        !append_numbers(heap, address + layout->output_dimensions, bytes, 4, numbers) ||
        numbers->len != in.count + out.count ||
        !append_numbers(heap, address + layout->sizes, WORD, 8, numbers)) {
        return false;
    }
    const int64_t *all = (const int64_t *)numbers->data, *sizes = all + in.count + out.count;
    RkFlightEntry *entry = &copy->entry;
    entry->inputs = (RkFlightShapes){in.count, all, sizes};
    entry->outputs = (RkFlightShapes){out.count, all + in.count};
    int64_t n_in = count_sizes(&entry->inputs), n_out = count_sizes(&entry->outputs);
    if (n_in < 0 || n_out < 0 || in.count + out.count + n_in + n_out != numbers->len) {
        return false;
    }
    entry->outputs.sizes = sizes + n_in;
    uint8_t dtype = rk_heap_byte(heap, in.count ? in.start : out.start);
    entry->dtype = numbers->len && dtype < G_N_ELEMENTS(dtypes) ? dtypes[dtype] : NULL;
    return true;
}

static bool read_name(RkHeap *heap, const RkFlightLayout *layout, uint64_t address, char *name)
{
    return rk_cxx_string(heap, address, layout->string_bytes, name, RK_FLIGHT_NAME_BYTES);
}

// A std::tuple holds its members last first.
static bool read_names(RkHeap *heap, const RkFlightLayout *layout, uint64_t address,
                       RkFlightCopy *copy)
{
    copy->entry.pg_name = copy->pg_name;
    copy->entry.pg_description = copy->pg_description;
    copy->entry.profiling_name = copy->profiling_name;
    copy->entry.thread_name = layout->thread_name ? copy->thread_name : NULL;
    return read_name(heap, layout, address + layout->pg_name, copy->pg_description) &&
           read_name(heap, layout, address + layout->pg_name + layout->string_bytes,
                     copy->pg_name) &&
           read_name(heap, layout, address + layout->profiling_name, copy->profiling_name) &&
           (!layout->thread_name ||
            read_name(heap, layout, address + layout->thread_name, copy->thread_name));
}

static bool is_count(uint64_t value)
{
    return value < UINT64_C(1) << 46;
}

static bool read_state(RkHeap *heap, const RkFlightLayout *layout, uint64_t address,
                       RkFlightEntry *entry)
{
    entry->pg_id = rk_heap_word(heap, address + layout->pg_id);
    entry->collective_seq_id = (int64_t)rk_heap_word(heap, address + layout->collective_seq_id);
    entry->p2p_seq_id = (int64_t)rk_heap_word(heap, address + layout->collective_seq_id + WORD);
    entry->time_created_ns = (int64_t)rk_heap_word(heap, address + layout->time_created);
    entry->timeout_ms =
        layout->timeout ? (int64_t)rk_heap_word(heap, address + layout->timeout) : 0;
    bool ok = read_flag(heap, address + layout->is_p2p, &entry->is_p2p) &&
              read_flag(heap, address + layout->retired, &entry->retired) &&
              read_flag(heap, address + layout->time_completed + WORD, &entry->is_completed);
    if (entry->is_completed) {
        entry->time_discovered_completed_ns =
            (int64_t)rk_heap_word(heap, address + layout->time_completed);
    }
    // A time in nanoseconds since 1970 is larger than any count or address.
    return ok && is_count(entry->pg_id) && is_count(entry->collective_seq_id) &&
           is_count(entry->p2p_seq_id) && entry->time_created_ns > INT64_C(1) << 57;
}

RkFlightCopy *rk_flight_entry_read(const RkCxxMemory *memory, const RkFlightLayout *layout,
                                   uint64_t address)
{
    g_autoptr(RkFlightCopy) copy = g_new0(RkFlightCopy, 1);
    copy->numbers = g_array_sized_new(false, false, sizeof(int64_t), 8);
    copy->traceback = rk_heap_word(memory->heap, address + layout->traceback);
    return read_state(memory->heap, layout, address, &copy->entry) &&
                   read_names(memory->heap, layout, address, copy) &&
                   read_tensors(memory->heap, layout, address, copy) &&
                   rk_cxx_is(memory, copy->traceback, "N5torch17CapturedTracebackE")
               ? g_steal_pointer(&copy)
               : NULL;
}
