#include "node/runtimes/flight_recorder.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/flight_entry.h"

#include <pthread.h>

enum {
    WORD = RK_CXX_WORD,
    MAX_VARIABLE_BYTES = 1 << 25,
    CHUNK_WORDS = 1 << 13,
    MAX_CAPACITY = 1 << 26,
    MAX_ENTRIES = 1 << 14, // Of a larger recorder only the newest are read.
    MAX_FRAMES = 1024,

    // Offsets in a recorder, which begins with two flags and a mutex.
    ENTRIES = WORD + sizeof(pthread_mutex_t),
    COUNTERS = ENTRIES + RK_CXX_VECTOR,
    EPOCH = COUNTERS + 3 * WORD,

    // A c10d::ProcessGroupStatus begins with the last enqueued, started and completed numbers.
    N_STATUS_COUNTERS = 3,
};

typedef struct {
    uint64_t capacity, next, n_recorded;
} Counters;

static Counters read_counters(RkHeap *heap, uint64_t recorder)
{
    Counters counters = {0};
    return rk_heap_read(heap, recorder + COUNTERS, &counters, sizeof counters) ? counters
                                                                               : (Counters){0};
}

// Returns the pairs of a group's pg_id and its status.
static GArray *list_statuses(RkHeap *heap, const RkFlightRecorder *recorder)
{
    return rk_cxx_map(heap, recorder->address + EPOCH +
                                (recorder->has_epochs ? WORD + RK_CXX_HASH_MAP : 0));
}

static RkFlightRecorder examine(RkHeap *heap, uint64_t address)
{
    RkCxxSpan entries;
    Counters counters = read_counters(heap, address);
    if (counters.capacity == 0 || counters.capacity > MAX_CAPACITY ||
        counters.next >= counters.capacity || rk_heap_byte(heap, address) != 1 ||
        rk_heap_byte(heap, address + 1) > 1 ||
        !rk_cxx_vector(heap, address + ENTRIES, WORD, &entries) ||
        (!entries.count && (counters.next || counters.n_recorded))) {
        return (RkFlightRecorder){0};
    }
    RkFlightRecorder recorder = {address, rk_cxx_is_hash_map(heap, address + EPOCH + WORD)};
    g_autoptr(GArray) statuses = list_statuses(heap, &recorder);
    return statuses ? recorder : (RkFlightRecorder){0};
}

// The recorder's address is in a static variable of a function, which is not exported. Compilers
// put the guard of such a variable beside it, and that is 1 once it is set.
static RkFlightRecorder search(RkHeap *heap, uint64_t start, uint64_t end)
{
    g_autofree uint64_t *words = g_new(uint64_t, CHUNK_WORDS);
    for (uint64_t at = start; at + 2 * WORD < end; at += (CHUNK_WORDS - 2) * WORD) {
        size_t count =
            rk_memory_read_constant(heap->memory, at, words, MIN(end - at, CHUNK_WORDS * WORD)) /
            WORD;
        for (size_t i = 1; i + 1 < count; i++) {
            if ((words[i - 1] == 1 || words[i + 1] == 1) && words[i] > UINT16_MAX &&
                words[i] % WORD == 0) {
                RkFlightRecorder recorder = examine(heap, words[i]);
                if (recorder.address) {
                    return recorder;
                }
            }
        }
    }
    return (RkFlightRecorder){0};
}

// The variables that begin as zero start in the last part of the file, and go on after it.
RkFlightRecorder rk_flight_recorder_find(RkHeap *heap, const RkMaps *maps, RkGroupBackend backend)
{
    const char *libraries =
        backend == RK_GROUP_BACKEND_NCCL ? "libtorch_cuda.so libtorch_hip.so" : "libtorch_cpu.so";
    const RkMapping *all = (const RkMapping *)maps->mappings->data;
    RkFlightRecorder recorder = {0};
    for (guint i = 0; i < maps->mappings->len && !recorder.address; i++) {
        const RkMapping *next = i + 1 < maps->mappings->len ? &all[i + 1] : NULL;
        if (!all[i].path || (next && g_strcmp0(next->path, all[i].path) == 0) ||
            !rk_text_matches(rk_text_basename(all[i].path), libraries)) {
            continue;
        }
        uint64_t end = next && !next->path && next->start == all[i].end ? next->end : all[i].end;
        uint64_t start = MAX(all[i].start, all[i].end - RK_PAGE_BYTES);
        recorder = search(heap, start, MIN(end, start + MAX_VARIABLE_BYTES));
    }
    return recorder;
}

static uint64_t read_epoch(RkHeap *heap, const RkFlightRecorder *recorder)
{
    return recorder->has_epochs ? rk_heap_word(heap, recorder->address + EPOCH) : 0;
}

uint64_t rk_flight_recorder_progress(RkHeap *heap, const RkFlightRecorder *recorder)
{
    uint64_t progress =
        (read_epoch(heap, recorder) << 40) + read_counters(heap, recorder->address).n_recorded;
    g_autoptr(GArray) statuses = list_statuses(heap, recorder);
    for (guint i = 0; statuses && i < statuses->len; i++) {
        uint64_t status = rk_heap_word(heap, g_array_index(statuses, uint64_t, i) + WORD);
        for (size_t j = 0; j < N_STATUS_COUNTERS; j++) {
            progress = progress * 31 + rk_heap_word(heap, status + j * WORD);
        }
    }
    return progress;
}

// The ring of one recorder, as one layout has it.
typedef struct {
    const RkCxxMemory *memory;
    const RkFlightRecorder *recorder;
    RkFlightLayout layout;
    Counters counters;
    RkCxxSpan entries;
    bool has_lost; // Older entries than those copied may have been overwritten.
} Ring;

// Returns the address of the entry that has @age newer ones.
static uint64_t entry_at(const Ring *ring, size_t age)
{
    size_t count = ring->entries.count;
    return ring->entries.start +
           (ring->counters.next + count - 1 - age) % count * ring->layout.bytes;
}

// Before 2.10 the index of the next entry stays 0 until the ring is full.
static bool fits(Ring *ring)
{
    RkHeap *heap = ring->memory->heap;
    if ((ring->layout.epoch != 0) != ring->recorder->has_epochs ||
        !rk_cxx_vector(heap, ring->recorder->address + ENTRIES, ring->layout.bytes,
                       &ring->entries) ||
        !ring->entries.count ||
        (ring->entries.count != ring->counters.capacity && ring->counters.next &&
         ring->entries.count != ring->counters.next)) {
        return false;
    }
    g_autoptr(RkFlightCopy) newest =
        rk_flight_entry_read(ring->memory, &ring->layout, entry_at(ring, 0));
    return newest != NULL;
}

// Returns how many of the newest entries the rank cannot have begun to overwrite by now.
static size_t count_intact(const Ring *ring)
{
    Counters now = ring->counters;
    rk_memory_read_constant(ring->memory->heap->memory, ring->recorder->address + COUNTERS, &now,
                            sizeof now);
    uint64_t n_added = now.n_recorded - ring->counters.n_recorded;
    return n_added ? ring->counters.capacity - MIN(n_added + 1, ring->counters.capacity) : SIZE_MAX;
}

// A reset starts the ids anew. It only hides the entries before it, which still tell.
static bool has_its_id(const Ring *ring, size_t age)
{
    RkHeap *heap = ring->memory->heap;
    uint64_t address = entry_at(ring, age);
    bool is_current = !ring->layout.epoch || rk_heap_word(heap, address + ring->layout.epoch) ==
                                                 read_epoch(heap, ring->recorder);
    return !is_current || rk_heap_word(heap, address) == ring->counters.n_recorded - 1 - age;
}

static bool is_open(const Ring *ring, size_t age)
{
    return age < ring->entries.count &&
           rk_heap_byte(ring->memory->heap, entry_at(ring, age) + ring->layout.retired) != 1;
}

// Returns the RkFlightCopy of the entries that are wanted, newest first; or NULL.
static GPtrArray *copy_entries(Ring *ring, size_t kept)
{
    g_autoptr(GPtrArray) copies =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_flight_copy_free);
    g_autoptr(GArray) ages = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL); // By pg_id.
    size_t age = 0, end = MIN(ring->entries.count, MAX_ENTRIES);
    for (; age < end && has_its_id(ring, age); age++) {
        uint64_t address = entry_at(ring, age);
        gpointer key =
            GSIZE_TO_POINTER(rk_heap_word(ring->memory->heap, address + ring->layout.pg_id));
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
        // The entry after one that is not retired may close a batch, and so tell its state.
        if (is_open(ring, age) || is_open(ring, age + 1) || count < kept) {
            RkFlightCopy *copy = rk_flight_entry_read(ring->memory, &ring->layout, address);
            if (!copy) {
                break;
            }
            g_ptr_array_add(copies, copy);
            g_array_append_val(ages, age);
            g_hash_table_insert(counts, key, GSIZE_TO_POINTER(count + !is_open(ring, age)));
        }
    }
    size_t n_intact = count_intact(ring);
    while (copies->len && g_array_index(ages, size_t, copies->len - 1) >= n_intact) {
        g_ptr_array_remove_index(copies, copies->len - 1);
    }
    ring->has_lost =
        ring->entries.count >= MIN(MIN(ring->counters.capacity, MAX_ENTRIES), n_intact);
    return copies->len && age >= MIN(end, n_intact) ? g_steal_pointer(&copies) : NULL;
}

// With TORCH_NCCL_BLOCKING_WAIT there is no watchdog. Then nothing is counted as enqueued or is
// ever retired, and the rank has usually waited for each operation before it enqueued the next.
static void settle_unwatched(const Ring *ring, const GPtrArray *copies, RkFlightRecord *record)
{
    RkHeap *heap = ring->memory->heap;
    g_autoptr(GArray) statuses = list_statuses(heap, ring->recorder);
    for (guint i = 0; statuses && i < statuses->len; i++) {
        uint64_t pair = g_array_index(statuses, uint64_t, i), pg_id = rk_heap_word(heap, pair);
        if (rk_heap_word(heap, rk_heap_word(heap, pair + WORD)) != UINT64_MAX) {
            continue;
        }
        const RkFlightEntry *newest = NULL;
        RK_FOREACH (RkFlightCopy, copy, copies) {
            RkFlightEntry *entry = &copy->entry;
            newest = newest || entry->pg_id != pg_id ? newest : entry;
            if (entry->pg_id == pg_id && (entry->collective_seq_id != newest->collective_seq_id ||
                                          entry->p2p_seq_id != newest->p2p_seq_id)) {
                entry->is_completed = true;
                rk_flight_record_obtain_group(record, entry->pg_name, RK_GROUP_BACKEND_NCCL)
                    ->gaps |= RK_GROUP_GAP_UNRECORDED;
            }
        }
    }
}

// A traceback's Python frames come right after its table of virtual functions.
static uint32_t name_site(RkHeap *heap, uint64_t traceback, const RkFlightReading *reading)
{
    RkCxxSpan span;
    if (!reading->name_site ||
        !rk_cxx_vector(heap, traceback + WORD, sizeof(RkFlightFrame), &span) || !span.count) {
        return 0;
    }
    size_t count = MIN(span.count, MAX_FRAMES);
    g_autofree RkFlightFrame *frames = g_new(RkFlightFrame, count);
    if (!rk_heap_read(heap, span.start, frames, count * sizeof *frames)) {
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        frames[i].unused = 0;
    }
    return reading->name_site(frames, count, reading->data);
}

RkFlightResult rk_flight_recorder_read(const RkCxxMemory *memory, const RkFlightRecorder *recorder,
                                       const RkFlightReading *reading, RkFlightRecord *record)
{
    Ring ring = {memory, recorder, .counters = read_counters(memory->heap, recorder->address)};
    if (ring.counters.capacity && !rk_heap_word(memory->heap, recorder->address + ENTRIES)) {
        return RK_FLIGHT_WHOLE;
    }
    g_autoptr(GPtrArray) copies = NULL;
    for (size_t i = 0; !copies && rk_flight_layout_get(i, &ring.layout); i++) {
        copies = fits(&ring) ? copy_entries(&ring, MAX(reading->kept, 1)) : NULL;
    }
    if (!copies) {
        return RK_FLIGHT_UNKNOWN;
    }
    settle_unwatched(&ring, copies, record);
    for (guint i = copies->len; i-- > 0;) {
        RkFlightCopy *copy = copies->pdata[i];
        if (!reading->accepts || reading->accepts(&copy->entry, reading->accepts_data)) {
            copy->entry.site = name_site(memory->heap, copy->traceback, reading);
            rk_flight_record_add_entry(record, &copy->entry);
        }
    }
    return ring.has_lost ? RK_FLIGHT_WRAPPED : RK_FLIGHT_WHOLE;
}
