#include "front_end/session/value_bytes.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/app_requests.h"
#include "node/target/memory.h"

#include <string.h>

enum {
    LOCAL_GAP_BYTES = 4096,
    REMOTE_GAP_BYTES = 1 << 16,
};

static bool is_here(const RkApp *app, uint32_t rank)
{
    const RkRankSet *here = g_hash_table_lookup(app->placement, app->watch->agents->local_node);
    return here && rk_rank_set_contains(here, rank);
}

// A rank on this host is read directly, which is much faster than through its agent.
static bool read_memory(const RkRankValue *rank_value, uint64_t address, void *bytes, size_t size,
                        void *app, GError **error)
{
    if (rank_value->shape->pid && is_here(app, rank_value->rank) &&
        rk_memory_read_once(rank_value->shape->pid, address, bytes, size)) {
        return true;
    }
    g_autoptr(RkRankSet) rank = rk_rank_set_new_single(rank_value->rank);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_app_ask(app, rank, &rk_memory_request_schema,
               &(RkMemoryRequest){rank_value->shape->space, address, size}, answers);
    const RkAnswer *answer = answers->items->len ? answers->items->pdata[0] : NULL;
    const RkMemoryBytes *memory = answer ? rk_answer_as(answer, &rk_memory_bytes_schema) : NULL;
    if (!memory || !memory->bytes || g_bytes_get_size(memory->bytes) != size) {
        g_autofree char *reason = answer && answer->error ? rk_answer_describe(answer) : NULL;
        return rk_fail(error, RK_ERROR_TARGET, "in rank %u of $%s, %s", rank_value->rank,
                       ((RkApp *)app)->name, reason ? reason : "no memory came");
    }
    memcpy(bytes, g_bytes_get_data(memory->bytes, NULL), size);
    return true;
}

static void rank_value_clear(gpointer rank_value)
{
    rk_shape_free((RkShape *)((RkRankValue *)rank_value)->shape);
}

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    return (int)((const RkRankValue *)a)->rank - (int)((const RkRankValue *)b)->rank;
}

static GArray *fetch_some(const RkAppRanks *part, RkShapeRequest request, RkAnswers *refusals)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_app_ask_threads(part, RK_THREADS_EACH, &rk_shape_request_schema, &request, answers);
    GArray *rank_values = g_array_new(false, false, sizeof(RkRankValue));
    g_array_set_clear_func(rank_values, rank_value_clear);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkShape *shape = rk_answer_as(answer, &rk_shape_schema);
        if (!shape) {
            rk_answers_add(refusals, answer);
            continue;
        }
        RK_FOREACH_RANK (rank, answer->ranks) {
            RkRankValue rank_value = {rank, rk_schema_copy(&rk_shape_schema, shape)};
            g_array_append_val(rank_values, rank_value);
        }
    }
    g_array_sort(rank_values, compare_ranks);
    return rank_values;
}

GArray *rk_rank_values_fetch_some(RkApp *app, const RkRankSet *ranks, RkShapeRequest request,
                                  RkAnswers *refusals)
{
    return fetch_some(&(RkAppRanks){app, (RkRankSet *)ranks}, request, refusals);
}

GArray *rk_rank_values_fetch(const RkAppRanks *part, RkShapeRequest request, GError **error)
{
    const RkApp *app = part->app;
    g_autoptr(RkAnswers) refusals = rk_answers_new();
    g_autoptr(GArray) rank_values = fetch_some(part, request, refusals);
    if (refusals->items->len > 0) {
        const RkAnswer *first = refusals->items->pdata[0];
        g_autofree char *who = rk_rank_set_describe(first->ranks),
                        *reason = rk_answer_describe(first);
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "in %s of $%s: %s", who, app->name, reason);
        return NULL;
    }
    if (rank_values->len > rk_rank_set_count(part->ranks)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "each side takes one thread of a rank; `print` compares several");
        return NULL;
    }
    if (rank_values->len < MAX(rk_rank_set_count(part->ranks), 1)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "not all those ranks of $%s are stopped",
                    app->name);
        return NULL;
    }
    return g_steal_pointer(&rank_values);
}

RkRankReader rk_rank_values_reader(RkApp *app, const RkRankValue *first)
{
    bool is_local = is_here(app, first->rank) && app->watch->agents->nodes->len == 1;
    return (RkRankReader){read_memory, app, is_local ? LOCAL_GAP_BYTES : REMOTE_GAP_BYTES};
}
