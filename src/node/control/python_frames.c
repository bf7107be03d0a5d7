#include "node/control/python_frames.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/extension_entries.h"
#include "node/gdb/stack_listing.h"
#include "node/runtimes/python_stack.h"
#include "node/runtimes/step_roles.h"

int rk_python_find_evaluator(const json_t *frames)
{
    g_autoptr(RkNativeStack) stack = rk_native_stack_new(NULL, 0);
    g_autoptr(json_t) result = json_pack("{s:O*}", "stack", frames);
    rk_native_stack_from_mi(stack, result);
    return rk_native_stack_find_python(stack);
}

int rk_native_stack_find_python(const RkNativeStack *stack)
{
    RK_FOREACH_VALUE (const RkNativeFrame, frame, stack->frames) {
        if (rk_text_matches(frame->function, "_PyEval_EvalFrameDefault* _TAIL_CALL_*")) {
            return frame->level;
        }
    }
    return -1;
}

// Inserts Python's frames among @frames, which are those of @native. Returns the number of
// Python's threads.
static size_t insert_python(const RkNativeStack *native, GArray *frames)
{
    RkInferior *inferior = native->inferior;
    const RkInspectOps *ops = inferior->backend->inspect;
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(inferior->pid);
    RkInterpreter interpreter = snapshot->maps && snapshot->memory
                                    ? rk_python_finder_find(inferior->pool->pythons, snapshot)
                                    : (RkInterpreter){0};
    if (!interpreter.module) {
        return 0;
    }
    g_autoptr(RkPython) python = rk_python_new(&interpreter, true);
    g_autofree uint64_t *pointers = g_new(uint64_t, frames->len);
    RkThread host = {.registers.thread_pointer = ops->read_stack_pointers(native, pointers)};
    pid_t tid = rk_proc_inner_id(ops->find_tid(inferior, native->thread));
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(RkSpan));
    for (size_t level = 0; level < frames->len; level++) {
        g_array_append_vals(spans, &(RkSpan){pointers[level], level}, 1);
    }
    rk_python_capture(python, snapshot->memory);
    const RkPythonThread *thread = rk_python_find_thread(python, &host, tid);
    if (thread) {
        rk_python_interleave(thread, spans, frames);
    }
    return python->threads->len;
}

RkMixedStack rk_mixed_stack_from_native(const RkNativeStack *native)
{
    RkInferior *inferior = native->inferior;
    RkMixedStack stack = {g_array_new(false, false, sizeof(RkMixedFrame)),
                          .ends_in_users_code =
                              rk_native_frame_is_users(inferior, rk_native_stack_at(native, 0))};
    g_autoptr(GArray) frames = rk_frames_new();
    RK_FOREACH_VALUE (const RkNativeFrame, listed, native->frames) {
        RkFrame frame = rk_frame_from_native(inferior, listed);
        g_array_append_val(frames, frame);
    }
    if (!inferior->instance->has_cores && rk_native_stack_find_python(native) >= 0) {
        stack.has_threads = insert_python(native, frames) > 1;
        rk_glue_mark(inferior->pool->glue, frames, NULL);
    }
    int level = 0, python_level = 0;
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        bool is_python = rk_frame_is_python(frame);
        RkMixedFrame mixed = {*frame, *rk_native_stack_at(native, level),
                              is_python ? python_level : -1};
        level += !is_python;
        // The frames of Rankle's Python helper will have returned before it is asked about a level.
        python_level += is_python && !g_str_equal(frame->file, "<rankle>");
        stack.has_python |= is_python;
        g_array_append_val(stack.frames, mixed);
    }
    return stack;
}

RkMixedStack rk_mixed_stack_read_selected(RkInferior *inferior)
{
    g_autoptr(RkNativeStack) native = rk_native_stack_read(inferior);
    return rk_mixed_stack_from_native(native);
}

void rk_mixed_stack_clear(RkMixedStack *stack)
{
    g_array_unref(stack->frames);
}

const RkMixedFrame *rk_mixed_stack_find_selected(const RkMixedStack *stack,
                                                 const RkInferior *inferior)
{
    bool is_python = rk_frame_is_python(&inferior->place);
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack->frames) {
        if (is_python ? mixed->python_level == inferior->python.level && !mixed->frame.glue
                      : mixed->python_level < 0 && mixed->native.level == inferior->frame) {
            return mixed;
        }
    }
    return NULL;
}

// Reading the mixed stack is slow, and needless unless one of the user's libraries is loaded.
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
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_selected(inferior);
    const RkMixedFrame *mixed = rk_mixed_stack_find_selected(&stack, inferior),
                       *end = (RkMixedFrame *)stack.frames->data + stack.frames->len;
    while (mixed && ++mixed < end && mixed->python_level < 0) {
        if (rk_step_role(&mixed->frame) == RK_STEP_GOAL) {
            return mixed->native.level;
        }
    }
    return 0;
}

bool rk_python_is_further_in(RkInferior *inferior)
{
    if (!inferior->python.hook || inferior->frame == 0) {
        return false;
    }
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    int evaluator = rk_native_stack_find_python(stack);
    return evaluator >= 0 && evaluator < inferior->frame;
}
