#include "front_end/render/excerpt.h"

#include <string.h>

typedef struct {
    uint64_t n_items;
    size_t length;
    char text[];
} Piece;

RkExcerpt *rk_excerpt_new(size_t limit)
{
    RkExcerpt excerpt = {limit, g_string_new(NULL)};
    return g_memdup2(&excerpt, sizeof excerpt);
}

void rk_excerpt_free(RkExcerpt *excerpt)
{
    g_string_free(excerpt->start, true);
    g_queue_clear_full(&excerpt->end, g_free);
    g_free(excerpt);
}

void rk_excerpt_add(RkExcerpt *excerpt, const char *text, uint64_t n_items)
{
    size_t length = strlen(text);
    if (excerpt->end.length == 0 && excerpt->start->len + length <= excerpt->limit) {
        g_string_append(excerpt->start, text);
        return;
    }
    Piece *piece = g_malloc(sizeof *piece + length + 1);
    *piece = (Piece){n_items, length};
    memcpy(piece->text, text, length + 1);
    g_queue_push_tail(&excerpt->end, piece);
    excerpt->end_bytes += length;
    while (excerpt->end_bytes > excerpt->limit && excerpt->end.length > 1) {
        g_autofree Piece *oldest = g_queue_pop_head(&excerpt->end);
        excerpt->end_bytes -= oldest->length;
        excerpt->n_cut += oldest->n_items;
    }
}

char *rk_excerpt_join_end(const RkExcerpt *excerpt)
{
    GString *text = g_string_sized_new(excerpt->end_bytes);
    for (const GList *link = excerpt->end.head; link; link = link->next) {
        g_string_append(text, ((const Piece *)link->data)->text);
    }
    return g_string_free(text, false);
}
