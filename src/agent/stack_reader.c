#include "agent/stack_reader.h"

#include "base/scoped.h"
#include "base/text.h"
#include "runtimes/envelope_reader.h"
#include "runtimes/frame_roles.h"
#include "symbols/source_text.h"
#include "symbols/unwind.h"

#include <string.h>

struct RkStackReader {
    RkModuleCache *modules;
    RkSourceCache *sources;
    RkEnvelopeReader *envelopes;
};

// One call of rk_stack_reader_read().
typedef struct {
    RkStackReader *reader;
    const RkSnapshot *snapshot;
    const RkSubject *subject;
    RkReport *report;
    const char *program;
    bool is_program_explained; // A note already says why it has no lines.
} Reading;

RkStackReader *rk_stack_reader_new(const char *program)
{
    RkStackReader *reader = g_new(RkStackReader, 1);
    *reader = (RkStackReader){rk_module_cache_new(program), rk_source_cache_new()};
    reader->envelopes = rk_envelope_reader_new(reader->modules);
    return reader;
}

void rk_stack_reader_free(RkStackReader *reader)
{
    if (reader) {
        rk_envelope_reader_free(reader->envelopes);
        rk_module_cache_free(reader->modules);
        rk_source_cache_free(reader->sources);
        g_free(reader);
    }
}

RkModuleCache *rk_stack_reader_modules(const RkStackReader *reader)
{
    return reader->modules;
}

static void add_note(const Reading *reading, const char *text)
{
    if (text) {
        rk_labels_add_rank(reading->report->notes, reading->subject->rank, NULL, text);
    }
}

static void add_source(const Reading *reading, RkFrame *frame, const RkModule *module)
{
    if (frame->line && !rk_frame_is_runtime(frame) &&
        !rk_source_cache_fill(reading->reader->sources, frame, reading->snapshot->live_tid,
                              rk_module_modified_us(module))) {
        add_note(reading, rk_text_intern_printf("%s has changed since %s was built, so its lines "
                                                "are not quoted",
                                                frame->file, frame->module));
    }
}

// Appends the frames of @machine to @frames, innermost first.
static void describe(Reading *reading, const RkMachineFrame *machine, GArray *frames)
{
    RkModule *module = machine->module;
    if (!module || machine->signal) {
        RkFrame frame = {.module = module ? rk_module_name(module) : NULL,
                         .function =
                             machine->signal ? rk_text_intern("<signal handler called>") : NULL,
                         .address = machine->signal ? 0 : machine->registers.pc,
                         .signal = machine->signal,
                         .guessed = machine->guessed};
        g_array_append_val(frames, frame);
        return;
    }
    bool is_runtime = rk_module_is_runtime(rk_module_name(module));
    const GArray *calls =
        rk_module_describe(module, machine->address, reading->subject->complete || !is_runtime);
    add_note(reading, rk_module_problem(module));
    if (rk_module_name(module) == reading->program && rk_module_problem(module)) {
        reading->is_program_explained = true;
    }
    for (size_t i = calls->len; i-- > 0;) {
        RkFrame frame = *rk_frames_at(calls, i);
        frame.guessed = machine->guessed;
        if (!is_runtime) {
            add_source(reading, &frame, module);
        }
        g_array_append_val(frames, frame);
    }
}

static void reverse(GArray *frames)
{
    for (size_t i = 0; i < frames->len / 2; i++) {
        RkFrame held = *rk_frames_at(frames, i);
        *rk_frames_at(frames, i) = *rk_frames_at(frames, frames->len - 1 - i);
        *rk_frames_at(frames, frames->len - 1 - i) = held;
    }
}

static void unwind(Reading *reading, const RkThread *thread, RkStack *stack)
{
    const RkSnapshot *snapshot = reading->snapshot;
    size_t late_before = rk_memory_late_reads(snapshot->memory);
    RkUnwinder unwinder = rk_unwinder_start(reading->reader->modules, snapshot, &thread->registers);
    RkMachineFrame last = {0};
    size_t last_start = 0;
    do {
        const RkMachineFrame *machine = &unwinder.frame;
        size_t start = stack->frames->len;
        if (start && machine->module == last.module && machine->address == last.address &&
            machine->guessed == last.guessed) {
            // Recursion, perhaps 100,000 deep.
            g_array_set_size(stack->frames, 2 * start - last_start);
            memcpy(rk_frames_at(stack->frames, start), rk_frames_at(stack->frames, last_start),
                   (start - last_start) * sizeof(RkFrame));
        } else {
            describe(reading, machine, stack->frames);
        }
        last = *machine;
        last_start = start;
    } while (rk_unwinder_step(&unwinder));
    reverse(stack->frames);
    rk_frames_limit_depth(stack->frames);
    stack->note = unwinder.problem;
    if (rk_memory_late_reads(snapshot->memory) > late_before && !stack->note) {
        stack->note = rk_text_intern("its outer frames were read after it had resumed");
    }
}

static const char *name_thread(const RkSnapshot *snapshot, pid_t tid, const char *process_name)
{
    if (tid == snapshot->pid) {
        return rk_text_intern("main");
    }
    g_autofree char *name = process_name ? rk_proc_read_line(tid, "comm") : NULL;
    bool is_own = name && *name && !g_str_equal(name, process_name) && !g_str_equal(name, "main");
    return rk_text_intern(is_own ? name : "thread");
}

static void check_for_lines(const Reading *reading, const RkStack *stack)
{
    const RkFrame *place = rk_stack_activity(stack).place;
    if (place && !place->line && place->module == stack->program && !place->guessed &&
        !stack->child && !stack->note && !reading->is_program_explained) {
        add_note(reading,
                 rk_text_intern_printf("%s has no line tables; build it with -g, or install its "
                                       "debug package",
                                       place->module));
    }
}

void rk_stack_reader_read(RkStackReader *reader, const RkSnapshot *snapshot,
                          const RkSubject *subject, RkReport *report)
{
    const char *path = snapshot->executable;
    Reading reading = {reader, snapshot, subject, report,
                       rk_text_intern(path ? rk_text_basename(path) : NULL)};
    RkObstacle obstacle = snapshot->obstacle;
    if (obstacle.cause && !subject->child) {
        rk_labels_add_rank(report->unreached, subject->rank, obstacle.cause, obstacle.reason);
    } else if (obstacle.cause && !g_str_equal(obstacle.cause, "exited")) {
        add_note(&reading, rk_text_intern_printf("a child was not read: %s", obstacle.reason));
    }
    g_autofree char *process_name = snapshot->live_tid && snapshot->threads->len > 1
                                        ? rk_proc_read_line(snapshot->pid, "comm")
                                        : NULL;
    for (size_t i = 0; !obstacle.cause && i < snapshot->threads->len; i++) {
        const RkThread *thread = &g_array_index(snapshot->threads, RkThread, i);
        RkStack *stack = rk_stack_new();
        rk_rank_set_add(stack->ranks, subject->rank);
        stack->thread = name_thread(snapshot, thread->tid, process_name);
        stack->program = reading.program;
        stack->pid = snapshot->pid;
        stack->child = subject->child;
        stack->failed = thread->tid == subject->failed_tid;
        stack->note = thread->problem;
        if (!thread->problem) {
            unwind(&reading, thread, stack);
            rk_envelope_reader_read(reader->envelopes, snapshot, thread, stack, report->envelopes);
        }
        if (rk_stack_is_main(stack)) {
            check_for_lines(&reading, stack);
        }
        rk_report_add_stack(report, stack);
    }
    rk_memory_close(snapshot->memory);
}

bool rk_stacks_need_second_look(const RkSnapshot *snapshot, const RkReport *report)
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
