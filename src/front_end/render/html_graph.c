/* html_graph.c: the wait-for graph as SVG, with its groups of ranks on a ring. */
#include "front_end/render/html_parts.h"

#include "common/base/scoped.h"

#include <math.h>

enum {
    MAX_BOXES = 12,
    MAX_LABEL_CHARS = 14,
    HALF_WIDTH = 78,
    HALF_HEIGHT = 24,
    GAP = 5,  // Between a box and an arrow.
    BEND = 22 // Keeps an arrow apart from the one that goes back.
};

typedef struct {
    RkRankSet *ranks, *awaited;
    const char *call; // NULL for ranks that are only waited for.
    bool any;
    int x, y;
} Box;

static void box_clear(gpointer box)
{
    rk_rank_set_free(((Box *)box)->ranks);
    rk_rank_set_free(((Box *)box)->awaited);
}

// Returns false if there is no room for it.
static bool add_edge(GArray *boxes, const RkWaitEdge *edge)
{
    RK_FOREACH_VALUE (Box, box, boxes) {
        if (rk_rank_set_equal(box->ranks, edge->ranks)) {
            rk_rank_set_add_all(box->awaited, edge->awaited);
            return true;
        }
    }
    if (boxes->len == MAX_BOXES) {
        return false;
    }
    Box box = {rk_rank_set_copy(edge->ranks), rk_rank_set_copy(edge->awaited), edge->call,
               edge->any};
    g_array_append_val(boxes, box);
    return true;
}

static int compare_boxes(gconstpointer a, gconstpointer b)
{
    return (int)rk_rank_set_next(((const Box *)a)->ranks, 0) -
           (int)rk_rank_set_next(((const Box *)b)->ranks, 0);
}

// The culprits are given room first. Ranks that wait, and have found no room, are added to
// @undrawn.
static GArray *list_boxes(const RkReport *report, const RkRankSet *culprits, RkRankSet *undrawn)
{
    GArray *boxes = g_array_new(false, false, sizeof(Box));
    g_array_set_clear_func(boxes, box_clear);
    g_autoptr(RkRankSet) waiting = rk_rank_set_new();
    for (int round = 0; round < 2; round++) {
        RK_FOREACH_VALUE (const RkWaitEdge, edge, report->waits) {
            if (rk_rank_set_intersects(edge->ranks, culprits) != round) {
                rk_rank_set_add_all(add_edge(boxes, edge) ? waiting : undrawn, edge->ranks);
            }
        }
    }
    g_array_sort(boxes, compare_boxes);
    Box rest = {rk_rank_set_new(), rk_rank_set_new()};
    RK_FOREACH_VALUE (const Box, box, boxes) {
        rk_rank_set_add_all(rest.ranks, box->awaited);
    }
    rk_rank_set_remove_all(rest.ranks, waiting);
    rk_rank_set_remove_all(rest.ranks, undrawn);
    g_array_append_val(boxes, rest);
    return g_array_set_size(boxes, boxes->len - rk_rank_set_is_empty(rest.ranks));
}

// Sets @point to where the line from @box's centre to (@x, @y) crosses the box's edge.
static void find_exit(const Box *box, int x, int y, int point[2])
{
    double dx = x - box->x, dy = y - box->y;
    double share = 1 / MAX(MAX(fabs(dx) / (HALF_WIDTH + GAP), fabs(dy) / (HALF_HEIGHT + GAP)), 1);
    point[0] = box->x + (int)(dx * share);
    point[1] = box->y + (int)(dy * share);
}

static void put_arrow(GString *page, const Box *from, const Box *to)
{
    const char *style = from->any ? "arrow any" : "arrow";
    if (from == to) {
        rk_html_put(page, "<path class=\"%s\" d=\"M%d %d c-10 -34 50 -34 40 -4\"/>", style,
                    from->x - 20, from->y - HALF_HEIGHT);
        return;
    }
    double dx = to->x - from->x, dy = to->y - from->y, length = hypot(dx, dy);
    int x = (from->x + to->x) / 2 + (int)(BEND * dy / length),
        y = (from->y + to->y) / 2 - (int)(BEND * dx / length);
    int start[2], end[2];
    find_exit(from, x, y, start);
    find_exit(to, x, y, end);
    rk_html_put(page, "<path class=\"%s\" d=\"M%d %d Q%d %d %d %d\"/>", style, start[0], start[1],
                x, y, end[0], end[1]);
}

static void put_box(GString *page, const Box *box, const RkRankSet *culprits)
{
    g_autofree char *ranks = rk_rank_set_format_short(box->ranks, MAX_LABEL_CHARS),
                    *whole = rk_rank_set_format(box->ranks);
    rk_html_put(page,
                "<g class=\"box%s\" transform=\"translate(%d %d)\" data-ranks=\"%s\">"
                "<rect x=\"%d\" y=\"%d\" "
                "width=\"%d\" height=\"%d\" rx=\"8\"/>"
                "<text y=\"-4\" class=\"who\">rank%s %s</text><text y=\"14\">%s</text></g>",
                rk_rank_set_is_subset(box->ranks, culprits) ? " blamed" : "", box->x, box->y, whole,
                -HALF_WIDTH, -HALF_HEIGHT, 2 * HALF_WIDTH, 2 * HALF_HEIGHT,
                rk_rank_set_count(box->ranks) == 1 ? "" : "s", ranks,
                box->call ? box->call : "not seen to wait");
}

void rk_html_put_graph(GString *page, const RkReport *report, const RkRankSet *culprits)
{
    if (report->waits->len == 0) {
        return;
    }
    g_autoptr(RkRankSet) undrawn = rk_rank_set_new();
    g_autoptr(GArray) boxes = list_boxes(report, culprits, undrawn);
    int across = 120 + 26 * (int)boxes->len, down = boxes->len > 2 ? 25 * (int)boxes->len : 0;
    for (size_t i = 0; i < boxes->len; i++) {
        double angle = 2 * G_PI * (double)i / boxes->len;
        g_array_index(boxes, Box, i).x = (int)(-across * cos(angle));
        g_array_index(boxes, Box, i).y = (int)(-down * sin(angle));
    }
    across += HALF_WIDTH + GAP;
    down += HALF_HEIGHT + BEND + 2 * GAP;
    rk_html_put(
        page,
        "<section><h2>Who waits for whom</h2><svg role=\"img\" aria-label=\"The wait-for graph\" "
        "viewBox=\"%d %d %d %d\" width=\"%d\"><marker id=\"head\" viewBox=\"0 0 8 8\" refX=\"7\" "
        "refY=\"4\" "
        "markerWidth=\"6\" markerHeight=\"6\" orient=\"auto\"><path d=\"M0 0L8 4L0 8z\"/></marker>",
        -across, -down, 2 * across, 2 * down, 2 * across);
    bool has_choice = false;
    RK_FOREACH_VALUE (const Box, from, boxes) {
        has_choice |= from->any;
        RK_FOREACH_VALUE (const Box, to, boxes) {
            if (rk_rank_set_intersects(from->awaited, to->ranks)) {
                put_arrow(page, from, to);
            }
        }
    }
    RK_FOREACH_VALUE (const Box, box, boxes) {
        put_box(page, box, culprits);
    }
    rk_html_put(page, "</svg>");
    if (has_choice) {
        rk_html_put(page, "<p class=\"faint\">Any one of a group's dashed arrows would do.</p>");
    }
    if (!rk_rank_set_is_empty(undrawn)) {
        rk_html_put(page, "<p class=\"faint\">%u more ranks wait, and are not drawn.</p>",
                    rk_rank_set_count(undrawn));
    }
    rk_html_put(page, "</section>");
}
