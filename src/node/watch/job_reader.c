#include "node/watch/job_reader.h"
#include "node/runtimes/replayed.h"
#include "node/symbols/kept_files.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/stacks/gpu_dumps.h"
#include "node/target/core_writer.h"
#include "node/target/maps.h"
#include "node/watch/job_clues.h"
#include "node/watch/rank_exceptions.h"

#define CORE_STOP_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

static GPtrArray *list_ranks(const RkJobReader *job_reader, const RkWatchedJob *job)
{
    GPtrArray *ranks = rk_watched_job_list_ranks(job);
    const RkWatched *dying = job_reader->dying;
    for (size_t i = 0; dying && dying->job == job && i < ranks->len; i++) {
        if (((RkWatched *)ranks->pdata[i])->rank == dying->rank) {
            ranks->pdata[i] = (gpointer)dying;
        }
    }
    return ranks;
}

// A replay's checkpoints are forks that its own tracer holds.
static bool is_checkpoint(const RkProcess *parent, const RkProcess *child)
{
    return child->stat.first_stack == parent->stat.first_stack &&
           rk_process_is_replay(parent->pid) && rk_proc_status_number(child->pid, "TracerPid") > 0;
}

static void add_children(const RkProcessTable *process_table, RkMember *member,
                         const RkProcess *parent)
{
    RK_FOREACH (RkProcess, child, parent->children) {
        // What a program launches is a job of its own.
        if (!rk_process_table_find(process_table, child->pid) && !rk_process_is_launcher(child) &&
            child->stat.state != 'Z' && !is_checkpoint(parent, child)) {
            g_array_append_val(member->children, child->pid);
            add_children(process_table, member, child);
        }
    }
}

static RkJob *describe_job(const RkJobReader *job_reader, const RkWatchedJob *watched,
                           const GPtrArray *ranks)
{
    RkJob *job = rk_job_new(watched->identity.launcher, watched->identity.size);
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    RK_FOREACH (const RkWatched, process, ranks) {
        pid_t pid = job_reader->find_stand_in
                        ? job_reader->find_stand_in(process->pid, job_reader->copy_data)
                        : process->pid;
        const RkProcess *live = process->has_ended ? NULL : rk_process_tree_find(tree, pid);
        if (live) {
            add_children(job_reader->process_table, rk_job_add_member(job, process->rank, pid),
                         live);
        } else {
            job->size = MAX(job->size, process->rank + 1);
            rk_labels_add_rank_cause(job->missing, process->rank, RK_UNREACHED_EXITED,
                                     "had already ended");
        }
    }
    return job;
}

static bool copy_threads(GPtrArray *snapshots, const RkStacksRequest *request, void *data,
                         GError **error)
{
    const RkJobReader *job_reader = data;
    if (job_reader->copy) {
        job_reader->copy(snapshots, job_reader->copy_data);
        return true;
    }
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        // The failed thread is gone, and the stacks of the others would be mistaken for its stack.
        if (job_reader->dying && job_reader->exit_cause.is_unseen &&
            snapshot->pid == job_reader->dying->pid) {
            snapshot->obstacle = rk_obstacle_from_state(snapshot->pid, NULL);
        }
    }
    if (!rk_tracer_copy(job_reader->process_table->tracer, snapshots, request->timeout_us, error)) {
        return false;
    }
    const RkFault *fault = job_reader->dying ? &job_reader->exit_cause.fault : NULL;
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        RK_FOREACH_VALUE (RkThread, thread, snapshot->threads) {
            if (fault && thread->tid == fault->tid) {
                thread->registers = fault->registers;
            }
        }
    }
    return true;
}

static void pass_progress(void *data)
{
    const RkJobReader *job_reader = data;
    job_reader->progress(job_reader->data);
}

static void pass_wait(int64_t duration_us, void *data)
{
    const RkJobReader *job_reader = data;
    job_reader->wait(duration_us, job_reader->data);
}

static RkDeviceStacks pass_read_device(pid_t pid, void *data)
{
    const RkJobReader *job_reader = data;
    return job_reader->read_device(pid, job_reader->copy_data);
}

static const RkLedgerReader *find_ledger(pid_t pid, void *data)
{
    const RkWatched *process =
        rk_process_table_find(((const RkJobReader *)data)->process_table, pid);
    return process ? process->ledger : NULL;
}

// A launcher that renames its main thread, as importing PyTorch may, is found only by a scan.
static bool has_library(const RkWatched *process)
{
    g_autoptr(RkMaps) maps = process->is_preloaded ? rk_maps_new() : rk_maps_read(process->pid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->path &&
            rk_text_matches(rk_text_basename(mapping->path), "librankle-preload.*")) {
            return true;
        }
    }
    return process->is_preloaded;
}

static void note_limits(const RkWatched *process, RkReport *report)
{
    if (process->has_ended) {
        return;
    }
    if (!has_library(process)) {
        rk_labels_add_rank(
            report->notes, process->rank, NULL,
            rk_text_intern_printf("Rankle's library is not loaded, %s, so MPI calls are not "
                                  "recorded: no deadlock can be proven, and an exit with "
                                  "status 0 before MPI_Finalize is not seen",
                                  rk_proc_has_other_root(process->pid)
                                      ? "as in a static program or a container that keeps it out"
                                      : "as in a static or set-uid program"));
    }
    if (!process->is_traced) {
        rk_labels_add_rank(report->notes, process->rank, NULL,
                           "Rankle may not trace it, so its failure would not be seen");
    }
}

static void add_last_groups(const RkJobReader *job_reader, const RkWatched *process,
                            RkReport *report)
{
    RkRankLedger *last =
        rk_torch_reader_last_record(rk_stack_reader_torch(job_reader->reader), process->pid);
    if (last) {
        g_ptr_array_add(report->group_records, last);
    }
}

static void add_tracebacks(const RkJobReader *job_reader, const RkWatched *process,
                           bool with_locals, RkReport *report)
{
    g_autoptr(GPtrArray) kept =
        job_reader->read_tracebacks && !process->has_ended
            ? job_reader->read_tracebacks(process->pid, job_reader->copy_data)
            : NULL;
    rk_rank_exceptions_report(process, rk_list_length(kept) ? kept : process->tracebacks,
                              with_locals, job_reader->reader, report);
}

RkReport *rk_job_reader_read_stacks(RkJobReader *job_reader, const RkWatchedJob *job,
                                    const RkStacksRequest *request, GError **error)
{
    g_autoptr(GPtrArray) ranks = list_ranks(job_reader, job);
    g_autoptr(RkJob) described = describe_job(job_reader, job, ranks);
    RkSamplerOps ops = {copy_threads,
                        pass_progress,
                        job_reader,
                        pass_wait,
                        job_reader->dying ? job_reader->exit_cause.tid : 0,
                        job_reader->read_device ? pass_read_device : NULL,
                        find_ledger};
    // A failure's short timeout is for the ranks. A busy file server may well take longer.
    rk_hung_files_set_patience(MAX(request->timeout_us / 2, RK_FILE_PATIENCE_US));
    RkReport *report = rk_sample_job(described, request, job_reader->reader, &ops, error);
    RK_FOREACH (const RkWatched, process, ranks) {
        if (report && (!request->ranks || rk_rank_set_contains(request->ranks, process->rank))) {
            if (!job_reader->copy) {
                note_limits(process, report);
            }
            if (job->has_failed) {
                rk_job_clues_add(job_reader->reader, process,
                                 process == job_reader->dying ? &job_reader->exit_cause : NULL,
                                 report);
            }
            add_last_groups(job_reader, process, report);
            add_tracebacks(job_reader, process, request->locals, report);
        }
    }
    return report;
}

typedef struct {
    RkCoreSource source;
    const char *path;
    GError **error;
    bool was_held, is_written;
} Dump;

static void dump_process(size_t index G_GNUC_UNUSED, const GArray *stopped, void *data)
{
    Dump *dump = data;
    dump->source.tids = stopped;
    dump->was_held = stopped->len > 0;
    dump->is_written = dump->was_held && rk_core_write(&dump->source, dump->path, dump->error);
}

bool rk_job_reader_write_core(RkJobReader *job_reader, const RkWatchedJob *job, uint32_t rank,
                              const char *path, GError **error)
{
    Dump dump = {{.progress = job_reader->progress, .data = job_reader->data}, path, error};
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GPtrArray) ranks = list_ranks(job_reader, job);
    RK_FOREACH (const RkWatched, process, ranks) {
        if (process->rank != rank || process->has_ended) {
            continue;
        }
        g_array_append_val(pids, process->pid);
        dump.source.pid = process->pid;
        if (process == job_reader->dying) {
            const RkFault *fault = &job_reader->exit_cause.fault;
            dump.source.first_tid = job_reader->exit_cause.tid;
            dump.source.signal = fault->tid ? &fault->signal : NULL;
        }
    }
    rk_tracer_hold(job_reader->process_table->tracer, pids, CORE_STOP_PATIENCE_US, dump_process,
                   &dump);
    if (dump.is_written) {
        rk_kept_files_save(path, dump.source.pid, job_reader->progress, job_reader->data);
    }
    return dump.was_held ? dump.is_written
                         : rk_fail(error, RK_ERROR_TARGET, "it has ended, or cannot be stopped");
}

bool rk_job_reader_save_gpu_dump(RkJobReader *job_reader, const RkWatchedJob *job, uint32_t rank,
                                 const char *path, GError **error)
{
    pid_t pid = 0;
    g_autoptr(GPtrArray) ranks = list_ranks(job_reader, job);
    RK_FOREACH (const RkWatched, process, ranks) {
        pid = process->rank == rank && !process->has_ended ? process->pid : pid;
    }
    return rk_gpu_dumps_save(pid, path, error);
}
