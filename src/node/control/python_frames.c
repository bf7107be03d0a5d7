#include "node/control/python_frames.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/extension_entries.h"
#include "node/gdb/frames.h"
#include "node/gdb/inspect.h"
#include "node/gdb/libraries.h"
#include "node/runtimes/python_stack.h"
#include "node/runtimes/step_roles.h"

int rk_python_find_evaluator(const json_t *frames)
{
    for (size_t i = 0; i < json_array_size(frames); i++) {
        if (rk_text_matches(rk_mi_text(json_array_get(frames, i), "func"),
                            "_PyEval_EvalFrameDefault* _TAIL_CALL_*")) {
            return (int)i;
        }
    }
    return -1;
}

static RkMiCall *ask_register(const RkInferior *inferior, size_t level, const char *name,
                              RkMiBatch *batch)
{
    return rk_gdb_send(inferior->instance->gdb, batch, NULL,
                       "-data-evaluate-expression --language c --thread %d --frame %zu "
                       "\"(unsigned long)$%s\"",
                       inferior->thread, level, name);
}

// Returns the number of Python's threads.
static size_t insert_python(RkInferior *inferior, GArray *frames)
{
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(inferior->pid);
    RkInterpreter interpreter = snapshot->maps && snapshot->memory
                                    ? rk_python_finder_find(inferior->pool->pythons, snapshot)
                                    : (RkInterpreter){0};
    if (!interpreter.module) {
        return 0;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (size_t level = 0; level < frames->len; level++) {
        ask_register(inferior, level, "sp", batch);
    }
    const RkMiCall *handle = ask_register(inferior, 0, rk_arch.thread_pointer_name, batch);
    rk_mi_batch_await(batch);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(RkSpan));
    for (size_t level = 0; level < frames->len; level++) {
        RkSpan span = {rk_mi_number(((RkMiCall *)batch->pdata[level])->result, "value"), level};
        g_array_append_val(spans, span);
    }
    g_autoptr(RkPython) python = rk_python_new(&interpreter, true);
    rk_python_capture(python, snapshot->memory);
    const RkPythonThread *thread = rk_python_find_thread(
        python, &(RkThread){.registers.thread_pointer = rk_mi_number(handle->result, "value")},
        rk_proc_inner_id(rk_inspect_find_tid(inferior, inferior->thread)));
    if (thread) {
        rk_python_interleave(thread, spans, frames);
    }
    return python->threads->len;
}

RkMixedStack rk_mixed_stack_read(RkInferior *inferior, const json_t *listed)
{
    RkMixedStack stack = {listed ? json_incref((json_t *)listed)
                                 : rk_libraries_read_stack(inferior),
                          g_array_new(false, false, sizeof(RkMixedFrame))};
    g_autoptr(GArray) frames = rk_frames_new();
    for (size_t i = 0; i < json_array_size(stack.listed); i++) {
        RkFrame frame = rk_frame_from_gdb(inferior, json_array_get(stack.listed, i));
        g_array_append_val(frames, frame);
    }
    stack.ends_in_users_code = rk_frame_of_gdb_is_users(inferior, json_array_get(stack.listed, 0));
    if (!inferior->instance->has_cores && rk_python_find_evaluator(stack.listed) >= 0) {
        stack.has_threads = insert_python(inferior, frames) > 1;
        rk_glue_mark(inferior->pool->glue, frames, NULL);
    }
    int level = 0, python_level = 0;
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        bool is_python = rk_frame_is_python(frame);
        RkMixedFrame mixed = {*frame, level, is_python ? python_level : -1};
        level += !is_python;
        // The helper's own frames will be gone when it next looks.
        python_level += is_python && !g_str_equal(frame->file, "<rankle>");
        stack.has_python |= is_python;
        g_array_append_val(stack.frames, mixed);
    }
    return stack;
}

void rk_mixed_stack_clear(RkMixedStack *stack)
{
    json_decref(stack->listed);
    g_array_unref(stack->frames);
}

const RkMixedFrame *rk_mixed_stack_find_selected(const RkMixedStack *stack,
                                                 const RkInferior *inferior)
{
    bool is_python = rk_frame_is_python(&inferior->place);
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack->frames) {
        if (is_python ? mixed->python_level == inferior->python.level && !mixed->frame.glue
                      : mixed->python_level < 0 && mixed->level == inferior->frame) {
            return mixed;
        }
    }
    return NULL;
}

// Only a library with lines can be such a caller, and looking costs a walk of both stacks.
static bool has_users_library(RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
        if (rk_extension_entries_lead_to(inferior, library->start)) {
            return true;
        }
    }
    return false;
}

int rk_python_find_native_caller(RkInferior *inferior)
{
    if (!has_users_library(inferior)) {
        return 0;
    }
    g_auto(RkMixedStack) stack = rk_mixed_stack_read(inferior, NULL);
    const RkMixedFrame *mixed = rk_mixed_stack_find_selected(&stack, inferior),
                       *end = (RkMixedFrame *)stack.frames->data + stack.frames->len;
    while (mixed && ++mixed < end && mixed->python_level < 0) {
        if (rk_step_role(&mixed->frame) == RK_STEP_GOAL) {
            return mixed->level;
        }
    }
    return 0;
}

bool rk_python_is_further_in(RkInferior *inferior)
{
    g_autoptr(json_t) frames =
        inferior->python.hook && inferior->frame > 0 ? rk_libraries_read_stack(inferior) : NULL;
    int evaluator = rk_python_find_evaluator(frames);
    return evaluator >= 0 && evaluator < inferior->frame;
}
