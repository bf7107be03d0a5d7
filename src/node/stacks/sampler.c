#include "node/stacks/sampler.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "common/model/hung_file_notes.h"
#include "node/launchers/launch_line.h"
#include "node/runtimes/awaited_threads.h"
#include "node/runtimes/frame_roles.h"
#include "node/stacks/device_reader.h"
#include "node/stacks/gpu_dumps.h"
#include "node/stacks/signal_failure.h"
#include "node/stacks/site_reader.h"
#include "node/stacks/stack_overflow.h"
#include "node/target/memory_lock.h"

#define DUMP_POLL_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RkSubject subject;
    pid_t pid;
    RkSnapshot *earlier; // Set while the process needs a second snapshot.
} Task;

typedef struct {
    const RkStacksRequest *request;
    RkStackReader *reader;
    const RkSamplerOps *ops;
} Sampler;

static void task_free(gpointer task)
{
    rk_snapshot_free(((Task *)task)->earlier);
    g_array_unref(((Task *)task)->subject.waiters);
    g_array_unref(((Task *)task)->subject.deaths);
    g_free(task);
}

static GPtrArray *list_tasks(const RkJob *job, const RkStacksRequest *request)
{
    GPtrArray *tasks = g_ptr_array_new_with_free_func(task_free);
    RK_FOREACH (const RkMember, member, job->members) {
        if (request->ranks && !rk_rank_set_contains(request->ranks, member->rank)) {
            continue;
        }
        for (size_t i = 0; i <= member->children->len; i++) {
            Task task = {{.rank = member->rank,
                          .child = i > 0,
                          .complete = request->complete,
                          .locals = request->locals},
                         i ? g_array_index(member->children, pid_t, i - 1) : member->pid};
            task.subject.waiters = g_array_new(false, false, sizeof(RkWaiter));
            task.subject.deaths = g_array_new(false, false, sizeof(RkDeath));
            g_ptr_array_add(tasks, g_memdup2(&task, sizeof task));
        }
    }
    return tasks;
}

static GPtrArray *prepare_snapshots(const Sampler *sampler, const GPtrArray *tasks)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    RK_FOREACH (const Task, task, tasks) {
        g_array_append_val(pids, task->pid);
    }
    g_autoptr(GHashTable) locked = rk_find_locked_processes(pids);
    pid_t failed_tid = sampler->ops->failed_tid;
    int64_t failed_pid = failed_tid ? rk_proc_status_number(failed_tid, "Tgid") : 0;
    GPtrArray *snapshots = g_ptr_array_new();
    RK_FOREACH (const Task, task, tasks) {
        RkSnapshot *snapshot =
            g_hash_table_contains(locked, GINT_TO_POINTER(task->pid))
                ? rk_snapshot_new_unread(task->pid, rk_obstacle_from_lock(task->pid))
                : rk_snapshot_prepare(task->pid);
        rk_stack_reader_prepare(sampler->reader, snapshot,
                                sampler->request->locals || task->pid == failed_pid);
        snapshot->earlier = task->earlier;
        g_ptr_array_add(snapshots, snapshot);
    }
    return snapshots;
}

// Reads the process as it was at @fault, like one that is dying of it.
static RkReport *read_crash(const Sampler *sampler, RkSnapshot *snapshot, RkSubject subject,
                            const RkStuckHandler *stuck)
{
    const RkFault *fault = &stuck->fault;
    RK_FOREACH_VALUE (RkThread, thread, snapshot->threads) {
        thread->registers = thread->tid == fault->tid ? fault->registers : thread->registers;
    }
    RkReport *part = rk_report_new();
    RkFailure failure = rk_failure_from_signal(subject.rank, &fault->signal);
    rk_failure_explain_overflow(&failure, fault, rk_stack_reader_modules(sampler->reader),
                                snapshot);
    failure.ending.may_go_on = !stuck->is_hopeless;
    g_array_append_val(part->failures, failure);
    rk_labels_add_rank(part->notes, subject.rank, NULL,
                       rk_text_intern_printf("its handler for %s %s, so its process has not ended",
                                             failure.signal,
                                             stuck->is_hopeless ? "hangs" : "has not returned"));
    subject.failed_tid = fault->tid;
    rk_stack_reader_read(sampler->reader, snapshot, &subject, part);
    return part;
}

static RkReport *read_process(const Sampler *sampler, RkSnapshot *snapshot,
                              const RkSubject *subject)
{
    RkStuckHandler stuck = {0};
    RkSubject first = *subject;
    first.stuck = subject->child || subject->failed_tid ? NULL : &stuck;
    g_autoptr(RkReport) part = rk_report_new();
    rk_stack_reader_read(sampler->reader, snapshot, &first, part);
    return stuck.fault.tid ? read_crash(sampler, snapshot, *subject, &stuck)
                           : g_steal_pointer(&part);
}

// Reads @tasks into @report. If @again is set, those whose stacks went beyond what was copied go
// there instead: a huge frame, a deep recursion, a handler on its own stack.
static bool read_tasks(const Sampler *sampler, const GPtrArray *tasks, RkReport *report,
                       GPtrArray *again, GError **error)
{
    GPtrArray *snapshots = prepare_snapshots(sampler, tasks);
    if (!sampler->ops->copy(snapshots, sampler->request, sampler->ops->data, error)) {
        return false; // The tracer may still write to the snapshots, so they are not freed.
    }
    // Debug files may sit on a slow file system, or a server; the job need not wait for them.
    for (size_t i = 0; i < tasks->len; i++) {
        Task *task = tasks->pdata[i];
        g_autoptr(RkSnapshot) snapshot = snapshots->pdata[i];
        task->subject.failed_tid = sampler->ops->failed_tid;
        if (sampler->ops->find_ledger) {
            task->subject.ledger = sampler->ops->find_ledger(task->pid, sampler->ops->data);
            task->subject.find_site = rk_stack_reader_find_site;
        }
        g_autoptr(RkReport) part = read_process(sampler, snapshot, &task->subject);
        if (again && rk_stacks_need_second_snapshot(snapshot, part)) {
            task->earlier = g_steal_pointer(&snapshot);
            g_ptr_array_add(again, task);
        } else {
            rk_report_merge(report, part);
        }
        sampler->ops->progress(sampler->ops->data);
    }
    g_ptr_array_unref(snapshots);
    return true;
}

static void pass_time(const RkSamplerOps *ops, int64_t duration_us)
{
    if (ops->wait) {
        ops->wait(duration_us, ops->data);
    } else {
        rk_sleep_until(g_get_monotonic_time() + duration_us);
    }
}

static void await_dumps(const Sampler *sampler, GArray *all)
{
    int64_t deadline_us = g_get_monotonic_time() + sampler->request->timeout_us;
    for (;;) {
        bool waits = false, is_last = g_get_monotonic_time() > deadline_us;
        RK_FOREACH_VALUE (RkGpuDumps, dumps, all) {
            waits |= rk_gpu_dumps_poll(dumps, is_last);
        }
        if (!waits) {
            return;
        }
        sampler->ops->progress(sampler->ops->data);
        int64_t due_us = g_get_monotonic_time() + DUMP_POLL_US;
        pass_time(sampler->ops, DUMP_POLL_US); // This returns at once while a process is ending.
        rk_sleep_until(due_us);
    }
}

static void read_gpus(const Sampler *sampler, const GPtrArray *tasks, RkReport *report)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(RkGpuDumps));
    g_array_set_clear_func(all, (GDestroyNotify)rk_gpu_dumps_clear);
    RK_FOREACH (const Task, task, tasks) {
        // Reading the environment of a process whose memory is locked would block.
        bool was_read = task->subject.waiters->len > 0 && !task->subject.child;
        RkGpuDumps dumps = was_read ? rk_gpu_dumps_find(task->pid) : (RkGpuDumps){0};
        if (sampler->ops->failed_tid) {
            rk_gpu_dumps_adopt_childs(&dumps);
        }
        if (sampler->request->asks_gpus) {
            rk_gpu_dumps_request(&dumps);
        }
        g_array_append_val(all, dumps);
    }
    await_dumps(sampler, all);
    const RkSamplerOps *ops = sampler->ops;
    for (size_t i = 0; i < tasks->len; i++) {
        const RkGpuDumps *dumps = &g_array_index(all, RkGpuDumps, i);
        const RkSubject *subject = &((const Task *)tasks->pdata[i])->subject;
        if (dumps->dump || (dumps->pid && ops->read_device)) {
            rk_device_read(dumps->dump ? rk_device_stacks_read(dumps->dump)
                                       : ops->read_device(dumps->pid, ops->data),
                           (RkDeviceOwner){subject->rank, dumps->pid, subject->waiters},
                           rk_stack_reader_sources(sampler->reader), report);
        } else if (dumps->problem) {
            rk_labels_add_rank(report->notes, subject->rank, NULL, dumps->problem);
        }
    }
}

static void clear_rank(gpointer rank)
{
    g_array_unref(((RkRankWaiters *)rank)->waiters);
    g_array_unref(((RkRankWaiters *)rank)->deaths);
}

// @tasks has each rank's own process, followed by its children.
static void list_thread_waits(const GPtrArray *tasks, RkReport *report)
{
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(RkRankWaiters));
    g_array_set_clear_func(ranks, clear_rank);
    RK_FOREACH (const Task, task, tasks) {
        const RkSubject *subject = &task->subject;
        if (!subject->child) {
            RkRankWaiters rank = {subject->rank, g_array_new(false, false, sizeof(RkWaiter)),
                                  g_array_new(false, false, sizeof(RkDeath))};
            g_array_append_val(ranks, rank);
        }
        RkRankWaiters *rank = &g_array_index(ranks, RkRankWaiters, ranks->len - 1);
        g_array_append_vals(rank->waiters, subject->waiters->data, subject->waiters->len);
        g_array_append_vals(rank->deaths, subject->deaths->data, subject->deaths->len);
    }
    rk_list_thread_waits(ranks, report->thread_waits);
}

static RkReport *take_sample(const Sampler *sampler, const RkJob *job, bool is_last, GError **error)
{
    g_autoptr(RkReport) report = rk_report_new();
    g_autoptr(GPtrArray) tasks = list_tasks(job, sampler->request);
    g_autoptr(GPtrArray) again = g_ptr_array_new();
    if (!read_tasks(sampler, tasks, report, again, error) ||
        (again->len && !read_tasks(sampler, again, report, NULL, error))) {
        return NULL;
    }
    if (is_last) {
        read_gpus(sampler, tasks, report);
    }
    list_thread_waits(tasks, report);
    RK_FOREACH (const Task, task, tasks) {
        rk_labels_add_rank(report->hosts, task->subject.rank, NULL, g_get_host_name());
    }
    return g_steal_pointer(&report);
}

// Returns for each rank a hash of where its threads are. Spinning inside MPI does not change it.
static GHashTable *list_positions(const RkReport *report)
{
    GHashTable *positions = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (rk_stack_is_idle_library_thread(stack) || stack->gpu.kernel) {
            continue;
        }
        g_autoptr(GArray) frames = rk_stack_essential_frames(stack);
        size_t hash = 1;
        for (size_t i = 0; i < frames->len; i++) {
            hash = (hash ^ rk_frame_hash(rk_frames_at(frames, i))) * UINT64_C(0x100000001b3);
        }
        RK_FOREACH_RANK (rank, stack->ranks) {
            gpointer key = GUINT_TO_POINTER(rank);
            size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(positions, key)) + hash;
            g_hash_table_insert(positions, key, GSIZE_TO_POINTER(sum));
        }
    }
    return positions;
}

static void find_movement(const RkReport *before, RkReport *after)
{
    g_autoptr(GHashTable) was = list_positions(before);
    g_autoptr(GHashTable) now = list_positions(after);
    g_autoptr(RkRankSet) read = rk_report_ranks_read(after);
    rk_rank_set_add_all(after->moving, before->moving);
    RK_FOREACH_RANK (rank, read) {
        gpointer key = GUINT_TO_POINTER(rank), position;
        if (g_hash_table_lookup_extended(was, key, NULL, &position) &&
            position != g_hash_table_lookup(now, key)) {
            rk_rank_set_add(after->moving, rank);
        }
    }
    rk_rank_set_keep(after->moving, read);
    after->samples = before->samples + 1;
}

// A rank that has a stack can be read without blocking.
static void add_origin(RkReport *report)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!stack->child && stack->pid) {
            rk_report_origin_find(&report->origin, stack->pid, report->launcher != NULL);
            return;
        }
    }
}

RkReport *rk_sample_job(const RkJob *job, const RkStacksRequest *request, RkStackReader *reader,
                        const RkSamplerOps *ops, GError **error)
{
    Sampler sampler = {request, reader, ops};
    rk_module_cache_review(rk_stack_reader_modules(reader));
    g_autoptr(RkReport) report =
        request->is_part || rk_request_check_ranks(request->ranks, job->size, error)
            ? take_sample(&sampler, job, request->samples <= 1, error)
            : NULL;
    bool is_hurried = false;
    while (report && report->samples < request->samples) {
        int64_t due_us = g_get_monotonic_time() + request->interval_us;
        pass_time(ops, request->interval_us);
        is_hurried |= g_get_monotonic_time() < due_us;
        g_autoptr(RkReport) before = g_steal_pointer(&report);
        if (!(report =
                  take_sample(&sampler, job, before->samples + 1 == request->samples, error))) {
            return NULL;
        }
        find_movement(before, report);
        report->interval_us = request->interval_us;
        if (report->stacks->len == 0 && before->stacks->len > 0) {
            g_autoptr(RkRankSet) ranks = rk_report_ranks_read(before);
            rk_labels_add(before->notes, ranks, NULL,
                          "the job ended before the last sample; these stacks are from before");
            g_clear_pointer(&report, rk_report_free);
            report = g_steal_pointer(&before);
            break;
        }
    }
    if (!report) {
        return NULL;
    }
    if (is_hurried) {
        g_autoptr(RkRankSet) ranks = rk_report_ranks_read(report);
        rk_labels_add(report->notes, ranks, NULL,
                      "a process of the job is ending, so the samples were closer together than "
                      "the interval");
    }
    report->size = job->size;
    report->launcher = job->launcher;
    add_origin(report);
    RK_FOREACH (const RkLabel, label, job->missing->items) {
        if (!request->is_part || label->cause != RK_UNREACHED_ABSENT) {
            rk_labels_add_copy(report->unreached, label);
        }
    }
    if (request->ranks) {
        rk_labels_keep(report->unreached, request->ranks);
    }
    rk_report_note_hung_files(report);
    if (job->note) {
        g_autoptr(RkRankSet) ranks = rk_labels_ranks(report->hosts);
        rk_labels_add(report->notes, ranks, NULL, job->note);
    }
    return g_steal_pointer(&report);
}
