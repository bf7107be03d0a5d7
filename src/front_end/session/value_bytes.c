#include "front_end/session/value_bytes.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/expressions.h"
#include "node/target/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    LOCAL_GAP_BYTES = 4096,
    REMOTE_GAP_BYTES = 1 << 16,
};

static bool is_here(const RkApp *app, uint32_t rank)
{
    const RkRankSet *here = g_hash_table_lookup(app->placement, app->watch->agents->home);
    return here && rk_rank_set_contains(here, rank);
}

// Through an agent, the bytes travel as text.
static bool read_piece(const RkPiece *piece, uint64_t address, void *bytes, size_t size, void *app,
                       GError **error)
{
    if (piece->shape->pid && is_here(app, piece->rank) &&
        rk_memory_read_once(piece->shape->pid, address, bytes, size)) {
        return true;
    }
    g_autoptr(RkRankSet) rank = rk_rank_set_new_single(piece->rank);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_app_steer(app, rank,
                 json_pack("{s:s, s:s*, s:o, s:I}", "op", "read", "argument", piece->shape->space,
                           "text", json_sprintf("%" PRIu64, address), "number", (json_int_t)size),
                 answers);
    RkAnswer *answer = answers->items->len ? answers->items->pdata[0] : NULL;
    gsize length = 0;
    g_autofree guchar *decoded =
        answer && !answer->error ? g_base64_decode(answer->text, &length) : NULL;
    if (!decoded || length != size) {
        return rk_fail(error, RK_ERROR_TARGET, "in rank %u of $%s, %s", piece->rank,
                       ((RkApp *)app)->name,
                       answer && answer->error ? answer->text : "no memory came");
    }
    memcpy(bytes, decoded, size);
    return true;
}

static void piece_clear(gpointer piece)
{
    rk_shape_free((RkShape *)((RkPiece *)piece)->shape);
}

static int compare_pieces(gconstpointer a, gconstpointer b)
{
    return (int)((const RkPiece *)a)->rank - (int)((const RkPiece *)b)->rank;
}

GArray *rk_pieces_fetch(RkApp *app, const RkRankSet *ranks, const char *expression, GError **error)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    g_autofree char *rewritten = rk_expression_rewrite(expression);
    rk_app_steer(app, ranks, json_pack("{s:s, s:s}", "op", "shape", "text", rewritten), answers);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(RkPiece));
    g_array_set_clear_func(pieces, piece_clear);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->error) {
            g_autofree char *who = rk_rank_set_describe(answer->ranks);
            g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "in %s of $%s: %s", who, app->name,
                        answer->text);
            return NULL;
        }
        RK_FOREACH_RANK (rank, answer->ranks) {
            RkPiece piece = {rank, rk_shape_decode(answer->text, error)};
            if (!piece.shape) {
                return NULL;
            }
            g_array_append_val(pieces, piece);
        }
    }
    if (pieces->len < MAX(rk_rank_set_count(ranks), 1)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "not all those ranks of $%s are stopped",
                    app->name);
        return NULL;
    }
    g_array_sort(pieces, compare_pieces);
    return g_steal_pointer(&pieces);
}

RkPieceReader rk_pieces_reader(RkApp *app, const RkPiece *first)
{
    bool is_local = is_here(app, first->rank) && app->watch->agents->nodes->len == 1;
    return (RkPieceReader){read_piece, app, is_local ? LOCAL_GAP_BYTES : REMOTE_GAP_BYTES};
}
