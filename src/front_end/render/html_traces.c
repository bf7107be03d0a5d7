/* html_traces.c: a tracepoint's hits, as plots and a table. */
#include "front_end/render/html_session.h"

#include "common/base/scoped.h"
#include "common/protocol/value_messages.h"
#include "front_end/render/html_parts.h"
#include "front_end/render/html_plot.h"

#include <inttypes.h>

enum {
    MAX_RANK_CHARS = 32,
};

static void put_plot_across_ranks(GString *page, const RkTraceTable *table, size_t index)
{
    g_autofree RkSeries *ranges = g_new0(RkSeries, 1), *lasts = g_new0(RkSeries, 1);
    RK_FOREACH (const RkTraceTableRank, rank, table->ranks) {
        rk_bin_merge(rk_series_at(ranges, rank->rank), &rank->range[index]);
        double last;
        if (rk_value_parse_number(rank->last[index], &last)) {
            rk_bin_add(rk_series_at(lasts, rank->rank), last);
        }
    }
    g_autofree char *title = g_strdup_printf("%s across ranks", table->columns[index].title);
    const RkPlotLayer layers[] = {{ranges, RK_PLOT_RANGES, 0, "range of all hits"},
                                  {lasts, RK_PLOT_DOTS, 0, "last hit"}};
    rk_html_put_plot(page, &(RkPlot){title, "rank", 0, layers, G_N_ELEMENTS(layers)});
}

static uint32_t rank_at(const RkTraceTable *table, size_t position)
{
    return ((const RkTraceTableRank *)table->ranks->pdata[position])->rank;
}

// Ranks with equal curves share one, since it would hide the others.
static void put_plot_over_hits(GString *page, const RkTraceTable *table, size_t index)
{
    const RkTraceColumn *column = &table->columns[index];
    RkPlotLayer layers[RK_TRACE_MAX_CURVES] = {
        {&column->all, RK_PLOT_RANGES, 0, "range of all ranks"}};
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(RkRankSet) undrawn = rk_rank_set_new();
    for (size_t i = 0; table->ranks->len <= RK_TRACE_MAX_CURVES && i < table->ranks->len; i++) {
        rk_rank_set_add(undrawn, rank_at(table, i));
    }
    RK_FOREACH_RANK (rank, undrawn) {
        const RkSeries *curve = &column->curves[rk_trace_table_find_rank(table, rank)];
        g_autoptr(RkRankSet) alike = rk_rank_set_new();
        for (size_t i = 0; i < table->ranks->len; i++) {
            if (rk_series_equal(curve, &column->curves[i])) {
                rk_rank_set_add(alike, rank_at(table, i));
            }
        }
        rk_rank_set_remove_all(undrawn, alike);
        char *label = rk_rank_set_describe(alike);
        layers[labels->len] = (RkPlotLayer){curve, RK_PLOT_CURVE, labels->len, label};
        g_ptr_array_add(labels, label);
    }
    g_autofree char *title = g_strdup_printf("%s from hit to hit", column->title);
    rk_html_put_plot(page, &(RkPlot){title, "hit", 1, layers, MAX(labels->len, 1)});
}

static void put_plots(GString *page, const RkTraceTable *table, size_t index)
{
    RkBin range = {0};
    RK_FOREACH (const RkTraceTableRank, rank, table->ranks) {
        rk_bin_merge(&range, &rank->range[index]);
    }
    if (range.has_finite || range.has_other) {
        rk_html_put(page, "<div class=\"plots\">");
        put_plot_across_ranks(page, table, index);
        if (table->last_hit > 1) {
            put_plot_over_hits(page, table, index);
        }
        rk_html_put(page, "</div>");
    }
}

static void put_summary(GString *page, const RkTraceCell *cell)
{
    if (cell->min.text) {
        rk_html_put(page, "<span>min %s<b>[%u]</b></span> <span>max %s<b>[%u]</b></span>",
                    cell->min.text, cell->min.rank, cell->max.text, cell->max.rank);
    }
    if (cell->n_nans) {
        rk_html_put(page, "<span class=\"failed\">%u NaN<b>[%u%s]</b></span>", cell->n_nans,
                    cell->nan_rank, cell->n_nans > 1 ? ",…" : "");
    }
}

static void put_cell(GString *page, const RkTraceCell *cell)
{
    g_string_append(page, "<td class=\"values\">");
    if (cell->n_unlisted) {
        put_summary(page, cell);
    }
    bool is_summed_up = cell->n_unlisted && (cell->min.text || cell->n_nans);
    for (size_t i = 0; !is_summed_up && i < cell->values->len; i++) {
        const RkTraceValue *value = &g_array_index(cell->values, RkTraceValue, i);
        bool is_common = cell->values->len == 1 && !cell->n_unlisted;
        rk_html_put_value(page, is_common ? NULL : value->ranks, value->text);
    }
    if (is_summed_up) {
        rk_html_put(page, "<span class=\"faint\">(too many values to list)</span>");
    } else if (cell->n_unlisted) {
        rk_html_put(page, "<span class=\"faint\">(the values of %u more ranks are cut)</span>",
                    cell->n_unlisted);
    }
    g_string_append(page, "</td>");
}

static void put_heading(GString *page, const char *start, const RkTraceTable *table)
{
    g_string_append_printf(page, "<div class=\"rows\" tabindex=\"0\"><table><thead><tr>%s", start);
    for (size_t i = 0; i < table->n_columns; i++) {
        rk_html_put(page, "<th>%s</th>", table->columns[i].title);
    }
    rk_html_put(page, "</tr></thead>");
}

static void put_row(GString *page, const RkTraceRow *row)
{
    g_autofree char *ranks = rk_rank_set_format_short(row->ranks, MAX_RANK_CHARS);
    if (row->hit) {
        rk_html_put(page, "<tr><td>%u</td><td>%s</td>", row->hit, ranks);
    } else {
        rk_html_put(page, "<tr><td>%s</td>", ranks);
    }
    for (size_t i = 0; i < row->n_cells; i++) {
        put_cell(page, &row->cells[i]);
    }
    rk_html_put(page, "</tr>");
}

static void put_rows(GString *page, const RkTraceTable *table)
{
    uint32_t n_cut = table->last_hit - MIN(table->last_hit, 2 * RK_TRACE_END_ROWS);
    put_heading(page, "<th>Hit</th><th>Ranks</th>", table);
    for (uint64_t hit = 1; hit <= table->last_hit; hit++) {
        if (n_cut && hit == RK_TRACE_END_ROWS + 1) {
            rk_html_put(page, "<tr><td class=\"cut\" colspan=\"%zu\">%u rows are cut</td></tr>",
                        table->n_columns + 2, n_cut);
            hit += n_cut;
        }
        const RkTraceRow *row = rk_trace_table_row(table, hit);
        if (row) {
            put_row(page, row);
        }
    }
    rk_html_put(page, "</table></div>");
    if (n_cut) {
        rk_html_put(page,
                    "<p class=\"faint\">The table has the first and the last %d hits, and %u are "
                    "cut. The plots cover all, and Rankle's own output lists them.</p>",
                    RK_TRACE_END_ROWS, n_cut);
    }
}

// A rank that has fallen behind may have its last hit in a row that is cut.
static void put_last_hits(GString *page, const RkTraceTable *table)
{
    g_autoptr(RkTraceRow) row = rk_trace_row_new(0, table->n_columns + 1);
    g_autofree char **texts = g_new(char *, row->n_cells);
    RK_FOREACH (const RkTraceTableRank, rank, table->ranks) {
        g_autoptr(RkRankSet) one = rk_rank_set_new_single(rank->rank);
        G_GNUC_UNUSED g_autofree char *hit = texts[0] = g_strdup_printf("%u", rank->last_hit);
        for (size_t i = 0; i < table->n_columns; i++) {
            texts[i + 1] = rank->last[i];
        }
        rk_trace_row_add(row, one, texts);
    }
    if (row->cells[0].values->len > 1 || table->last_hit > RK_TRACE_END_ROWS) {
        put_heading(page, "<th>Ranks</th><th>Last hit</th>", table);
        put_row(page, row);
        rk_html_put(page, "</table></div>");
    }
}

void rk_html_put_trace(GString *page, const RkTraceTable *table, bool names_app)
{
    rk_html_put(page, "<section><h2>Tracepoint %u%s%s <span class=\"function\">%s</span></h2>",
                table->number, names_app ? " in $" : "", names_app ? table->app : "",
                table->subject ? table->subject : "");
    rk_html_put(page, "<p class=\"faint\">%" PRIu64 " hit%s in %u rank%s</p>", table->n_hits,
                table->n_hits == 1 ? "" : "s", table->ranks->len,
                table->ranks->len == 1 ? "" : "s");
    if (table->run > 1) {
        rk_html_put(page, "<p class=\"faint\">These are of run %u.</p>", table->run);
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        put_plots(page, table, i);
    }
    put_last_hits(page, table);
    put_rows(page, table);
    rk_html_put(page, "</section>");
}
