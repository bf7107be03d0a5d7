#include "front_end/matching/mistakes.h"

static guint hash(gconstpointer data)
{
    const RkMpiMistake *mistake = data;
    return g_direct_hash(mistake->own.site) + mistake->problem;
}

static gboolean equal(gconstpointer a, gconstpointer b)
{
    const RkMpiMistake *x = a, *y = b;
    return x->problem == y->problem && x->own.site == y->own.site;
}

void rk_mistakes_init(RkMistakes *mistakes)
{
    *mistakes = (RkMistakes){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(hash, equal)};
}

void rk_mistakes_clear(RkMistakes *mistakes)
{
    g_hash_table_unref(mistakes->set);
    g_ptr_array_unref(mistakes->list);
}

void rk_mistakes_add(RkMistakes *mistakes, const RkMpiMistake *mistake)
{
    RkMpiMistake *known = g_hash_table_lookup(mistakes->set, mistake);
    if (!known) {
        known = g_memdup2(mistake, sizeof *mistake);
        g_ptr_array_add(mistakes->list, known);
        g_hash_table_add(mistakes->set, known);
    }
    known->count += !mistake->is_echo;
}
