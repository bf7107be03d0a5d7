#include "node/stacks/native_locals.h"

#include "node/runtimes/blamed_frame.h"
#include "node/runtimes/failure_signs.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/frame_locals.h"
#include "node/symbols/frame_pointer.h"
#include "node/symbols/statement.h"

enum {
    MAX_MACHINE_FRAMES = 1024,
    MAX_FRAMES = 32,
    CLOSELY_READ_FRAMES = 2, // Finding a whole statement and the globals in it is slow.
};

typedef struct {
    const RkStackBuilder *builder;
    const RkThread *thread;
    RkStack *stack;
    size_t unmatched; // The frames of the stack from this one on have been dealt with.
    size_t unfolded;  // From this one on, each is a single call and no folded recursion.
    size_t n_read, max_frames;
} Reader;

static GArray *unwind(const RkStackBuilder *builder, const RkRegisters *registers)
{
    GArray *frames = g_array_new(false, false, sizeof(RkMachineFrame));
    RkUnwinder unwinder = rk_unwinder_start(builder->modules, builder->snapshot, registers);
    do {
        // A thread that was read in its sleep came without one.
        if (unwinder.rules && !rk_registers_has(&unwinder.frame.registers, rk_arch.frame_pointer) &&
            !rk_module_is_runtime(rk_module_name(unwinder.frame.module))) {
            rk_unwinder_find_frame_pointer(&unwinder, rk_unwinder_step);
        }
        g_array_append_val(frames, unwinder.frame);
    } while (frames->len < MAX_MACHINE_FRAMES && rk_unwinder_step(&unwinder));
    return frames;
}

// A failed thread has the general registers of its fault, but may since have entered a handler. So
// @wanted is looked for on the stack that the thread had when it was copied.
static RkVectorRegisters find_vectors(const Reader *reader, const RkMachineFrame *wanted)
{
    RkVectorRegisters vectors = reader->thread->vectors;
    if (!wanted->exact || !vectors.are_known) {
        return (RkVectorRegisters){0};
    }
    g_autoptr(GArray) frames = unwind(reader->builder, &reader->thread->registers_with_vectors);
    for (size_t i = 0; i < frames->len; i++) {
        const RkMachineFrame *frame = &g_array_index(frames, RkMachineFrame, i);
        if (frame->exact && frame->registers.pc == wanted->registers.pc &&
            rk_registers_sp(&frame->registers) == rk_registers_sp(&wanted->registers)) {
            if (i > 0) {
                rk_vector_registers_from_signal_frame(&vectors, reader->builder->snapshot->memory,
                                                      rk_registers_sp(&frame[-1].registers));
            }
            return vectors;
        }
    }
    return (RkVectorRegisters){0};
}

// Finds the next frame of the stack, outwards, that is at @place. The stack has further frames,
// such as Python's.
static RkFrame *match(Reader *reader, const RkFrame *place)
{
    for (size_t i = reader->unmatched; i-- > 0;) {
        RkFrame *frame = rk_frames_at(reader->stack->frames, i);
        if (frame->function == place->function && frame->module == place->module &&
            frame->inlined == place->inlined) {
            reader->unmatched = i;
            return frame;
        }
    }
    return NULL;
}

static void read_frame(Reader *reader, RkFrameState *state, unsigned inline_depth, RkFrame *frame)
{
    const RkStackBuilder *builder = reader->builder;
    // A file that has changed since the build is not quoted, and names other variables.
    bool is_close = reader->n_read++ < CLOSELY_READ_FRAMES;
    const char *source =
        frame->source && is_close
            ? rk_source_cache_read(builder->sources, frame->file, builder->snapshot->live_tid)
            : NULL;
    g_auto(RkStatement) statement = rk_statement_read(source, frame->file, frame->line, true);
    g_autofree char *locals = rk_frame_locals_format(
        state,
        &(RkLocalsPlace){inline_depth, frame->line, statement.code ? statement.code : frame->source,
                         is_close, statement.code ? statement.first_line : 0});
    rk_frame_set_locals(frame, locals);
}

static void read_machine_frame(Reader *reader, const RkMachineFrame *frames, size_t n_frames)
{
    if (!frames->module || frames->signal || rk_module_is_runtime(rk_module_name(frames->module))) {
        return;
    }
    const GArray *calls = rk_module_describe(frames->module, frames->address, true);
    RkFrameState state;
    bool has_dwarf = rk_frame_state_init(&state, reader->builder->snapshot, frames, n_frames);
    RkVectorRegisters vectors = has_dwarf ? find_vectors(reader, frames) : (RkVectorRegisters){0};
    state.vectors = &vectors;
    for (size_t depth = calls->len; depth-- > 0 && reader->n_read < reader->max_frames;) {
        RkFrame *frame = match(reader, rk_frames_at(calls, depth));
        if (frame && has_dwarf && frame->line && rk_frame_is_users(reader->stack, frame)) {
            read_frame(reader, &state, depth, frame);
        }
        // Beyond a folded recursion, the stack's frames no longer pair off with the machine's.
        if (reader->unmatched < reader->unfolded) {
            reader->max_frames = 0;
        }
    }
}

static void read_frames(const RkStackBuilder *builder, const RkThread *thread, RkStack *stack,
                        size_t max_frames)
{
    if (thread->problem || rk_stack_is_idle_library_thread(stack)) {
        return;
    }
    Reader reader = {builder, thread, stack, stack->frames->len, .max_frames = max_frames};
    for (size_t i = 0; i < stack->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (frame->repeats || frame->omitted) {
            reader.unfolded = i + MAX(frame->period, 1);
        }
    }
    g_autoptr(GArray) frames = unwind(builder, &thread->registers);
    for (size_t i = 0; i < frames->len && reader.n_read < reader.max_frames; i++) {
        read_machine_frame(&reader, &g_array_index(frames, RkMachineFrame, i), frames->len - i);
    }
}

void rk_native_locals_read(const RkStackBuilder *builder, const RkThread *thread, RkStack *stack)
{
    read_frames(builder, thread, stack, MAX_FRAMES);
}

void rk_native_locals_read_if_failed(const RkStackBuilder *builder, const RkThread *thread,
                                     RkStack *stack, RkReport *report)
{
    // A rank that has asked the launcher to end the job is to blame, though another may end first.
    const RkFailureSign *sign = stack->failed ? NULL : rk_stack_find_failure_sign(stack);
    if (stack->failed || (sign && sign->ends_job)) {
        read_frames(builder, thread, stack, RK_BLAMED_FRAMES);
        rk_blamed_frame_add(report->variables, builder->rank, stack, rk_stack_activity(stack).place,
                            false);
    }
    RK_FOREACH_VALUE (RkFrame, frame, stack->frames) {
        rk_frame_set_locals(frame, NULL);
    }
}
