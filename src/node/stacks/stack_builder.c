#include "node/stacks/stack_builder.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/runtimes/cxx_exceptions.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/origin.h"
#include "node/stacks/frame_details.h"
#include "node/symbols/call_line.h"
#include "node/symbols/callee.h"

#include <string.h>

void rk_stack_builder_note(const RkStackBuilder *builder, const char *text)
{
    if (text) {
        rk_labels_add_rank(builder->notes, builder->rank, NULL, text);
    }
}

static void quote_scripts(const RkStackBuilder *builder, GArray *frames)
{
    RK_FOREACH_VALUE (RkFrame, frame, frames) {
        if (!rk_frame_quote_script(builder->sources, frame, builder->snapshot->live_tid)) {
            rk_stack_builder_note(
                builder,
                rk_text_intern_printf(
                    "%s has changed since the process started, so its lines are not quoted",
                    frame->file));
        }
    }
}

static void add_source(const RkStackBuilder *builder, RkFrame *frame, const RkModule *module)
{
    if (rk_frame_is_users_line(frame) &&
        !rk_frame_quote(builder->sources, frame, builder->snapshot->live_tid,
                        rk_module_modified_us(module))) {
        rk_stack_builder_note(
            builder, rk_text_intern_printf("%s has changed since %s was built, so its lines "
                                           "are not quoted",
                                           frame->file, frame->module));
    }
}

static bool is_part_of_python(const RkStackBuilder *builder, const RkMachineFrame *machine)
{
    const RkMapping *mapping =
        builder->interpreter ? rk_maps_find(builder->snapshot->maps, machine->registers.pc) : NULL;
    return mapping && rk_path_is_python_stdlib_module(mapping->path);
}

// Returns the subroutine of MPI, or of another shared library that is no runtime, which @machine
// has called itself; or NULL.
static const char *find_library_callee(const RkStackBuilder *builder, const RkMachineFrame *machine)
{
    const RkFrame *callee = rk_find_callee(builder->modules, builder->snapshot, machine);
    uint64_t direct = callee ? 0
                             : rk_arch_find_direct_callee(machine->address + 1, rk_read_module_code,
                                                          machine->module);
    if (direct) {
        callee = rk_frames_at(rk_module_describe(machine->module, direct, false), 0);
    }
    RkMpiCall call;
    bool is_runtime = callee && rk_module_is_runtime(callee->module);
    if (callee && rk_mpi_call_from_function(callee->function, is_runtime, &call)) {
        return call.name;
    }
    return callee && !direct && !is_runtime && rk_text_matches(callee->language, "fortran")
               ? callee->function
               : NULL;
}

// @frame is a copy of @described, the innermost frame of @machine; see call_line.h.
static void mend_fortran_line(const RkStackBuilder *builder, const RkMachineFrame *machine,
                              const RkFrame *described, RkFrame *frame)
{
    int64_t *line = rk_source_cache_true_line(builder->sources, described);
    if (*line < 0) {
        const char *callee = find_library_callee(builder, machine);
        const char *source = frame->source ? rk_source_cache_read(builder->sources, frame->file,
                                                                  builder->snapshot->live_tid)
                                           : NULL;
        *line = callee ? rk_call_line_find(machine->module, machine->address, frame, source, callee)
                       : frame->line;
    }
    if (*line != frame->line) {
        frame->line = *line;
        frame->address = *line ? 0 : machine->address;
        frame->source = NULL;
        add_source(builder, frame, machine->module);
    }
}

// Appends the frames of @machine to @frames, innermost first.
static void describe(RkStackBuilder *builder, const RkMachineFrame *machine, GArray *frames)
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
    bool is_glue = is_part_of_python(builder, machine);
    bool is_runtime = is_glue || rk_module_is_runtime(rk_module_name(module));
    const GArray *calls =
        rk_module_describe(module, machine->address, builder->complete || !is_runtime);
    rk_stack_builder_note(builder, rk_module_problem(module));
    if (rk_module_name(module) == builder->program && rk_module_problem(module)) {
        builder->is_program_explained = true;
    }
    for (size_t i = calls->len; i-- > 0;) {
        RkFrame frame = *rk_frames_at(calls, i);
        frame.guessed = machine->guessed;
        frame.glue = is_glue;
        if (!is_runtime) {
            add_source(builder, &frame, module);
        }
        if (i + 1 == calls->len && !machine->exact && frame.line && !is_runtime &&
            rk_text_matches(frame.language, "fortran")) {
            mend_fortran_line(builder, machine, rk_frames_at(calls, i), &frame);
        }
        g_array_append_val(frames, frame);
    }
}

// OpenMP's entry points end in tail calls, and so are missing from the stack. Only the caller's
// call instruction shows whether the thread is at a barrier, a lock or the end of a region.
static void restore_openmp_call(const RkStackBuilder *builder, const RkMachineFrame *caller,
                                GArray *frames)
{
    const RkFrame *callee = frames->len ? rk_frames_at(frames, frames->len - 1) : NULL;
    if (!callee || !rk_module_is_openmp(callee->module) || !caller->module ||
        rk_module_is_runtime(rk_module_name(caller->module))) {
        return;
    }
    const RkFrame *called = rk_find_callee(builder->modules, builder->snapshot, caller);
    if (called && called->function && called->function != callee->function &&
        called->module == callee->module) {
        g_array_append_vals(frames, called, 1);
    }
}

static bool is_in_mpi(const GArray *frames)
{
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (!rk_module_is_runtime(frame->module)) {
            return false;
        }
        if (rk_module_is_mpi_interface(frame->module) ||
            rk_text_matches(frame->module, "librankle-preload.*")) {
            return true;
        }
    }
    return false;
}

// The same holds for many functions of the libraries that call MPI, and they are what the user
// wrote. @callee is the frame that @caller seems to have called.
static void restore_library_call(const RkStackBuilder *builder, const RkMachineFrame *caller,
                                 const RkMachineFrame *callee, GArray *frames)
{
    if (!caller->module || !callee->module || caller->module == callee->module ||
        rk_module_is_runtime(rk_module_name(caller->module)) || !is_in_mpi(frames)) {
        return;
    }
    const RkFrame *called = rk_find_callee(builder->modules, builder->snapshot, caller);
    const RkFrame *seen =
        rk_frames_at(rk_module_describe(callee->module, callee->address, false), 0);
    if (called && called->function && called->function != seen->function &&
        !rk_module_is_runtime(called->module)) {
        g_array_append_vals(frames, called, 1);
    }
}

static bool is_mpi_call(const RkFrame *frame)
{
    RkMpiCall call;
    return frame && rk_text_matches(frame->module, rk_mpi_module_patterns()) &&
           rk_mpi_call_from_function(frame->function, true, &call);
}

// MPI's own functions, too, may end in a jump to code that is nameless or has an internal name.
static void restore_mpi_call(const RkStackBuilder *builder, const RkMachineFrame *caller,
                             GArray *frames)
{
    const RkFrame *seen = frames->len ? rk_frames_at(frames, frames->len - 1) : NULL;
    if (!seen || !caller->module || !rk_module_is_runtime(seen->module) ||
        rk_module_is_runtime(rk_module_name(caller->module)) || is_mpi_call(seen)) {
        return;
    }
    const RkFrame *called = rk_find_callee(builder->modules, builder->snapshot, caller);
    if (is_mpi_call(called)) {
        g_array_append_vals(frames, called, 1);
    }
}

// The preload library's code that stands in for the kernel or the C library; see
// common/rank_interface/fallback.h and rank/preload/prints.h.
static bool is_fallback(const RkMachineFrame *machine)
{
    if (!machine->module ||
        !rk_text_matches(rk_module_name(machine->module), "librankle-preload.*")) {
        return false;
    }
    const RkFrame *frame =
        rk_frames_at(rk_module_describe(machine->module, machine->address, false), 0);
    return rk_text_matches(frame->function,
                           "rk_fallback_* rk_failure_stops_offer_exit _exit _Exit rk_prints_* "
                           "vfprintf __vfprintf_chk puts fputs fwrite");
}

// Fills @frames and @spans, innermost first. Returns why they end early, or NULL.
static const char *unwind(RkStackBuilder *builder, const RkThread *thread, GArray *frames,
                          GArray *spans)
{
    RkUnwinder unwinder =
        rk_unwinder_start(builder->modules, builder->snapshot, &thread->registers);
    RkMachineFrame last = {0};
    size_t last_start = 0;
    bool follows_fallback = false;
    size_t n_handler_frames = 0, n_handler_spans = 0;
    do {
        const RkMachineFrame *machine = &unwinder.frame;
        // The fallback code and its callees are left out. The frames of a signal handler of the
        // program's that has interrupted that code are kept.
        follows_fallback = is_fallback(machine) || (follows_fallback && machine->signal);
        if (follows_fallback) {
            g_array_set_size(frames, n_handler_frames);
            g_array_set_size(spans, n_handler_spans);
            last = (RkMachineFrame){0};
            continue;
        }
        size_t start = frames->len;
        if (start && machine->module == last.module && machine->address == last.address &&
            machine->guessed == last.guessed) {
            // A recursion may be 100,000 deep, so the last frames are copied rather than looked up.
            g_array_set_size(frames, 2 * start - last_start);
            memcpy(rk_frames_at(frames, start), rk_frames_at(frames, last_start),
                   (start - last_start) * sizeof(RkFrame));
        } else {
            restore_openmp_call(builder, machine, frames);
            restore_mpi_call(builder, machine, frames);
            restore_library_call(builder, machine, &last, frames);
            start = frames->len;
            describe(builder, machine, frames);
        }
        g_array_append_vals(spans, &(RkSpan){rk_registers_sp(&machine->registers), frames->len - 1},
                            1);
        if (machine->signal) {
            n_handler_frames = frames->len;
            n_handler_spans = spans->len;
        }
        last = *machine;
        last_start = start;
    } while (rk_unwinder_step(&unwinder));
    return unwinder.problem;
}

// Returns the outermost destructor, which is the one that an exception would have run; or NULL.
static RkFrame *find_destructor(const GArray *frames)
{
    RK_FOREACH_VALUE (RkFrame, frame, frames) {
        if (rk_frame_is_destructor(frame)) {
            return frame;
        }
    }
    return NULL;
}

void rk_stack_builder_describe_path(RkStackBuilder *builder, const RkCallPath *path, RkStack *stack)
{
    GArray *frames = stack->frames;
    RkMachineFrame last = {0};
    for (size_t i = path->n_addresses; i-- > 0;) {
        RkMachineFrame machine = {.registers.pc = path->addresses[i]};
        machine.module = rk_module_cache_locate(builder->modules, builder->snapshot,
                                                path->addresses[i] - 1, &machine.address);
        restore_library_call(builder, &machine, &last, frames);
        describe(builder, &machine, frames);
        last = machine;
    }
    rk_frames_merge(frames, &(RkFrameMerge){builder->glue, builder->interpreter});
    // Python's frames go in one piece, inside the innermost frame of the interpreter.
    size_t at = frames->len;
    while (at > 0 && rk_frames_at(frames, at - 1)->module != builder->interpreter) {
        at--;
    }
    g_array_insert_vals(frames, at, path->python->data, path->python->len);
    rk_glue_mark(builder->glue, frames, builder->interpreter);
    quote_scripts(builder, frames);
    RkFrame *destructor = path->is_unwinding ? find_destructor(frames) : NULL;
    if (destructor) {
        destructor->unwinding = true;
    }
}

void rk_stack_builder_unwind(RkStackBuilder *builder, const RkThread *thread,
                             const RkPythonThread *python, RkStack *stack)
{
    RkMemory *memory = builder->snapshot->memory;
    size_t late_before = rk_memory_late_reads(memory);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(RkSpan));
    stack->note = unwind(builder, thread, stack->frames, spans);
    const char *disorder =
        rk_frames_merge(stack->frames, &(RkFrameMerge){builder->glue, builder->interpreter, python,
                                                       spans, .limits_depth = true});
    stack->note = stack->note ? stack->note : disorder;
    if (rk_memory_late_reads(memory) > late_before && !stack->note) {
        stack->note = rk_text_intern("its outer frames were read after it had resumed");
    }
    quote_scripts(builder, stack->frames);
    RkFrame *destructor = find_destructor(stack->frames);
    if (destructor) {
        destructor->unwinding =
            rk_thread_has_uncaught_exception(builder->modules, builder->snapshot, thread);
    }
}
