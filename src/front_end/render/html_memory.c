/* html_memory.c: draws each rank's memory over time. */
#include "front_end/render/html_parts.h"

#include "common/base/duration.h"
#include "common/base/text.h"

enum {
    MAX_LINES = 64,
    MAX_LABELS = 8,
    WIDTH = 860,
    HEIGHT = 230,
    LEFT = 80,
    RIGHT = WIDTH - 90,
    TOP = 12,
    BOTTOM = HEIGHT - 28,
    LABEL_HEIGHT = 13,
    N_GRID_STEPS = 4,
};

typedef struct {
    const RkMemoryHistory *history;
    bool has_grown;
    int64_t peak_bytes;
} Line;

typedef struct {
    bool is_resident;
    double top_bytes, end_us;
} Chart;

static const GArray *samples_of(const Chart *chart, const RkMemoryHistory *history)
{
    return chart->is_resident ? history->resident_bytes : history->heap_bytes;
}

static int64_t find_peak(const GArray *samples)
{
    int64_t peak = 0;
    RK_FOREACH_VALUE (const int64_t, bytes, samples) {
        peak = MAX(peak, *bytes);
    }
    return peak;
}

static int compare_lines(gconstpointer a, gconstpointer b)
{
    const Line *x = a, *y = b;
    return x->has_grown != y->has_grown
               ? y->has_grown - x->has_grown
               : (y->peak_bytes > x->peak_bytes) - (y->peak_bytes < x->peak_bytes);
}

// Returns the ranks that have grown, and then the largest.
static GArray *choose_lines(const RkReport *report)
{
    g_autoptr(RkRankSet) grown = rk_rank_set_new();
    RK_FOREACH_VALUE (const RkFinding, finding, report->findings) {
        if (finding->heap && finding->heap->kind == RK_HEAP_GROWTH && finding->ranks) {
            rk_rank_set_add_all(grown, finding->ranks);
        }
    }
    GArray *lines = g_array_new(false, false, sizeof(Line));
    RK_FOREACH_VALUE (const RkMemoryHistory, history, report->histories) {
        Line line = {history, rk_rank_set_contains(grown, history->rank),
                     find_peak(history->heap_bytes)};
        g_array_append_val(lines, line);
    }
    g_array_sort(lines, compare_lines);
    return g_array_set_size(lines, MIN(lines->len, MAX_LINES));
}

static int x_of(const Chart *chart, double time_us)
{
    return LEFT + (int)((RIGHT - LEFT) * time_us / chart->end_us);
}

static int y_of(const Chart *chart, double bytes)
{
    return BOTTOM - (int)((BOTTOM - TOP) * bytes / chart->top_bytes);
}

static void put_axes(GString *page, const Chart *chart)
{
    for (int i = 0; i <= N_GRID_STEPS; i++) {
        double bytes = chart->top_bytes * i / N_GRID_STEPS,
               time_us = chart->end_us * i / N_GRID_STEPS;
        g_autofree char *size = rk_text_bytes((int64_t)MIN(bytes, 1e18));
        g_autofree char *time = rk_duration_format((int64_t)MIN(time_us, 1e18));
        int y = y_of(chart, bytes);
        rk_html_put(page, "<path class=\"grid\" d=\"M%d %dH%d\"/>", LEFT, y, RIGHT);
        rk_html_put(page, "<text class=\"before\" x=\"%d\" y=\"%d\">%s</text>", LEFT - 6, y + 4,
                    i ? size : "0");
        rk_html_put(page, "<text x=\"%d\" y=\"%d\">%s</text>", x_of(chart, time_us), BOTTOM + 18,
                    i ? time : "0");
    }
}

static void put_line(GString *page, const Chart *chart, const Line *line)
{
    const GArray *samples = samples_of(chart, line->history);
    g_autoptr(GString) points = g_string_new(NULL);
    g_string_append_printf(points, "%d,%d", LEFT, BOTTOM);
    for (guint i = 0; i < samples->len; i++) {
        g_string_append_printf(points, " %d,%d",
                               x_of(chart, (double)line->history->interval_us * (i + 1)),
                               y_of(chart, (double)g_array_index(samples, int64_t, i)));
    }
    g_autofree char *peak = rk_text_bytes(find_peak(samples));
    rk_html_put(page,
                "<polyline class=\"curve%s\" points=\"%s\"><title>rank %u, at most %s</title>"
                "</polyline>",
                line->has_grown ? " blamed" : "", points->str, line->history->rank, peak);
}

// A line's label is at the height of its peak, unless another is there.
static void put_labels(GString *page, const Chart *chart, const GArray *lines)
{
    int heights[MAX_LABELS];
    size_t n_labels = 0;
    RK_FOREACH_VALUE (const Line, line, lines) {
        int y = y_of(chart, (double)find_peak(samples_of(chart, line->history)));
        bool is_free = n_labels < MAX_LABELS;
        for (size_t i = 0; i < n_labels; i++) {
            is_free &= ABS(heights[i] - y) >= LABEL_HEIGHT;
        }
        if (is_free) {
            heights[n_labels++] = y;
            rk_html_put(page, "<text class=\"after%s\" x=\"%d\" y=\"%d\">rank %u</text>",
                        line->has_grown ? " blamed" : "", RIGHT + 6, y + 4, line->history->rank);
        }
    }
}

static void put_chart(GString *page, const char *title, bool is_resident, const GArray *lines)
{
    Chart chart = {is_resident, 1024, 1};
    RK_FOREACH_VALUE (const Line, line, lines) {
        const GArray *samples = samples_of(&chart, line->history);
        chart.top_bytes = MAX(chart.top_bytes, (double)find_peak(samples));
        chart.end_us = MAX(chart.end_us, (double)line->history->interval_us * samples->len);
    }
    rk_html_put(page, "<p>%s</p><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">", title,
                WIDTH, HEIGHT, title);
    put_axes(page, &chart);
    for (guint i = lines->len; i-- > 0;) {
        put_line(page, &chart, &g_array_index(lines, Line, i));
    }
    put_labels(page, &chart, lines);
    rk_html_put(page, "</svg>");
}

void rk_html_put_memory(GString *page, const RkReport *report)
{
    if (report->histories->len == 0) {
        return;
    }
    g_autoptr(GArray) lines = choose_lines(report);
    rk_html_put(page, "<section><h2>Memory over time</h2>");
    put_chart(page, "Allocated on the heap, by rank", false, lines);
    put_chart(page, "Resident, by rank, with the checker's own", true, lines);
    if (lines->len < report->histories->len) {
        rk_html_put(page,
                    "<p class=\"faint\">%u of %u ranks: those that grew, and the largest.</p>",
                    lines->len, report->histories->len);
    }
    rk_html_put(page, "</section>");
}
