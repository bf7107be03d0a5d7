#include "faces/dap/handles.h"

#include "common/base/error.h"
#include "front_end/session/inspection.h"

static void handle_free(gpointer data)
{
    RkDapHandle *handle = data;
    g_array_unref(handle->ranks);
    g_clear_pointer(&handle->variable, rk_variable_free);
    g_clear_pointer(&handle->parts, g_ptr_array_unref);
    g_free(handle);
}

GHashTable *rk_dap_handles_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, handle_free);
}

int rk_dap_handle_add(RkAdapter *adapter, const RkSelection *ranks, int depth, RkVariable *variable)
{
    RkDapHandle handle = {rk_selection_copy(ranks), depth, variable};
    g_hash_table_insert(adapter->handles, GINT_TO_POINTER(++adapter->last_handle),
                        g_memdup2(&handle, sizeof handle));
    return adapter->last_handle;
}

RkDapHandle *rk_dap_handle_select(RkAdapter *adapter, const json_t *arguments, const char *key,
                                  GError **error)
{
    RkDapHandle *handle =
        g_hash_table_lookup(adapter->handles, GINT_TO_POINTER(rk_json_number(arguments, key)));
    if (!handle) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "that frame is gone; choose one of a stopped thread");
    } else if (handle->depth > 0 || (handle->depth == 0 && adapter->has_chosen_frames)) {
        rk_session_select_listed_frame(adapter->session, handle->ranks, handle->depth);
        adapter->has_chosen_frames = true;
    }
    return handle;
}

void rk_dap_handles_invalidate(RkAdapter *adapter, RkApp *app, const RkRankSet *ranks)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->handles);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const RkRankSet *own = rk_selection_ranks(((RkDapHandle *)value)->ranks, app);
        if (own && rk_rank_set_contains(ranks, rk_rank_set_next(own, 0))) {
            g_hash_table_iter_remove(&iterator);
        }
    }
}

void rk_dap_reset_frames(RkAdapter *adapter, const RkSelection *ranks)
{
    if (adapter->has_chosen_frames) {
        g_autoptr(RkSelection) all = rk_selection_new_whole(adapter->session->apps);
        rk_session_select_listed_frame(adapter->session, ranks ? ranks : all, 0);
        adapter->has_chosen_frames = ranks != NULL;
    }
}
