#include "node/control/thread_selection.h"

#include "common/base/scoped.h"
#include "node/backend/gpu.h"
#include "node/control/frame_selection.h"
#include "node/control/shown_frames.h"

void rk_threads_select(const GPtrArray *inferiors, uint32_t number, RkAnswers *answers)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        int id = rk_inferior_find_numbered_thread(inferior, number);
        if (id) {
            inferior->thread = id;
            rk_gpu_leave(inferior);
            rk_gpu_read_focus(inferior);
            g_ptr_array_add(chosen, inferior);
        } else {
            rk_inferior_refuse(inferior, answers, &rk_inspect_refusal_schema,
                               &(RkInspectRefusal){RK_INSPECT_NO_THREAD, .number = number});
        }
    }
    rk_frames_select_users(chosen, NULL);
    RK_FOREACH (RkInferior, inferior, chosen) {
        rk_frame_reply(inferior, answers);
    }
}

// A thread inherits its name, so that of the first thread is as good as none.
static char *read_own_name(const RkNativeStack *native, bool has_python)
{
    RkInferior *inferior = native->inferior;
    int first = g_array_index(inferior->threads, RkInferiorThread, 0).id;
    if (native->thread == first) {
        return NULL;
    }
    const char *in_python =
        has_python ? rk_python_read_thread_name(inferior, native->thread) : NULL;
    if (in_python) {
        return g_strdup(in_python);
    }
    const RkInspectOps *ops = inferior->backend->inspect;
    g_autofree char *name = ops->read_thread_name(inferior, native->thread),
                    *inherited = ops->read_thread_name(inferior, first);
    return g_strcmp0(name, inherited) == 0 ? NULL : g_steal_pointer(&name);
}

static void add_thread(RkThreadList *list, const RkNativeStack *native)
{
    const RkInferiorThread *known = rk_inferior_find_thread(native->inferior, native->thread);
    if (!known) {
        return;
    }
    uint32_t number = known->number;
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    const RkMixedFrame *mixed = rk_mixed_stack_find_users(&stack);
    RkFrame frame =
        mixed ? mixed->frame : rk_frame_from_native(native->inferior, &(RkNativeFrame){0});
    RkListedThread *thread = rk_schema_list_add(&rk_listed_thread_schema, &list->threads);
    *thread =
        (RkListedThread){number, native->thread == native->inferior->thread,
                         rk_place_from_frame(&frame), read_own_name(native, stack.has_python)};
}

// Adds the thread at @index of each inferior to its entry of @lists. Returns false if no inferior
// has so many threads.
static bool list_thread(const GPtrArray *inferiors, uint32_t index, RkThreadList *lists)
{
    g_autoptr(GPtrArray) stacks =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_native_stack_free);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    bool exists = false;
    for (size_t i = 0; i < inferiors->len; i++) {
        RkInferior *inferior = inferiors->pdata[i];
        const RkInferiorThread *thread =
            index < inferior->threads->len
                ? &g_array_index(inferior->threads, RkInferiorThread, index)
                : NULL;
        exists |= thread != NULL;
        if (thread && !thread->is_wave) {
            g_ptr_array_add(stacks, rk_native_stack_new(inferior, thread->id));
            g_ptr_array_add(targets, &lists[i]);
        }
    }
    if (stacks->len > 0) {
        ((RkInferior *)inferiors->pdata[0])->backend->inspect->list_frames(stacks);
    }
    for (size_t i = 0; i < stacks->len; i++) {
        add_thread(targets->pdata[i], stacks->pdata[i]);
    }
    return exists;
}

void rk_threads_list(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autofree RkThreadList *lists = g_new0(RkThreadList, inferiors->len);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_gpu_mark_waves(inferior);
        rk_gpu_leave(inferior);
    }
    for (uint32_t index = 0; list_thread(inferiors, index, lists); index++) {
    }
    for (size_t i = 0; i < inferiors->len; i++) {
        rk_inferior_reply(inferiors->pdata[i], answers, &rk_thread_list_schema, &lists[i]);
        rk_schema_clear(&rk_thread_list_schema, &lists[i]);
        rk_gpu_restore_focus(inferiors->pdata[i]);
    }
}
