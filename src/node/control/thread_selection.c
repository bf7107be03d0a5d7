#include "node/control/thread_selection.h"

#include "common/base/scoped.h"
#include "node/backend/gpu.h"
#include "node/control/frame_selection.h"
#include "node/control/shown_frames.h"

void rk_threads_select(const GPtrArray *inferiors, uint32_t number, RkAnswers *answers)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (number >= 1 && number <= inferior->threads->len) {
            inferior->thread = g_array_index(inferior->threads, RkInferiorThread, number - 1).id;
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

static void add_thread(RkThreadList *list, uint32_t number, const RkNativeStack *native)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    const RkMixedFrame *mixed = rk_mixed_stack_find_users(&stack);
    RkFrame frame =
        mixed ? mixed->frame : rk_frame_from_native(native->inferior, &(RkNativeFrame){0});
    RkListedThread *thread = rk_schema_list_add(&rk_listed_thread_schema, &list->threads);
    *thread = (RkListedThread){number, native->thread == native->inferior->thread,
                               rk_place_from_frame(&frame)};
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
        add_thread(targets->pdata[i], index + 1, stacks->pdata[i]);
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
