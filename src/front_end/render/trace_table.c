#include "front_end/render/trace_table.h"

#include "common/base/text.h"
#include "front_end/render/breakpoint_text.h"
#include "front_end/render/trace_hits.h"

enum {
    MAX_VALUE_BYTES = 400,
};

static void rank_free(gpointer data)
{
    RkTraceTableRank *rank = data;
    g_strfreev(rank->last);
    g_free(rank->range);
    g_free(rank);
}

RkTraceTable *rk_trace_table_new(const RkAnswer *first, uint32_t run, const RkBreakpointSpec *spec)
{
    RkTraceHits hits = rk_trace_hits_of(first);
    RkTraceTable *table = g_new0(RkTraceTable, 1);
    *table = (RkTraceTable){hits.number,
                            first->app,
                            run,
                            spec ? rk_breakpoint_format_arguments(spec, false) : NULL,
                            g_new0(RkTraceColumn, hits.n_values),
                            hits.n_values,
                            g_ptr_array_new_with_free_func(rank_free),
                            g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < hits.n_values; i++) {
        const char *expression = rk_trace_hits_expression(&hits, i);
        table->columns[i].title = g_strdup(expression ? expression : "Output");
    }
    return table;
}

void rk_trace_table_free(RkTraceTable *table)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table->rows); i++) {
        rk_trace_row_free(table->rows[i]);
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        g_free(table->columns[i].title);
    }
    g_free(table->columns);
    g_free(table->subject);
    g_ptr_array_unref(table->ranks);
    g_hash_table_unref(table->position);
    g_free(table);
}

// Returns the row's index, or -1 if it is not kept. The last rows are in a ring.
static int place_row(const RkTraceTable *table, uint32_t hit)
{
    return hit <= RK_TRACE_END_ROWS ? (int)hit - 1
           : table->last_hit - hit < RK_TRACE_END_ROWS
               ? (int)(RK_TRACE_END_ROWS + hit % RK_TRACE_END_ROWS)
               : -1;
}

const RkTraceRow *rk_trace_table_row(const RkTraceTable *table, uint32_t hit)
{
    int index = place_row(table, hit);
    const RkTraceRow *row = index >= 0 ? table->rows[index] : NULL;
    return row && row->hit == hit ? row : NULL;
}

static char **list_texts(const RkTraceTable *table, const RkTraceHits *hits, uint32_t index)
{
    char **texts = g_new0(char *, table->n_columns + 1);
    for (size_t i = 0; i < table->n_columns; i++) {
        g_autofree char *whole =
            i < hits->n_values ? rk_trace_hits_text(hits, index, i) : g_strdup("");
        texts[i] = rk_text_cut(whole, MAX_VALUE_BYTES);
    }
    return texts;
}

static void add_rows(RkTraceTable *table, const RkRankSet *ranks, const RkTraceHits *hits)
{
    for (uint32_t index = 0; index < hits->n_hits; index++) {
        uint32_t hit = hits->first_hit + index;
        int place = place_row(table, hit);
        if (place < 0) {
            continue;
        }
        if (!rk_trace_table_row(table, hit)) {
            rk_trace_row_free(table->rows[place]);
            table->rows[place] = rk_trace_row_new(hit, table->n_columns);
        }
        g_auto(GStrv) texts = list_texts(table, hits, index);
        rk_trace_row_add(table->rows[place], ranks, texts);
    }
}

size_t rk_trace_table_find_rank(const RkTraceTable *table, uint32_t rank)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table->position, GUINT_TO_POINTER(rank))) - 1;
}

// Returns its index in the table's list.
static size_t obtain_rank(RkTraceTable *table, uint32_t number)
{
    gpointer key = GUINT_TO_POINTER(number);
    if (!g_hash_table_contains(table->position, key)) {
        RkTraceTableRank rank = {number, .range = g_new0(RkBin, table->n_columns)};
        g_ptr_array_add(table->ranks, g_memdup2(&rank, sizeof rank));
        g_hash_table_insert(table->position, key, GUINT_TO_POINTER(table->ranks->len));
    }
    return rk_trace_table_find_rank(table, number);
}

static void add_numbers(RkTraceTable *table, size_t position, const RkTraceHits *hits)
{
    const RkTraceTableRank *rank = table->ranks->pdata[position];
    for (size_t i = 0; i < MIN(table->n_columns, hits->n_values); i++) {
        RkTraceColumn *column = &table->columns[i];
        for (uint32_t index = 0; index < hits->n_hits; index++) {
            double number;
            if (!rk_trace_hits_number(hits, index, i, &number)) {
                continue;
            }
            uint32_t along = hits->first_hit + index - 1;
            rk_bin_add(&rank->range[i], number);
            rk_bin_add(rk_series_at(&column->all, along), number);
            if (position < RK_TRACE_MAX_CURVES) {
                rk_bin_add(rk_series_at(&column->curves[position], along), number);
            }
        }
    }
}

void rk_trace_table_add(RkTraceTable *table, const RkAnswer *answer)
{
    RkTraceHits hits = rk_trace_hits_of(answer);
    if (hits.n_hits == 0) {
        return;
    }
    uint32_t last_hit = hits.first_hit + hits.n_hits - 1;
    table->last_hit = MAX(table->last_hit, last_hit);
    add_rows(table, answer->ranks, &hits);
    g_auto(GStrv) last = list_texts(table, &hits, hits.n_hits - 1);
    RK_FOREACH_RANK (number, answer->ranks) {
        size_t position = obtain_rank(table, number);
        RkTraceTableRank *rank = table->ranks->pdata[position];
        if (last_hit >= rank->last_hit) {
            g_strfreev(rank->last);
            rank->last = g_strdupv(last);
            rank->last_hit = last_hit;
        }
        add_numbers(table, position, &hits);
        table->n_hits += hits.n_hits;
    }
}
