#include "node/reverse/history.h"

#include "common/base/scoped.h"
#include "node/reverse/written_pages.h"
#include "node/target/proc.h"

#include <math.h>

enum {
    MAX_CHECKPOINTS = 160,
    MAX_TRIED_MOMENTS = 64,
    MEMORY_SHARE = 4, // Checkpoints may take a quarter of what is free.

    // A checkpoint costs its fork, and a fault for each page that is written afterwards.
    FAULT_NS = 3000,
    INTERVAL_PER_COST = 30,
    MIN_INTERVAL_NS = 30000000,
};

static void checkpoint_free(gpointer data)
{
    RkCheckpoint *checkpoint = data;
    g_clear_pointer(&checkpoint->landmark, rk_landmark_free);
    rk_copy_free(checkpoint->copy);
    g_array_unref(checkpoint->written_pages);
    g_free(checkpoint);
}

static uint64_t find_max_bytes(void)
{
    const char *given = g_getenv("RANKLE_CHECKPOINT_MB");
    if (given && g_ascii_isdigit(*given)) {
        return g_ascii_strtoull(given, NULL, 10) << 20;
    }
    g_autofree char *facts = NULL, *cap = NULL;
    g_file_get_contents("/proc/meminfo", &facts, NULL, NULL);
    uint64_t bytes = rk_proc_status_field(facts, "MemAvailable", 10) << 10;
    // A container sees its own limit there.
    if (g_file_get_contents("/sys/fs/cgroup/memory.max", &cap, NULL, NULL) &&
        g_ascii_isdigit(*cap)) {
        bytes = MIN(bytes, g_ascii_strtoull(cap, NULL, 10));
    }
    return bytes / MEMORY_SHARE;
}

RkHistory *rk_history_new(RkCopy *rank, bool (*is_interrupted)(void *data), void *data)
{
    RkHistory *history = g_new(RkHistory, 1);
    *history = (RkHistory){{rk_system_calls_new(), is_interrupted, data},
                           rank,
                           rank,
                           g_ptr_array_new_with_free_func(checkpoint_free),
                           .max_pages = find_max_bytes() / RK_PAGE_BYTES,
                           .path = g_array_new(false, false, sizeof(RkLeg))};
    rk_history_restart(history, RK_HISTORY_START);
    return history;
}

void rk_history_free(RkHistory *history)
{
    rk_history_set_present(history, history->rank);
    g_ptr_array_unref(history->checkpoints);
    g_array_unref(history->path);
    rk_system_calls_free(history->runner.calls);
    rk_copy_free(history->rank);
    g_free(history);
}

void rk_history_forget(RkHistory *history, RkHistoryLimit limit)
{
    g_ptr_array_set_size(history->checkpoints, 0);
    g_array_set_size(history->path, 0);
    history->limit = limit;
}

void rk_history_restart(RkHistory *history, RkHistoryLimit limit)
{
    rk_history_forget(history, limit);
    rk_history_set_present(history, history->rank);
    rk_system_calls_restart(history->runner.calls, history->rank);
    // Otherwise the first checkpoint is taken as soon as the signal has been delivered.
    history->interval_ns = 0;
    if (!history->rank->signal.si_signo && !history->rank->own_signals) {
        rk_history_add_present(history);
    }
}

void rk_history_set_present(RkHistory *history, RkCopy *copy)
{
    if (history->present != history->rank) {
        rk_copy_free(history->present);
    }
    history->present = copy;
    history->last_cpu_ns = rk_copy_cpu_ns(copy) - history->end.distance_ns;
    history->n_sought = 0;
}

bool rk_history_is_good_moment(const RkCopy *copy, uint32_t n_tried)
{
    RkDecoded next = rk_code_decode(copy, copy->registers.rip);
    return !copy->signal.si_signo && !copy->own_signals && !copy->is_at_float_trap &&
           !next.is_repeated &&
           (next.is_system_call || n_tried >= MAX_TRIED_MOMENTS ||
            rk_code_find_movable(copy).size > 0);
}

static RkCheckpoint *checkpoint_at(const RkHistory *history, size_t index)
{
    return index < history->checkpoints->len ? history->checkpoints->pdata[index] : NULL;
}

static guint find_index(const RkHistory *history, const RkCheckpoint *checkpoint)
{
    guint index = 0;
    g_ptr_array_find(history->checkpoints, checkpoint, &index);
    return index;
}

RkCheckpoint *rk_history_neighbour(const RkHistory *history, const RkCheckpoint *checkpoint,
                                   int offset)
{
    return checkpoint_at(history, find_index(history, checkpoint) + offset);
}

static bool is_over_limit(const RkHistory *history)
{
    uint64_t n_pages = 0;
    for (size_t i = 1; i < history->checkpoints->len; i++) {
        n_pages += checkpoint_at(history, i)->written_pages->len;
    }
    return history->checkpoints->len > MAX_CHECKPOINTS || n_pages > history->max_pages;
}

// The gaps are to grow with the distance from the @newest. Returns 0 if all must stay.
static size_t choose_to_drop(const RkHistory *history, size_t newest)
{
    double times[MAX_CHECKPOINTS + 1] = {0}, best = INFINITY;
    size_t count = history->checkpoints->len, chosen = 0;
    for (size_t i = 1; i < count; i++) {
        times[i] = times[i - 1] + (double)checkpoint_at(history, i)->distance_ns + 1;
    }
    for (size_t i = 1; i + 1 < count; i++) {
        double loss = (times[i + 1] - times[i - 1]) / fabs(times[i] - times[newest]);
        if ((i + 1 < newest || i > newest + 1) && loss < best) {
            best = loss;
            chosen = i;
        }
    }
    return chosen;
}

static RkCheckpoint *insert_at(RkHistory *history, size_t index, RkCheckpoint checkpoint)
{
    RkCheckpoint *added = g_memdup2(&checkpoint, sizeof checkpoint);
    g_ptr_array_insert(history->checkpoints, (int)index, added);
    for (size_t i;
         is_over_limit(history) && (i = choose_to_drop(history, find_index(history, added))) > 0;) {
        RkCheckpoint *dropped = checkpoint_at(history, i), *next = checkpoint_at(history, i + 1);
        g_clear_pointer(&next->landmark, rk_landmark_free);
        rk_written_pages_merge(&next->written_pages, dropped->written_pages);
        next->distance_ns += dropped->distance_ns;
        g_ptr_array_remove_index(history->checkpoints, i);
    }
    return added;
}

void rk_history_add_present(RkHistory *history)
{
    RkCopy *present = history->present;
    int64_t cpu_ns = rk_copy_cpu_ns(present);
    g_autoptr(GArray) pages = rk_written_pages_read(present);
    RkCopy *fork = rk_copy_fork(present);
    int64_t cost_ns = rk_copy_cpu_ns(present) - cpu_ns + (int64_t)pages->len * FAULT_NS;
    if (fork) {
        insert_at(history, history->checkpoints->len,
                  (RkCheckpoint){fork, g_steal_pointer(&pages), cpu_ns - history->last_cpu_ns});
    } else {
        rk_history_forget(history, RK_HISTORY_NO_FORK);
    }
    g_array_set_size(history->path, 0);
    history->end = (RkPathEnd){present->n_calls};
    history->last_cpu_ns = rk_copy_cpu_ns(present);
    history->interval_ns = MAX(MIN_INTERVAL_NS, cost_ns * INTERVAL_PER_COST);
    history->n_sought = 0;
}

RkCheckpoint *rk_history_insert(RkHistory *history, const RkCheckpoint *before, RkCopy *fork,
                                int64_t distance_ns)
{
    RkCheckpoint *next = rk_history_neighbour(history, before, 1);
    int64_t *rest_ns = next ? &next->distance_ns : &history->end.distance_ns;
    // The fork's time includes that of its traps, and the estimate must not fall too far.
    *rest_ns = MAX(*rest_ns - distance_ns, *rest_ns / 8);
    return insert_at(history, find_index(history, before) + 1,
                     (RkCheckpoint){fork, rk_written_pages_read(fork), distance_ns});
}

void rk_history_cut(RkHistory *history, const RkCheckpoint *checkpoint)
{
    g_ptr_array_set_size(history->checkpoints, (int)find_index(history, checkpoint) + 1);
    g_array_set_size(history->path, 0);
}
