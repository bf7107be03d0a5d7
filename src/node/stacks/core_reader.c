#include "node/stacks/core_reader.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/hung_file_notes.h"
#include "node/launchers/launch_line.h"
#include "node/runtimes/awaited_threads.h"
#include "node/runtimes/environment.h"
#include "node/stacks/device_reader.h"
#include "node/stacks/mapped_file.h"
#include "node/stacks/signal_failure.h"
#include "node/stacks/stack_overflow.h"
#include "node/target/core_file.h"

#include <string.h>

typedef struct {
    RkCore *core; // NULL for a GPU's dump.
    RkCudaDump *dump;
    const char *path;
    RkIdentity identities[RK_N_LAUNCHERS];
    uint32_t rank;
    bool is_numbered; // Rankle has chosen the rank, since no launcher gave one.
} Entry;

static void entry_free(gpointer entry)
{
    rk_core_free(((Entry *)entry)->core);
    rk_cuda_dump_free(((Entry *)entry)->dump);
    g_free(entry);
}

// Nested launchers each leave a rank in the environment. A core has no parent process to show which
// is the innermost, so the one that gives the most distinct ranks is taken.
static size_t choose_launcher(const GPtrArray *entries)
{
    size_t best = 0, best_count = 0;
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_new();
        RK_FOREACH (const Entry, entry, entries) {
            if (entry->identities[i].launcher) {
                rk_rank_set_add(ranks, entry->identities[i].rank);
            }
        }
        if (rk_rank_set_count(ranks) > best_count) {
            best = i;
            best_count = rk_rank_set_count(ranks);
        }
    }
    return best;
}

// A GPU's dump has no environment. Those that `rankle run` saves have the rank in their names.
static bool read_rank_in_name(Entry *entry)
{
    const char *mark = g_strrstr(rk_text_basename(entry->path), "rank");
    if (!entry->dump || !mark || !g_ascii_isdigit(mark[strlen("rank")])) {
        return false;
    }
    entry->rank = MIN(g_ascii_strtoull(mark + strlen("rank"), NULL, 10), RK_MAX_RANKS - 1);
    return true;
}

// Returns the ranks that have a core.
static RkRankSet *assign_ranks(GPtrArray *entries, RkReport *report)
{
    RkRankSet *taken = rk_rank_set_new();
    size_t row = choose_launcher(entries);
    RK_FOREACH (Entry, entry, entries) {
        const RkIdentity *identity = &entry->identities[row];
        entry->rank = identity->rank;
        entry->is_numbered = !identity->launcher;
        if (entry->is_numbered) {
            continue;
        }
        if (rk_rank_set_contains(taken, entry->rank)) {
            rk_labels_add_rank(report->notes, entry->rank, NULL,
                               "several cores have this rank, as a child's or another run's would");
        }
        rk_rank_set_add(taken, entry->rank);
        report->launcher = rk_text_intern(identity->launcher->name);
        report->size = MAX(report->size, MAX(identity->size, entry->rank + 1));
    }
    RK_FOREACH (Entry, entry, entries) {
        if (read_rank_in_name(entry)) {
            entry->is_numbered = false;
            rk_rank_set_add(taken, entry->rank);
            report->size = MAX(report->size, entry->rank + 1);
        }
    }
    uint32_t free_rank = 0;
    RK_FOREACH (Entry, entry, entries) {
        while (entry->is_numbered && rk_rank_set_contains(taken, free_rank)) {
            free_rank++;
        }
        if (entry->is_numbered) {
            entry->rank = free_rank;
            rk_rank_set_add(taken, free_rank);
            report->size = MAX(report->size, free_rank + 1);
        }
    }
    return taken;
}

static void read_core(const Entry *entry, const RkStacksRequest *request, RkStackReader *reader,
                      GArray *waiters, RkReport *report)
{
    const RkCore *core = entry->core;
    RkSnapshot *snapshot = core->snapshot;
    RkSubject subject = {.rank = entry->rank,
                         .complete = request->complete,
                         .locals = request->locals,
                         .waiters = waiters};
    if (rk_signal_is_own_fault(&core->signal, snapshot->pid)) {
        const RkThread *thread = &g_array_index(snapshot->threads, RkThread, 0);
        RkFailure failure = rk_failure_from_signal(entry->rank, &core->signal);
        rk_failure_explain_overflow(&failure,
                                    &(RkFault){thread->tid, core->signal, thread->registers},
                                    rk_stack_reader_modules(reader), snapshot);
        g_array_append_val(report->failures, failure);
        rk_mapped_file_examine(snapshot, &failure, report->clues);
        subject.failed_tid = thread->tid;
    }
    if (!report->origin.command && *core->command) {
        g_autofree char *line = g_strchomp(g_strdup(core->command));
        g_auto(GStrv) words = g_strsplit(line, " ", -1);
        report->origin.command = rk_launch_line_format((const char *const *)words);
    }
    if (core->damage) {
        rk_labels_add_rank(report->notes, entry->rank, NULL, core->damage);
    }
    RK_FOREACH_VALUE (RkThread, thread, snapshot->threads) {
        rk_thread_copy_futex(thread, snapshot->memory);
    }
    rk_stack_reader_prepare(reader, snapshot, request->locals || subject.failed_tid);
    rk_snapshot_finish_copying(snapshot);
    rk_stack_reader_read(reader, snapshot, &subject, report);
}

static void read_entry(const Entry *entry, const RkStacksRequest *request, RkStackReader *reader,
                       RkReport *report)
{
    g_autoptr(GArray) waiters = g_array_new(false, false, sizeof(RkWaiter));
    if (entry->core) {
        read_core(entry, request, reader, waiters, report);
    } else {
        rk_device_read(rk_device_stacks_read(entry->dump),
                       (RkDeviceOwner){entry->rank, .waiters = waiters},
                       rk_stack_reader_sources(reader), report);
    }
    if (entry->is_numbered && (request->cores->len > 1 || (entry->core && entry->core->damage))) {
        rk_labels_add_rank(
            report->notes, entry->rank, NULL,
            rk_text_intern_printf("%s names no rank, so Rankle chose this number", entry->path));
    }
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(RkRankWaiters));
    g_array_append_vals(ranks, &(RkRankWaiters){entry->rank, waiters}, 1);
    rk_list_thread_waits(ranks, report->thread_waits);
}

// Puts GPU dumps last, since their frames are joined to the host's stacks in the report.
static int compare_entries(gconstpointer a, gconstpointer b)
{
    return !(*(Entry *const *)a)->core - !(*(Entry *const *)b)->core;
}

static void read_identities(Entry *entry)
{
    rk_identities_read(entry->core->environment, entry->identities);
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        if (entry->identities[i].launcher) {
            return;
        }
    }
    // The process may have overwritten its first environment.
    g_autoptr(GBytes) present = rk_environment_read_present(entry->core->snapshot);
    rk_identities_read(present, entry->identities);
}

// @ops may be NULL.
static GPtrArray *open_entries(const RkStacksRequest *request, const RkSamplerOps *ops,
                               RkReport *report, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
    g_autoptr(RkRankSet) nobody = rk_rank_set_new();
    g_autoptr(GError) last_error = NULL;
    RK_FOREACH (const char, path, request->cores) {
        g_clear_error(&last_error);
        Entry entry = {.path = path};
        if (rk_cuda_dump_is_dump(path)) {
            entry.dump = rk_cuda_dump_open(path, &last_error);
        } else if ((entry.core = rk_core_open(path, &last_error))) {
            read_identities(&entry);
        }
        if (!last_error) {
            g_ptr_array_add(entries, g_memdup2(&entry, sizeof entry));
        } else {
            rk_labels_add(report->notes, nobody, NULL, last_error->message);
        }
        if (ops) {
            ops->progress(ops->data);
        }
    }
    if (entries->len == 0) {
        g_propagate_error(error, g_steal_pointer(&last_error));
        return NULL;
    }
    g_ptr_array_sort(entries, compare_entries);
    return g_steal_pointer(&entries);
}

uint32_t rk_list_cores(const RkStacksRequest *request, RkCoreVisit visit, void *data,
                       GError **error)
{
    g_autoptr(RkReport) report = rk_report_new();
    g_autoptr(GPtrArray) entries = open_entries(request, NULL, report, error);
    if (!entries) {
        return 0;
    }
    rk_rank_set_free(assign_ranks(entries, report));
    RK_FOREACH (const Entry, entry, entries) {
        if (entry->dump) {
            visit(
                entry->rank, entry->path, NULL,
                &(RkStop){rk_cuda_dump_has_fault(entry->dump) ? RK_STOP_GPU_FAULT : RK_STOP_ATTACH},
                data);
        }
    }
    RK_FOREACH (const Entry, entry, entries) {
        const RkCore *core = entry->core;
        if (!core) {
            continue;
        }
        const char *signal = rk_signal_is_own_fault(&core->signal, core->snapshot->pid)
                                 ? rk_failure_from_signal(entry->rank, &core->signal).signal
                                 : NULL;
        visit(entry->rank, entry->path, core->snapshot->executable,
              &(RkStop){signal ? RK_STOP_FATAL_SIGNAL : RK_STOP_ATTACH, .signal = signal}, data);
    }
    return report->size;
}

RkReport *rk_read_cores(const RkStacksRequest *request, RkStackReader *reader,
                        const RkSamplerOps *ops, GError **error)
{
    g_autoptr(RkReport) report = rk_report_new();
    g_autoptr(GPtrArray) entries = open_entries(request, ops, report, error);
    if (!entries) {
        return NULL;
    }
    g_autoptr(RkRankSet) present = assign_ranks(entries, report);
    if (!rk_request_check_ranks(request->ranks, report->size, error)) {
        return NULL;
    }
    RK_FOREACH (const Entry, entry, entries) {
        if (!request->ranks || rk_rank_set_contains(request->ranks, entry->rank)) {
            read_entry(entry, request, reader, report);
            ops->progress(ops->data);
        }
    }
    rk_report_note_hung_files(report);
    g_autoptr(RkRankSet) missing = rk_rank_set_new();
    rk_rank_set_add_range(missing, 0, report->size - 1);
    rk_rank_set_remove_all(missing, present);
    rk_rank_set_keep(missing, request->ranks ? request->ranks : missing);
    if (!rk_rank_set_is_empty(missing)) {
        rk_labels_add_cause(report->unreached, missing, RK_UNREACHED_ABSENT,
                            "no core file was given");
    }
    return g_steal_pointer(&report);
}
