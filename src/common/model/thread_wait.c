#include "common/model/thread_wait.h"

#include "common/base/error.h"

static const RkEnum waker_enum =
    RK_OPEN_ENUM(Waker, [RK_WAKER_ANYTHING] = "", [RK_WAKER_MPI] = "mpi",
                 [RK_WAKER_THREADS] = "threads", [RK_WAKER_IRRELEVANT] = "irrelevant");

const RkSchema rk_awaited_schema =
    RK_SCHEMA(Awaited, RK_FIELD(RkAwaited, is_elsewhere, BOOL), RK_FIELD(RkAwaited, rank, U32),
              RK_FIELD(RkAwaited, thread, U32, true));

// clang-format off
const RkSchema rk_thread_wait_schema = RK_SCHEMA(ThreadWait,
    RK_FIELD(RkThreadWait, who, TEXT, true),
    RK_FIELD(RkThreadWait, call, TEXT),
    RK_FIELD(RkThreadWait, place, STRUCT, .schema = &rk_chain_place_schema),
    RK_FIELD(RkThreadWait, process, U32),
    RK_FIELD(RkThreadWait, is_main, BOOL),
    RK_FIELD(RkThreadWait, is_blocked, BOOL),
    RK_FIELD(RkThreadWait, waker, ENUM, .enumeration = &waker_enum),
    RK_FIELD(RkThreadWait, waits, ENUM, .enumeration = &rk_wait_kind_enum),
    RK_FIELD(RkThreadWait, awaited, LIST, .schema = &rk_awaited_schema),
    RK_FIELD(RkThreadWait, needs_one, BOOL),
    RK_FIELD(RkThreadWait, is_timed, BOOL),
    RK_FIELD(RkThreadWait, is_guessed, BOOL),
    RK_FIELD(RkThreadWait, fault, ENUM, .enumeration = &rk_chain_fault_enum),
    RK_FIELD(RkThreadWait, dead, POINTER, .schema = &rk_dead_child_schema),
    RK_FIELD(RkThreadWait, path, TEXT),
    RK_FIELD(RkThreadWait, outsider, TEXT),
    RK_FIELD(RkThreadWait, outsider_pid, I32));
// clang-format on

#define SHARED_FIELDS                                                                              \
    RK_FIELD(RkRankWaits, threads, LIST, true, .schema = &rk_thread_wait_schema),                  \
        RK_FIELD(RkRankWaits, dead, POINTER, .schema = &rk_dead_child_schema)

const RkSchema rk_rank_waits_schema =
    RK_SCHEMA(RankWaits, RK_FIELD(RkRankWaits, ranks, RANKS, true), SHARED_FIELDS);

// What ranks must have in common to share an entry.
static const RkSchema shared_schema = RK_SCHEMA(RankWaits, SHARED_FIELDS);

static guint hash_threads(gconstpointer waits)
{
    return rk_schema_hash(&shared_schema, waits);
}

static gboolean have_equal_threads(gconstpointer a, gconstpointer b)
{
    return rk_schema_equal(&shared_schema, a, b);
}

void rk_rank_waits_free(RkRankWaits *waits)
{
    rk_schema_free(&rk_rank_waits_schema, waits);
}

RkThreadWaits *rk_thread_waits_new(void)
{
    RkThreadWaits all = {g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_waits_free),
                         g_hash_table_new(hash_threads, have_equal_threads)};
    return g_memdup2(&all, sizeof all);
}

void rk_thread_waits_free(RkThreadWaits *all)
{
    g_hash_table_unref(all->index);
    g_ptr_array_unref(all->items);
    g_free(all);
}

void rk_thread_waits_add(RkThreadWaits *all, const RkRankWaits *waits)
{
    RkRankWaits *entry = g_hash_table_lookup(all->index, waits);
    if (entry) {
        rk_rank_set_add_all(entry->ranks, waits->ranks);
        return;
    }
    entry = rk_schema_copy(&rk_rank_waits_schema, waits);
    g_ptr_array_add(all->items, entry);
    g_hash_table_add(all->index, entry);
}

void rk_thread_waits_add_all(RkThreadWaits *all, const RkThreadWaits *other)
{
    RK_FOREACH (const RkRankWaits, waits, other->items) {
        rk_thread_waits_add(all, waits);
    }
}

const RkRankWaits *rk_thread_waits_find(const RkThreadWaits *all, uint32_t rank)
{
    RK_FOREACH (const RkRankWaits, waits, all->items) {
        if (rk_rank_set_contains(waits->ranks, rank)) {
            return waits;
        }
    }
    return NULL;
}

const RkThreadWait *rk_rank_waits_thread(const RkRankWaits *waits, uint32_t position)
{
    return waits && position < rk_list_length(waits->threads) ? waits->threads->pdata[position]
                                                              : NULL;
}

json_t *rk_thread_waits_to_json(const RkThreadWaits *all)
{
    json_t *list = json_array();
    RK_FOREACH (const RkRankWaits, waits, all->items) {
        json_array_append_new(list, rk_fields_to_json(rk_rank_waits_schema.fields, waits));
    }
    return list;
}

bool rk_thread_waits_read(const json_t *json, void *all, GError **error)
{
    g_autoptr(RkRankWaits) waits = rk_schema_from_json(&rk_rank_waits_schema, json, error);
    if (!waits) {
        return false;
    }
    if (rk_list_length(waits->threads) == 0) {
        return rk_fail(error, RK_ERROR_FORMAT, "it has no threads");
    }
    rk_thread_waits_add(all, waits);
    return true;
}
