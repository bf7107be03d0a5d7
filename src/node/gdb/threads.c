#include "node/gdb/threads.h"

#include "common/base/scoped.h"
#include "node/gdb/frames.h"
#include "node/gdb/gpu.h"
#include "node/gdb/inspect.h"
#include "node/gdb/libraries.h"

void rk_threads_select(RkGdbPool *pool, const GPtrArray *inferiors, uint32_t number,
                       RkAnswers *answers)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (number >= 1 && number <= inferior->threads->len) {
            inferior->thread = g_array_index(inferior->threads, RkGdbThread, number - 1).id;
            rk_gpu_leave(inferior);
            rk_gpu_read_focus(inferior);
            g_ptr_array_add(chosen, inferior);
        } else {
            rk_inferior_answer(inferior, answers, true,
                               "There is no thread %u; `info threads` lists them.", number);
        }
    }
    g_ptr_array_unref(rk_places_choose(pool, chosen));
    RK_FOREACH (RkInferior, inferior, chosen) {
        rk_place_tell(inferior, answers);
    }
}

// Appends a line for the thread @index of each inferior that has so many. Returns false if none
// has.
static bool list_thread(const GPtrArray *inferiors, size_t index, GHashTable *texts)
{
    g_autoptr(GPtrArray) having = g_ptr_array_new();
    g_autoptr(GArray) selected = g_array_new(false, false, sizeof(int));
    bool has_more = false;
    RK_FOREACH (RkInferior, inferior, inferiors) {
        has_more |= index < inferior->threads->len;
        if (index < inferior->threads->len &&
            !g_array_index(inferior->threads, RkGdbThread, index).is_wave) {
            g_ptr_array_add(having, inferior);
            g_array_append_val(selected, inferior->thread);
            inferior->thread = g_array_index(inferior->threads, RkGdbThread, index).id;
        }
    }
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(having);
    for (size_t i = 0; i < having->len; i++) {
        RkInferior *inferior = having->pdata[i];
        GString *text = g_hash_table_lookup(texts, inferior);
        g_string_append_printf(text, "%c %zu  ",
                               inferior->thread == g_array_index(selected, int, i) ? '*' : ' ',
                               index + 1);
        rk_place_append_users(text, inferior,
                              json_object_get(((RkMiCall *)stacks->pdata[i])->result, "stack"));
        g_string_append_c(text, '\n');
        inferior->thread = g_array_index(selected, int, i);
    }
    return has_more;
}

void rk_threads_list(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        g_hash_table_insert(texts, inferior, g_string_new(NULL));
        rk_inspect_find_waves(inferior);
        rk_gpu_leave(inferior);
    }
    for (size_t index = 0; list_thread(inferiors, index, texts); index++) {
    }
    RK_FOREACH (RkInferior, inferior, inferiors) {
        g_autofree char *text = g_string_free(g_hash_table_lookup(texts, inferior), false);
        rk_inferior_answer(inferior, answers, false, "%s", text);
        rk_gpu_restore_focus(inferior);
    }
}
