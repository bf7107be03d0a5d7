#include "node/control/python_frames.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/own_code.h"
#include "node/control/post_mortem.h"
#include "node/control/python_link.h"
#include "node/runtimes/frame_roles.h"
#include "node/stacks/frame_details.h"
#include "node/target/core_file.h"

int rk_native_stack_find_python(const RkNativeStack *stack)
{
    RK_FOREACH_VALUE (const RkNativeFrame, frame, stack->frames) {
        if (rk_text_matches(frame->function, "_PyEval_EvalFrameDefault* _TAIL_CALL_*")) {
            return frame->level;
        }
    }
    return -1;
}

static RkSnapshot *open_snapshot(const RkInferior *inferior)
{
    if (!inferior->core) {
        return rk_snapshot_prepare(inferior->pid);
    }
    g_autoptr(RkCore) core = rk_core_open(inferior->core, NULL);
    return core ? g_steal_pointer(&core->snapshot) : NULL;
}

// Returns the interpreter's threads, or NULL if there is none. @snapshot must outlive the result.
static RkPython *read_python(const RkPool *pool, RkSnapshot *snapshot)
{
    RkInterpreter interpreter = snapshot->maps && snapshot->memory
                                    ? rk_python_finder_find(pool->pythons, snapshot)
                                    : (RkInterpreter){0};
    RkPython *python = interpreter.module ? rk_python_new(&interpreter, false) : NULL;
    if (python) {
        rk_python_capture(python, snapshot->memory);
        python->heap->modules = pool->modules;
        python->heap->snapshot = snapshot;
    }
    return python;
}

// Returns the thread of @python that has the stack @native, or NULL. Appends the frames' @spans.
static const RkPythonThread *find_thread(const RkPython *python, const RkNativeStack *native,
                                         GArray *spans)
{
    const RkInspectOps *ops = native->inferior->backend->inspect;
    g_autofree uint64_t *pointers = g_new(uint64_t, native->frames->len);
    RkThread thread = {.registers.thread_pointer = ops->read_stack_pointers(native, pointers)};
    for (size_t level = 0; level < native->frames->len; level++) {
        g_array_append_vals(spans, &(RkSpan){pointers[level], level}, 1);
    }
    return rk_python_find_thread(python, &thread,
                                 rk_proc_inner_id(ops->find_tid(native->inferior, native->thread)));
}

// The debugger has no name for the code that a function of MPI's has jumped to, if that is
// stripped. @frames are those of @native, innermost first.
static void name_mpi_call(const RkNativeStack *native, GArray *frames)
{
    size_t level = frames->len;
    while (level > 0 && !rk_module_is_mpi_interface(rk_frames_at(frames, level - 1)->module)) {
        level--;
    }
    RkFrame *entry = level > 0 ? rk_frames_at(frames, level - 1) : NULL;
    g_autoptr(RkSnapshot) snapshot =
        entry && !entry->function ? open_snapshot(native->inferior) : NULL;
    uint64_t address, pc = snapshot ? rk_native_stack_at(native, level - 1)->address : 0;
    RkModule *module = snapshot ? rk_module_cache_locate(native->inferior->pool->modules, snapshot,
                                                         pc - (level > 1), &address)
                                : NULL;
    if (module) {
        entry->function = rk_frames_at(rk_module_describe(module, address, false), 0)->function;
    }
}

// Returns the RkFrames of @native and of @python, which may be NULL; outermost first. Sets @thread
// to the one whose Python frames those are, or to NULL.
static GArray *merge_frames(const RkNativeStack *native, const RkPython *python,
                            const RkPythonThread **thread)
{
    GArray *frames = rk_frames_new();
    RK_FOREACH_VALUE (const RkNativeFrame, listed, native->frames) {
        RkFrame frame = rk_frame_from_native(native->inferior, listed);
        g_array_append_val(frames, frame);
    }
    name_mpi_call(native, frames);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(RkSpan));
    RkFrameMerge merge = {native->inferior->pool->glue, .spans = spans};
    if (python) {
        merge.interpreter = rk_module_name(python->interpreter.module);
        merge.python = find_thread(python, native, spans);
    }
    rk_frames_merge(frames, &merge);
    *thread = merge.python;
    return frames;
}

static RkMixedStack list_traceback(const RkPostMortem *post_mortem)
{
    RkMixedStack stack = {g_array_new(false, false, sizeof(RkMixedFrame)), post_mortem->n_earlier,
                          .has_python = true};
    RK_FOREACH_VALUE (const RkFrame, frame, post_mortem->frames) {
        RkMixedFrame mixed = {*frame, .python_level = (int)stack.frames->len};
        g_array_append_val(stack.frames, mixed);
    }
    return stack;
}

RkMixedStack rk_mixed_stack_from_native(const RkNativeStack *native)
{
    const RkInferior *inferior = native->inferior;
    const RkPostMortem *post_mortem = rk_post_mortem_find(inferior, native->thread);
    if (post_mortem) {
        return list_traceback(post_mortem);
    }
    RkSnapshot *snapshot =
        rk_native_stack_find_python(native) >= 0 ? open_snapshot(inferior) : NULL;
    RkPython *python = snapshot ? read_python(inferior->pool, snapshot) : NULL;
    const RkPythonThread *thread;
    g_autoptr(GArray) frames = merge_frames(native, python, &thread);
    RkMixedStack stack = {g_array_new(false, false, sizeof(RkMixedFrame)),
                          .has_threads = python && python->threads->len > 1,
                          .ends_in_users_code =
                              rk_native_frame_is_users(inferior, rk_native_stack_at(native, 0)),
                          .snapshot = snapshot, .python = python};
    int level = 0, python_level = 0;
    size_t n_python = 0;
    for (size_t i = frames->len; i-- > 0;) {
        const RkFrame *frame = rk_frames_at(frames, i);
        bool is_python = rk_frame_is_python(frame);
        RkMixedFrame mixed = {*frame, *rk_native_stack_at(native, level),
                              is_python ? python_level : -1};
        if (is_python && thread && n_python < thread->frames->len) {
            mixed.python = &g_array_index(thread->frames, RkPythonFrame, n_python++);
        }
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
    g_clear_pointer(&stack->python, rk_python_free);
    g_clear_pointer(&stack->snapshot, rk_snapshot_free);
}

RkMixedStack rk_mixed_stack_read_interpreter(const RkInferior *inferior)
{
    RkSnapshot *snapshot = open_snapshot(inferior);
    return (RkMixedStack){g_array_new(false, false, sizeof(RkMixedFrame)), .snapshot = snapshot,
                          .python = snapshot ? read_python(inferior->pool, snapshot) : NULL};
}

const char *rk_python_read_thread_name(RkInferior *inferior, int thread)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_interpreter(inferior);
    if (!stack.python) {
        return NULL;
    }
    rk_python_name_threads(stack.python);
    g_autoptr(RkNativeStack) frameless = rk_native_stack_new(inferior, thread);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(RkSpan));
    const RkPythonThread *found = find_thread(stack.python, frameless, spans);
    return found ? found->name : NULL;
}

const RkMixedFrame *rk_mixed_stack_find_selected(const RkMixedStack *stack,
                                                 const RkInferior *inferior)
{
    bool is_python = rk_frame_is_python(&inferior->place);
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack->frames) {
        if (is_python ? mixed->python_level == inferior->python_level && !mixed->frame.glue
                      : mixed->python_level < 0 && mixed->native.level == inferior->frame) {
            return mixed;
        }
    }
    return NULL;
}

int rk_python_find_native_caller(RkInferior *inferior)
{
    // Reading the mixed stack is slow, and needless unless one of the user's libraries is loaded.
    if (!rk_own_code_has_library(inferior)) {
        return 0;
    }
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_selected(inferior);
    const RkMixedFrame *mixed = rk_mixed_stack_find_selected(&stack, inferior),
                       *end = (RkMixedFrame *)stack.frames->data + stack.frames->len;
    while (mixed && ++mixed < end && mixed->python_level < 0) {
        if (rk_own_code_has_frame(inferior, &mixed->frame)) {
            return mixed->native.level;
        }
    }
    return 0;
}

bool rk_python_is_further_in(RkInferior *inferior)
{
    if (!rk_python_takes_requests(inferior) || inferior->frame == 0) {
        return false;
    }
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    int evaluator = rk_native_stack_find_python(stack);
    return evaluator >= 0 && evaluator < inferior->frame;
}
