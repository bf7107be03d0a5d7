#include "node/stacks/stack_reader.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/blamed_frame.h"
#include "node/runtimes/envelope_reader.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/python_tasks.h"
#include "node/stacks/clue_reader.h"
#include "node/stacks/dead_children.h"
#include "node/stacks/frame_details.h"
#include "node/stacks/group_context.h"
#include "node/stacks/group_sites.h"
#include "node/stacks/native_locals.h"
#include "node/stacks/site_names.h"
#include "node/stacks/stack_builder.h"
#include "node/stacks/stuck_handler.h"
#include "node/stacks/thread_waits.h"
#include "node/target/proc.h"

struct RkStackReader {
    RkModuleCache *modules;
    RkSourceCache *sources;
    RkGlue *glue;
    RkEnvelopeReader *envelopes;
    RkPythonFinder *python_finder;
    RkChildLog *children;
    RkTorchReader *torch;
};

RkStackReader *rk_stack_reader_new(const char *program)
{
    RkStackReader *reader = g_new(RkStackReader, 1);
    *reader = (RkStackReader){rk_module_cache_new(program), rk_source_cache_new(), rk_glue_new()};
    reader->python_finder = rk_python_finder_new(reader->modules);
    reader->envelopes = rk_envelope_reader_new(reader->modules);
    reader->children = rk_child_log_new();
    reader->torch = rk_torch_reader_new(reader->modules, reader->python_finder);
    return reader;
}

void rk_stack_reader_free(RkStackReader *reader)
{
    if (reader) {
        rk_envelope_reader_free(reader->envelopes);
        rk_torch_reader_free(reader->torch);
        rk_python_finder_free(reader->python_finder);
        rk_child_log_free(reader->children);
        rk_glue_free(reader->glue);
        rk_module_cache_free(reader->modules);
        rk_source_cache_free(reader->sources);
        g_free(reader);
    }
}

RkModuleCache *rk_stack_reader_modules(const RkStackReader *reader)
{
    return reader->modules;
}

RkSourceCache *rk_stack_reader_sources(const RkStackReader *reader)
{
    return reader->sources;
}

RkGlue *rk_stack_reader_glue(const RkStackReader *reader)
{
    return reader->glue;
}

RkPythonFinder *rk_stack_reader_python_finder(const RkStackReader *reader)
{
    return reader->python_finder;
}

RkTorchReader *rk_stack_reader_torch(const RkStackReader *reader)
{
    return reader->torch;
}

RkChildLog *rk_stack_reader_child_log(const RkStackReader *reader)
{
    return reader->children;
}

static void capture_python(void *python, RkMemory *memory)
{
    rk_python_capture(python, memory);
    // Looking for tasks would lengthen the pause of the many programs that only import asyncio.
    if (rk_python_runs_event_loop(python)) {
        rk_python_capture_tasks(python);
    }
}

void rk_stack_reader_prepare(RkStackReader *reader, RkSnapshot *snapshot, bool with_locals)
{
    RkInterpreter interpreter = snapshot->obstacle.cause
                                    ? (RkInterpreter){0}
                                    : rk_python_finder_find(reader->python_finder, snapshot);
    if (interpreter.module) {
        snapshot->extra_read =
            (RkExtraRead){capture_python, rk_python_new(&interpreter, with_locals),
                          (GDestroyNotify)rk_python_free};
    }
    rk_torch_reader_prepare(reader->torch, snapshot);
}

static const char *name_thread(const RkSnapshot *snapshot, pid_t tid, const char *process_name,
                               const RkPythonThread *python)
{
    if (tid == snapshot->pid) {
        return rk_text_intern("main");
    }
    g_autofree char *comm = process_name ? rk_proc_read_line(tid, "comm") : NULL;
    const char *name = python && python->name               ? python->name
                       : g_strcmp0(comm, process_name) != 0 ? comm
                                                            : NULL;
    return rk_text_intern(name && *name && !g_str_equal(name, "main") ? name : "thread");
}

static void check_for_lines(const RkStackBuilder *builder, const RkStack *stack)
{
    const RkFrame *place = rk_stack_activity(stack).place;
    if (place && !rk_frame_is_in_source(place) && place->module == stack->program &&
        !place->guessed && !stack->child && !stack->note && !builder->is_program_explained) {
        rk_stack_builder_note(
            builder,
            rk_text_intern_printf("%s has no line tables; build it with -g, or install its "
                                  "debug package",
                                  place->module));
    }
}

// Returns the RkThreadViews of the process.
static GArray *read_threads(RkStackBuilder *builder, const RkSubject *subject,
                            const RkPython *python)
{
    const RkSnapshot *snapshot = builder->snapshot;
    g_autofree char *process_name = snapshot->live_tid && snapshot->threads->len > 1
                                        ? rk_proc_read_line(snapshot->pid, "comm")
                                        : NULL;
    bool is_contained = rk_thread_inner_id(snapshot, snapshot->pid) != snapshot->pid;
    GArray *views = g_array_new(false, false, sizeof(RkThreadView));
    RK_FOREACH_VALUE (const RkThread, thread, snapshot->threads) {
        pid_t tid = is_contained ? rk_thread_inner_id(snapshot, thread->tid) : thread->tid;
        const RkPythonThread *script = python ? rk_python_find_thread(python, thread, tid) : NULL;
        RkStack *stack = rk_stack_new();
        rk_rank_set_add(stack->ranks, subject->rank);
        stack->thread = name_thread(snapshot, thread->tid, process_name, script);
        stack->program = builder->program;
        stack->pid = snapshot->pid;
        stack->child = subject->child;
        stack->failed = thread->tid == subject->failed_tid;
        stack->holds_gil = script && script->holds_gil;
        stack->mpi_thread = subject->ledger && rk_ledger_reader_is_mpi_thread(subject->ledger, tid);
        stack->note = thread->problem;
        if (!thread->problem) {
            rk_stack_builder_unwind(builder, thread, script, stack);
        }
        g_array_append_vals(views, &(RkThreadView){thread, stack, {.tid = tid}}, 1);
    }
    return views;
}

// A shell's or a build tool's children fail all the time, and the rank does not wait for those.
static bool may_miss_workers(const GArray *waiters)
{
    RK_FOREACH_VALUE (const RkWaiter, waiter, waiters) {
        if ((!waiter->is_child || waiter->is_pooled) &&
            (waiter->is_shared || waiter->foreign_owner || waiter->waits == RK_WAIT_PIPE_READ ||
             waiter->waits == RK_WAIT_CHILD)) {
            return true;
        }
    }
    return false;
}

static void read_waits(RkStackReader *reader, const RkSnapshot *snapshot, const RkSubject *subject,
                       const RkPython *python, GArray *views)
{
    rk_find_thread_waits(snapshot, python, views);
    if (subject->ledger) {
        rk_mark_parked_threads(views, rk_ledger_reader_futex_history(subject->ledger), snapshot,
                               reader->modules);
    }
    rk_list_waiters(views, subject->waiters);
    if (subject->deaths && ((python && !subject->child) || may_miss_workers(subject->waiters))) {
        g_array_set_size(subject->deaths, 0);
        rk_list_dead_children(snapshot, reader->modules, reader->children, subject->deaths);
    }
    if (subject->stuck) {
        *subject->stuck = rk_find_stuck_handler(views, snapshot, reader->modules);
    }
}

// Tasks that the program has not named merge, as threads without a name do.
static const char *name_task(const char *name)
{
    return name && g_regex_match_simple("^Task-\\d+$", name, 0, 0) ? NULL : name;
}

static void add_tasks(const RkStackBuilder *builder, const RkSubject *subject,
                      const RkPython *python, RkReport *report)
{
    RK_FOREACH_VALUE (const RkPythonTask, task, python->tasks) {
        RkStack *stack = rk_stack_new();
        rk_rank_set_add(stack->ranks, subject->rank);
        stack->thread = name_task(task->name);
        stack->program = builder->program;
        stack->pid = builder->snapshot->pid;
        stack->child = subject->child;
        stack->task_state = task->state;
        stack->awaited_task = task->awaited;
        g_array_append_vals(stack->frames, task->frames->data, task->frames->len);
        rk_glue_mark(builder->glue, stack->frames, NULL);
        RK_FOREACH_VALUE (RkFrame, frame, stack->frames) {
            rk_frame_quote_script(builder->sources, frame, builder->snapshot->live_tid);
        }
        rk_report_add_stack(report, stack);
    }
    if (python->has_more_tasks) {
        rk_stack_builder_note(builder, rk_text_intern_printf("only %u of asyncio's tasks are shown",
                                                             python->tasks->len));
    }
}

static bool add_groups(RkStackReader *reader, const RkSnapshot *snapshot, uint32_t rank,
                       RkReport *report)
{
    RkRankLedger *record = rk_read_groups_with_sites(reader->torch, reader->glue, reader->sources,
                                                     snapshot, rank, false);
    if (record) {
        rk_group_context_add(record, snapshot->extra_read.read ? NULL : snapshot->extra_read.data,
                             reader->sources, snapshot->live_tid ? snapshot->pid : 0);
        g_ptr_array_add(report->group_records, record);
        rk_memory_close(snapshot->memory);
    }
    return record;
}

void rk_stack_reader_read(RkStackReader *reader, const RkSnapshot *snapshot,
                          const RkSubject *subject, RkReport *report)
{
    const char *path = snapshot->executable;
    RkStackBuilder builder = {
        reader->modules,   reader->sources,
        reader->glue,      snapshot,
        report->notes,     subject->rank,
        subject->complete, rk_text_intern(path ? rk_text_basename(path) : NULL)};
    g_array_set_size(subject->waiters, 0);
    bool has_groups = !subject->child && add_groups(reader, snapshot, subject->rank, report);
    RkObstacle obstacle = snapshot->obstacle;
    if (obstacle.cause) {
        if (!subject->child) {
            rk_labels_add_rank_cause(report->unreached, subject->rank, obstacle.cause,
                                     obstacle.reason);
        } else if (obstacle.cause != RK_UNREACHED_EXITED) {
            rk_stack_builder_note(
                &builder, rk_text_intern_printf("a child was not read: %s", obstacle.reason));
        }
        return;
    }
    RkPython *python = snapshot->extra_read.read ? NULL : snapshot->extra_read.data;
    if (python) {
        builder.interpreter = rk_module_name(python->interpreter.module);
        rk_python_name_threads(python);
        rk_stack_builder_note(&builder, python->interpreter.doubt);
    }
    if (python && python->tasks) {
        add_tasks(&builder, subject, python, report);
    }
    rk_stack_builder_note(&builder, rk_glue_problem(reader->glue));
    RkRankLedger *nccl = has_groups || subject->child ? NULL : rk_read_nccl_with_sites(&builder);
    if (nccl) {
        g_ptr_array_add(report->group_records, nccl);
    }
    g_autoptr(GArray) views = read_threads(&builder, subject, python);
    read_waits(reader, snapshot, subject, python, views);
    RkClueReader clues;
    rk_clue_reader_init(&clues, reader, reader->modules, snapshot, subject, report);
    rk_clue_reader_add_returned(&clues);
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        rk_clue_reader_add_thread(&clues, view->thread, view->stack);
        g_autoptr(GArray) envelopes = g_array_new(false, true, sizeof(RkEnvelope));
        rk_envelope_reader_read(reader->envelopes, snapshot, view->thread, view->stack, envelopes);
        RK_FOREACH_VALUE (const RkEnvelope, envelope, envelopes) {
            rk_report_add_envelope(report, envelope);
        }
        if (rk_stack_is_main(view->stack)) {
            check_for_lines(&builder, view->stack);
        }
        if (subject->locals) {
            rk_native_locals_read(&builder, view->thread, view->stack);
        } else {
            rk_native_locals_read_if_failed(&builder, view->thread, view->stack, report);
        }
        rk_report_add_stack(report, view->stack);
    }
    rk_memory_close(snapshot->memory);
}

void rk_stack_reader_keep_groups(RkStackReader *reader, pid_t pid, uint32_t rank)
{
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(pid);
    rk_rank_ledger_free(rk_read_groups_with_sites(reader->torch, reader->glue, reader->sources,
                                                  snapshot, rank, true));
}

void rk_stack_reader_add_traceback(RkStackReader *reader, const RkStack *traceback,
                                   bool with_locals, RkReport *report)
{
    RkStack *stack = rk_stack_copy(traceback);
    rk_glue_mark(reader->glue, stack->frames, NULL);
    RK_FOREACH_VALUE (RkFrame, frame, stack->frames) {
        rk_frame_quote_script(reader->sources, frame, stack->pid);
    }
    rk_blamed_frame_take_from_traceback(report, stack);
    for (size_t i = 0; !with_locals && i < stack->frames->len; i++) {
        rk_frame_set_locals(rk_frames_at(stack->frames, i), NULL);
    }
    rk_report_add_stack(report, stack);
}

bool rk_stacks_need_second_snapshot(const RkSnapshot *snapshot, const RkReport *report)
{
    bool is_doubtful = rk_memory_late_reads(snapshot->memory) > 0;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
            is_doubtful |= stack->note || (!frame->module && frame->address &&
                                           !rk_maps_has_code(snapshot->maps, frame->address));
        }
    }
    return is_doubtful;
}
