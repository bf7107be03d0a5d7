#include "node/runtimes/trim_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

// For each rank an array that has, for each thread, 0 if it is left out; else 1 + its new position.
typedef GHashTable Positions;

static uint32_t *find_positions(Positions *positions, const RkRankWaits *waits,
                                const RkAwaited *awaited)
{
    uint32_t rank =
        awaited && awaited->is_elsewhere ? awaited->rank : rk_rank_set_next(waits->ranks, 0);
    return g_hash_table_lookup(positions, GUINT_TO_POINTER(rank));
}

static void mark_parties(Positions *positions, const RkRankWaits *waits)
{
    uint32_t *own = find_positions(positions, waits, NULL);
    for (size_t i = 0; i < waits->threads->len; i++) {
        const RkThreadWait *thread = waits->threads->pdata[i];
        own[i] |= i == 0 || thread->awaited || thread->fault || thread->path || thread->outsider;
        RK_FOREACH (const RkAwaited, awaited, thread->awaited) {
            find_positions(positions, waits, awaited)[awaited->thread] = true;
        }
    }
}

static void drop_others(Positions *positions, RkRankWaits *waits)
{
    uint32_t *own = find_positions(positions, waits, NULL);
    g_autoptr(GPtrArray) all = waits->threads;
    waits->threads = g_ptr_array_new();
    bool one_may_act = false;
    for (size_t i = 0; i < all->len; i++) {
        RkThreadWait *thread = all->pdata[i];
        if (own[i]) {
            g_ptr_array_add(waits->threads, thread);
            own[i] = waits->threads->len;
            continue;
        }
        one_may_act |= thread->process == 0 && rk_thread_wait_may_end_unaided(thread);
        rk_schema_free(&rk_thread_wait_schema, thread);
    }
    if (one_may_act) {
        RkThreadWait *rest = rk_schema_list_add(&rk_thread_wait_schema, &waits->threads);
        rest->who = rk_text_intern("another thread");
    }
}

void rk_trim_thread_waits(const GPtrArray *ranks)
{
    g_autoptr(GHashTable) positions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    RK_FOREACH (const RkRankWaits, waits, ranks) {
        g_hash_table_insert(positions, GUINT_TO_POINTER(rk_rank_set_next(waits->ranks, 0)),
                            g_new0(uint32_t, waits->threads->len));
    }
    RK_FOREACH (const RkRankWaits, waits, ranks) {
        mark_parties(positions, waits);
    }
    RK_FOREACH (RkRankWaits, waits, ranks) {
        drop_others(positions, waits);
    }
    RK_FOREACH (const RkRankWaits, waits, ranks) {
        RK_FOREACH (const RkThreadWait, thread, waits->threads) {
            RK_FOREACH (RkAwaited, awaited, thread->awaited) {
                awaited->thread = find_positions(positions, waits, awaited)[awaited->thread] - 1;
            }
        }
    }
}
