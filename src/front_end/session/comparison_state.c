#include "front_end/session/comparison_state.h"

RkComparisonState *rk_comparison_state_new(void)
{
    RkComparisonState comparing = {
        .layouts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)rk_lockstep_free)};
    return g_memdup2(&comparing, sizeof comparing);
}

void rk_comparison_state_close_block(RkComparisonState *comparing)
{
    g_clear_pointer(&comparing->open, g_free);
    comparing->script = NULL;
    for (size_t i = 0; i < RK_N_CLAUSES; i++) {
        g_clear_pointer(&comparing->clauses[i], g_free);
    }
}

void rk_comparison_state_free(RkComparisonState *comparing)
{
    rk_comparison_state_close_block(comparing);
    g_hash_table_unref(comparing->layouts);
    g_hash_table_unref(comparing->scripts);
    g_free(comparing);
}

bool rk_comparison_state_is_in_block(const RkComparisonState *comparing)
{
    return comparing->open != NULL;
}
