#include "node/runtimes/torch_groups.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/torch_record.h"
#include "node/target/memory_lock.h"

#define FIRST_SEARCH_GAP_US (250 * G_TIME_SPAN_MILLISECOND)
#define LAST_SEARCH_GAP_US (5 * G_TIME_SPAN_MINUTE)
// A program that is not Python may embed it. It is searched only later, to spare short jobs.
#define EMBEDDER_AGE_US (5 * G_TIME_SPAN_SECOND)
#define REGISTRATION_US (10 * G_TIME_SPAN_SECOND)
#define FORGET_US G_TIME_SPAN_HOUR
// Clocks are corrected by no more than this, per second.
#define CLOCK_DRIFT_US 500

enum {
    KEPT_OPERATIONS = 256, // Of each group, in a whole record.
    MAX_ATTEMPTS = 3,
};

typedef struct {
    RkTorchSources sources;
    RkInterpreter python;
    uint64_t start_ticks, first_stack; // They tell a new process, or a new program, by this pid.
    uint32_t n_threads;                // At the last search.
    int64_t search_at_us, search_gap_us, first_seen_us, seen_us, expects_until_us;
    bool is_locked;

    uint64_t counters; // From rk_torch_sources_progress().
    int64_t progress;
    RkRankLedger *pending; // The last ledger for a round, if the counters are still the same.
    RkRankLedger *last;    // Its record when it ended.
} Process;

struct RkTorchReader {
    RkModuleCache *modules;
    RkPythonFinder *python;
    GHashTable *processes; // Process, by pid.
    int64_t clock_offset_us, clock_error_us, clock_noted_us;
};

static Process *process_new(void)
{
    Process *process = g_new0(Process, 1);
    process->sources.world = rk_torch_world_new();
    return process;
}

static void process_free(Process *process)
{
    rk_torch_world_clear(&process->sources.world);
    rk_rank_ledger_free(process->pending);
    rk_rank_ledger_free(process->last);
    g_free(process);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)

RkTorchReader *rk_torch_reader_new(RkModuleCache *modules, RkPythonFinder *python)
{
    RkTorchReader reader = {modules, python,
                            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_free)};
    return g_memdup2(&reader, sizeof reader);
}

void rk_torch_reader_free(RkTorchReader *reader)
{
    g_hash_table_unref(reader->processes);
    g_free(reader);
}

static gboolean is_forgotten(gpointer pid G_GNUC_UNUSED, gpointer process, gpointer now_us)
{
    return *(int64_t *)now_us - ((Process *)process)->seen_us > FORGET_US;
}

// Returns NULL if the process is gone.
static Process *obtain_process(RkTorchReader *reader, pid_t pid, RkProcStat *stat)
{
    if (!rk_proc_stat(pid, stat)) {
        return NULL;
    }
    int64_t now_us = g_get_monotonic_time();
    Process *process = g_hash_table_lookup(reader->processes, GINT_TO_POINTER(pid));
    if (!process || process->start_ticks != stat->start_ticks ||
        (stat->first_stack && process->first_stack != stat->first_stack)) {
        g_hash_table_foreach_remove(reader->processes, is_forgotten, &now_us);
        process = process_new();
        process->first_seen_us = now_us;
        process->start_ticks = stat->start_ticks;
        process->first_stack = stat->first_stack;
        g_hash_table_insert(reader->processes, GINT_TO_POINTER(pid), process);
    }
    process->seen_us = now_us;
    return process;
}

// The memory of a process can be read even if its threads cannot, as when a signal has stopped it.
bool rk_snapshot_has_torch(const RkSnapshot *snapshot)
{
    if (snapshot->obstacle.cause == RK_UNREACHED_EXITED || !snapshot->maps) {
        return false;
    }
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        if (mapping->executable && mapping->path &&
            g_str_has_suffix(mapping->path, "/libtorch_cpu.so")) {
            return true;
        }
    }
    return false;
}

// Returns false if the process does not run PyTorch from Python.
static bool find_module(RkTorchReader *reader, Process *process, const RkSnapshot *snapshot)
{
    if (process->sources.world.names) {
        return true;
    }
    if (!rk_snapshot_has_torch(snapshot)) {
        return false;
    }
    process->python = rk_python_finder_find(reader->python, snapshot);
    if (process->python.runtime) {
        g_autoptr(RkHeap) heap = rk_heap_new(snapshot->memory, &process->python);
        rk_torch_world_find(&process->sources.world, heap, process->python.runtime);
    }
    return process->python.layout.minor != 0;
}

// A recorder that is not found may have yet to be made, or be turned off. @maps may be NULL.
static void find_recorders(Process *process, RkHeap *heap, pid_t tid, const RkMaps *maps)
{
    RkTorchSources *sources = &process->sources;
    bool lacks_gloo = !sources->gloo.address;
    bool lacks_nccl = !sources->nccl.address;
    if (!lacks_gloo && !lacks_nccl) {
        return;
    }
    RkMaps *own = maps ? NULL : rk_maps_read(tid);
    if (lacks_gloo) {
        sources->gloo = rk_flight_recorder_find(heap, own ? own : maps, RK_GROUP_BACKEND_GLOO);
    }
    if (lacks_nccl) {
        sources->nccl = rk_flight_recorder_find(heap, own ? own : maps, RK_GROUP_BACKEND_NCCL);
    }
    g_clear_pointer(&own, rk_maps_free);
    process->search_gap_us =
        CLAMP(process->search_gap_us * 2, FIRST_SEARCH_GAP_US, LAST_SEARCH_GAP_US);
    process->search_at_us = g_get_monotonic_time() + process->search_gap_us;
}

// Returns whether the counters are as they were.
static bool note_progress(Process *process, RkHeap *heap)
{
    uint64_t counters = rk_torch_sources_progress(&process->sources, heap);
    if (counters == process->counters) {
        return true;
    }
    process->counters = counters;
    process->progress++;
    g_clear_pointer(&process->pending, rk_rank_ledger_free);
    return false;
}

static bool has_waiting_thread(pid_t pid)
{
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        RkProcStat stat;
        if (rk_proc_stat(*tid, &stat) && stat.state == 'D') {
            return true;
        }
    }
    return false;
}

// Each probe of a locked process takes long and leaves a thread behind, so it is not repeated while
// a thread of that process is still held by the kernel.
static bool is_locked(Process *process, pid_t pid)
{
    if (!process->is_locked || !has_waiting_thread(pid)) {
        g_autoptr(GArray) pids = g_array_new(false, false, sizeof pid);
        g_autoptr(GHashTable) locked = rk_find_locked_processes(g_array_append_val(pids, pid));
        process->is_locked = g_hash_table_size(locked) > 0;
    }
    return process->is_locked;
}

// Every backend starts threads just before its group is registered. So a process without groups,
// such as a launcher, is read only for a while after the number of its threads has changed.
static bool may_have_group(Process *process, pid_t pid, const RkProcStat *stat)
{
    if (stat->n_threads == process->n_threads || stat->n_threads == 1) {
        return process->sources.world.names && process->seen_us < process->expects_until_us;
    }
    g_autofree char *program = rk_proc_read_link(pid, "exe");
    if (process->seen_us - process->first_seen_us < EMBEDDER_AGE_US &&
        !(program && rk_text_matches(rk_text_basename(program), "python*"))) {
        return false;
    }
    process->n_threads = stat->n_threads;
    process->expects_until_us = process->seen_us + REGISTRATION_US;
    return true;
}

// Returns the memory of @pid if it has the module and can be read.
static RkMemory *open_process(RkTorchReader *reader, Process *process, pid_t pid,
                              const RkProcStat *stat)
{
    if ((!process->sources.world.size && !may_have_group(process, pid, stat)) ||
        is_locked(process, pid)) {
        return NULL;
    }
    if (!process->sources.world.names) {
        g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(pid);
        find_module(reader, process, snapshot);
    }
    return process->sources.world.names ? rk_memory_new(rk_proc_live_thread(pid, stat)) : NULL;
}

static void update_world(Process *process, const RkCxxMemory *memory)
{
    if (process->sources.world.names && rk_torch_world_update(&process->sources.world, memory)) {
        process->search_at_us = process->search_gap_us = 0;
    }
}

bool rk_torch_reader_identify(RkTorchReader *reader, pid_t pid, uint32_t *rank, uint32_t *size)
{
    RkProcStat stat;
    Process *process = obtain_process(reader, pid, &stat);
    g_autoptr(RkMemory) memory = process ? open_process(reader, process, pid, &stat) : NULL;
    if (memory) {
        g_autoptr(RkHeap) heap = rk_heap_new(memory, &process->python);
        update_world(process, &(RkCxxMemory){heap});
    }
    *rank = process ? process->sources.world.rank : 0;
    *size = process ? process->sources.world.size : 0;
    return *size > 0;
}

static RkRankLedger *ledger_new(uint32_t rank, uint32_t size)
{
    RkRankLedger *ledger = rk_rank_ledger_new();
    ledger->rank = rank;
    ledger->size = size;
    return ledger;
}

static void forget_pages(const Process *process, RkCxxMemory *memory)
{
    RkMemory *pages = memory->heap->memory;
    rk_heap_free(memory->heap);
    memory->heap = rk_heap_new(pages, &process->python);
}

// The rank does not stand still for this. So the counters are read again afterwards, and if they
// have changed each time, the record is marked as torn.
static RkRankLedger *read_record(Process *process, RkCxxMemory *memory, uint32_t rank,
                                 const RkFlightReading *reading, RkRankLedger **filling)
{
    for (int attempt = 1;; attempt++) {
        forget_pages(process, memory);
        g_autoptr(RkRankLedger) ledger = *filling =
            ledger_new(rank, MAX(process->sources.world.size, rank + 1));
        bool is_read = rk_torch_record_read(&process->sources, memory, *reading, ledger);
        forget_pages(process, memory);
        bool is_steady = note_progress(process, memory->heap);
        if (is_steady || attempt == MAX_ATTEMPTS || (is_read && !reading->kept)) {
            RK_FOREACH_VALUE (RkGroup, group, ledger->groups) {
                group->gaps |= is_steady ? 0 : RK_GROUP_GAP_TORN;
            }
            return rk_rank_ledger_is_valid(ledger) ? g_steal_pointer(&ledger) : NULL;
        }
    }
}

static bool have_same_operations(const RkRankLedger *a, const RkRankLedger *b)
{
    static const RkSchema schema = {"GroupOp", sizeof(RkGroupOp), rk_group_op_fields};
    bool same = a->group_ops->len == b->group_ops->len;
    for (guint i = 0; same && i < a->group_ops->len; i++) {
        same = rk_schema_equal(&schema, &g_array_index(a->group_ops, RkGroupOp, i),
                               &g_array_index(b->group_ops, RkGroupOp, i));
    }
    return same;
}

// No counter shows that a send or receive of gloo's has completed.
static void read_pending(Process *process, RkCxxMemory *memory)
{
    if (process->pending && process->pending->group_ops->len == 0) {
        return;
    }
    uint64_t counters = process->counters;
    RkRankLedger *unused = NULL;
    g_autoptr(RkRankLedger) ledger =
        read_record(process, memory, process->sources.world.rank, &(RkFlightReading){0}, &unused);
    if (!ledger || counters != process->counters) {
        return;
    }
    g_array_set_size(ledger->group_times, 0);
    process->progress += process->pending && !have_same_operations(process->pending, ledger);
    rk_rank_ledger_free(process->pending);
    process->pending = g_steal_pointer(&ledger);
}

// NCCL's recorder may be made only with its first communicator, which starts threads.
static bool is_search_due(const Process *process, uint32_t n_threads)
{
    bool has_nccl = false;
    RK_FOREACH_VALUE (const RkTorchGroup, group, process->sources.world.groups) {
        has_nccl |= group->has_nccl;
    }
    return g_get_monotonic_time() >= process->search_at_us ||
           (has_nccl && n_threads != process->n_threads);
}

RkRankLedger *rk_torch_reader_poll(RkTorchReader *reader, pid_t pid, bool wants_whole)
{
    RkProcStat stat;
    Process *process = obtain_process(reader, pid, &stat);
    g_autoptr(RkMemory) pages = process ? open_process(reader, process, pid, &stat) : NULL;
    if (pages) {
        RkCxxMemory memory = {rk_heap_new(pages, &process->python)};
        update_world(process, &memory);
        if (process->sources.world.size && is_search_due(process, stat.n_threads)) {
            process->n_threads = stat.n_threads;
            find_recorders(process, memory.heap, rk_proc_live_thread(pid, &stat), NULL);
        }
        if (process->sources.world.size && (note_progress(process, memory.heap) || wants_whole)) {
            read_pending(process, &memory);
        }
        rk_heap_free(memory.heap);
    }
    if (!process || !process->sources.world.size) {
        return NULL;
    }
    RkRankLedger *ledger =
        process->pending ? rk_rank_ledger_share(process->pending)
                         : ledger_new(process->sources.world.rank, process->sources.world.size);
    ledger->whole = process->pending != NULL;
    ledger->progress = process->progress;
    return ledger;
}

// Catches up with the process of @snapshot. Returns whether its counters are as they were.
static bool look(Process *process, const RkCxxMemory *memory, const RkSnapshot *snapshot)
{
    update_world(process, memory);
    // A registry that is there and empty shows that there is nothing to search for.
    if (process->sources.world.size ||
        !rk_heap_is(memory->heap, process->sources.world.names, "dict") ||
        !rk_heap_word(memory->heap,
                      process->python.runtime + process->python.layout.runtime_interpreters)) {
        find_recorders(process, memory->heap, snapshot->live_tid, snapshot->maps);
    }
    return note_progress(process, memory->heap);
}

void rk_torch_reader_prepare(RkTorchReader *reader, const RkSnapshot *snapshot)
{
    RkProcStat stat;
    Process *process = snapshot->live_tid && rk_snapshot_has_torch(snapshot)
                           ? obtain_process(reader, snapshot->pid, &stat)
                           : NULL;
    if (process && find_module(reader, process, snapshot)) {
        g_autoptr(RkHeap) heap = rk_heap_new(snapshot->memory, &process->python);
        look(process, &(RkCxxMemory){heap}, snapshot);
        rk_memory_close(snapshot->memory);
    }
}

typedef struct {
    const RkCxxMemory *memory;
    RkRankLedger *ledger; // The one that is being filled.
    RkNameSite name_site;
    void *data;
} Naming;

static uint32_t pass_site(const RkFlightFrame *frames, size_t count, void *data)
{
    const Naming *naming = data;
    return naming->name_site(naming->memory->heap, frames, count, naming->ledger->sites,
                             naming->data);
}

RkRankLedger *rk_torch_reader_read(RkTorchReader *reader, const RkSnapshot *snapshot, uint32_t rank,
                                   bool is_ending, RkNameSite name_site, void *data)
{
    if (!rk_snapshot_has_torch(snapshot)) {
        return NULL;
    }
    RkProcStat stat;
    g_autoptr(Process) of_core = snapshot->live_tid ? NULL : process_new();
    Process *process = of_core ? of_core : obtain_process(reader, snapshot->pid, &stat);
    if (!process || process->last || !find_module(reader, process, snapshot)) {
        return NULL;
    }
    RkCxxMemory memory = {rk_heap_new(snapshot->memory, &process->python),
                          of_core ? reader->modules : NULL, of_core ? snapshot : NULL};
    int64_t progress = process->progress;
    look(process, &memory, snapshot);
    const RkTorchWorld *world = &process->sources.world;
    Naming naming = {&memory, NULL, name_site, data};
    g_autoptr(RkRankLedger) ledger =
        world->size && world->rank != rank
            ? NULL
            : read_record(process, &memory, rank,
                          &(RkFlightReading){pass_site, &naming, KEPT_OPERATIONS}, &naming.ledger);
    rk_heap_free(memory.heap);
    if (!ledger || !ledger->groups->len) {
        return NULL;
    }
    ledger->whole = of_core || is_ending || progress == process->progress;
    ledger->gone = is_ending;
    ledger->progress = process->progress;
    ledger->clock_offset_us = reader->clock_offset_us;
    ledger->clock_error_us = reader->clock_error_us;
    if (is_ending) {
        rk_rank_ledger_free(process->last);
        process->last = rk_rank_ledger_share(ledger);
    }
    return g_steal_pointer(&ledger);
}

bool rk_torch_reader_has_seen(const RkTorchReader *reader, pid_t pid)
{
    const Process *process = g_hash_table_lookup(reader->processes, GINT_TO_POINTER(pid));
    return process && process->sources.world.names;
}

RkRankLedger *rk_torch_reader_last_record(RkTorchReader *reader, pid_t pid)
{
    Process *process = g_hash_table_lookup(reader->processes, GINT_TO_POINTER(pid));
    if (!process || !process->last) {
        return NULL;
    }
    process->seen_us = g_get_monotonic_time();
    return rk_rank_ledger_share(process->last);
}

// Keeps the narrowest bounds, which widen as the two clocks may drift apart.
void rk_torch_reader_note_clock(RkTorchReader *reader, int64_t own_us, int64_t earliest_us,
                                int64_t latest_us)
{
    int64_t error_us = (latest_us - earliest_us) / 2 + 1,
            offset_us = earliest_us + error_us - own_us;
    reader->clock_error_us +=
        ABS(own_us - reader->clock_noted_us) / (G_TIME_SPAN_SECOND / CLOCK_DRIFT_US);
    bool was_set = ABS(offset_us - reader->clock_offset_us) > error_us + reader->clock_error_us;
    if (!reader->clock_noted_us || error_us <= reader->clock_error_us || was_set) {
        reader->clock_offset_us = offset_us;
        reader->clock_error_us = error_us;
    }
    reader->clock_noted_us = own_us;
}
