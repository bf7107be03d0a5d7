#include "node/backend/user_state.h"

RkUserState *rk_user_state_new(void)
{
    RkUserState state = {.history = g_array_new(false, false, sizeof(uint32_t)),
                         .python_values =
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         .settings = g_ptr_array_new_with_free_func(g_free),
                         .signals = g_hash_table_new(NULL, NULL),
                         .memory = {.count = 1, .format = 'x', .size = 'w'}};
    return g_memdup2(&state, sizeof state);
}

void rk_user_state_free(RkUserState *state)
{
    g_array_unref(state->history);
    g_hash_table_unref(state->python_values);
    g_ptr_array_unref(state->settings);
    g_hash_table_unref(state->signals);
    g_free(state);
}
