#include "front_end/render/trace_row.h"

#include "common/base/scoped.h"
#include "common/protocol/value_messages.h"

#include <math.h>
#include <string.h>

enum {
    MAX_VALUES = 16,
    MAX_CELL_BYTES = 600, // Once its values have so many, no other is listed.
};

static void value_clear(gpointer data)
{
    RkTraceValue *value = data;
    rk_rank_set_free(value->ranks);
    g_free(value->text);
}

RkTraceRow *rk_trace_row_new(uint32_t hit, size_t n_cells)
{
    RkTraceRow *row = g_malloc0(sizeof *row + n_cells * sizeof(RkTraceCell));
    *row = (RkTraceRow){hit, rk_rank_set_new(), n_cells};
    for (size_t i = 0; i < n_cells; i++) {
        row->cells[i].values = g_array_new(false, false, sizeof(RkTraceValue));
        g_array_set_clear_func(row->cells[i].values, value_clear);
    }
    return row;
}

void rk_trace_row_free(RkTraceRow *row)
{
    if (!row) {
        return;
    }
    for (size_t i = 0; i < row->n_cells; i++) {
        g_array_unref(row->cells[i].values);
        g_free(row->cells[i].min.text);
        g_free(row->cells[i].max.text);
    }
    rk_rank_set_free(row->ranks);
    g_free(row);
}

// With @sign 1 the greater number wins, and with -1 the lesser. Of equal ones, the lower rank's.
static void note_extreme(RkTraceExtreme *extreme, RkTraceExtreme offer, int sign)
{
    if (!extreme->text || sign * offer.number > sign * extreme->number ||
        (offer.number == extreme->number && offer.rank < extreme->rank)) {
        g_free(extreme->text);
        *extreme = (RkTraceExtreme){offer.number, offer.rank, g_strdup(offer.text)};
    }
}

static void note_number(RkTraceCell *cell, const RkRankSet *ranks, char *text)
{
    RkTraceExtreme offer = {.rank = rk_rank_set_next(ranks, 0), .text = text};
    if (!rk_value_parse_number(text, &offer.number)) {
        return;
    }
    if (isnan(offer.number)) {
        cell->nan_rank = cell->n_nans ? MIN(cell->nan_rank, offer.rank) : offer.rank;
        cell->n_nans += rk_rank_set_count(ranks);
    } else {
        note_extreme(&cell->min, offer, -1);
        note_extreme(&cell->max, offer, 1);
    }
}

static int compare_values(gconstpointer a, gconstpointer b)
{
    return (int)rk_rank_set_next(((const RkTraceValue *)a)->ranks, 0) -
           (int)rk_rank_set_next(((const RkTraceValue *)b)->ranks, 0);
}

static void list_value(RkTraceCell *cell, const RkRankSet *ranks, const char *text)
{
    RK_FOREACH_VALUE (RkTraceValue, value, cell->values) {
        if (g_str_equal(value->text, text)) {
            rk_rank_set_add_all(value->ranks, ranks);
            return;
        }
    }
    if (cell->values->len == MAX_VALUES || cell->n_bytes >= MAX_CELL_BYTES) {
        cell->n_unlisted += rk_rank_set_count(ranks);
        return;
    }
    RkTraceValue value = {rk_rank_set_copy(ranks), g_strdup(text)};
    g_array_append_val(cell->values, value);
    cell->n_bytes += strlen(text);
}

void rk_trace_row_add(RkTraceRow *row, const RkRankSet *ranks, char *const *texts)
{
    rk_rank_set_add_all(row->ranks, ranks);
    for (size_t i = 0; i < row->n_cells; i++) {
        note_number(&row->cells[i], ranks, texts[i]);
        list_value(&row->cells[i], ranks, texts[i]);
        g_array_sort(row->cells[i].values, compare_values);
    }
}
