#include "render/text_tree.h"

#include "base/scoped.h"

enum {
    MAX_BRANCHES = 8, // Per node, so that a large job fits a screen.
    MAX_INDENT = 36,  // Past this an only child stands right under its parent.
    MAX_RANKS_COLUMN = 76,
    MIN_RANKS_ROOM = 22,
    UNBOUNDED_RANKS_CHARS = 200,
};

typedef struct {
    char *prefix;
    char *label;
    char *place;        // NULL for a row that is a remark.
    const RkNode *node; // Set if the row shows its ranks.
    RkStyle style;
} Row;

typedef struct {
    GPtrArray *rows;
    bool all_frames;
    const RkRankSet *culprits;
} Layout;

static void row_free(gpointer data)
{
    Row *row = data;
    g_free(row->prefix);
    g_free(row->label);
    g_free(row->place);
    g_free(row);
}

static Row *add_row(Layout *layout, const char *prefix, const char *branch, RkStyle style,
                    const char *label)
{
    Row *row = g_new(Row, 1);
    *row = (Row){
        .prefix = g_strconcat(prefix, branch, NULL), .label = g_strdup(label), .style = style};
    g_ptr_array_add(layout->rows, row);
    return row;
}

static char *describe_place(const RkNode *node, bool all_frames)
{
    const RkFrame *frame = &node->frame;
    g_autofree char *line = rk_frame_format_line(frame);
    GString *place = g_string_new(NULL);
    if (line) {
        g_string_printf(place, "  %s", line);
    } else if (frame->function && frame->module && !frame->signal) {
        g_string_printf(place, "  %s", frame->module);
    }
    if (node->max_repeats > 1) {
        g_string_append_printf(place, node->min_repeats < node->max_repeats ? "  ×%u-%u" : "  ×%u",
                               node->min_repeats, node->max_repeats);
        if (frame->period > 1) {
            g_string_append_printf(place, " with the next %u", frame->period - 1);
        }
    }
    g_string_append(place, all_frames && frame->inlined ? "  (inlined)" : "");
    g_string_append(place, frame->guessed ? "  (guessed)" : "");
    return g_string_free(place, false);
}

static bool is_culprits(const Layout *layout, const RkNode *node)
{
    g_autoptr(RkRankSet) others = rk_rank_set_copy(node->ranks);
    rk_rank_set_remove_all(others, layout->culprits);
    return rk_rank_set_is_empty(others);
}

static void lay_out_children(Layout *layout, const RkNode *parent, const char *prefix);

static void lay_out_node(Layout *layout, const RkNode *node, const char *prefix, bool is_last)
{
    const RkNode *parent = node->parent;
    bool parts = parent->children->len > 1;
    bool is_flat = !parts && g_utf8_strlen(prefix, -1) >= MAX_INDENT;
    g_autofree char *label = rk_node_label(node, layout->all_frames);
    RkStyle style = node->heading ? RK_STRONG : is_culprits(layout, node) ? RK_ALERT : RK_PLAIN;
    Row *row = add_row(layout, prefix, is_flat ? "↳  " : is_last ? "└─ " : "├─ ", style, label);
    row->place = describe_place(node, layout->all_frames);
    if (!parent->parent || node->threads != parent->threads) {
        row->node = node;
    }
    g_autofree char *inner = g_strconcat(prefix, is_flat ? "" : is_last ? "   " : "│  ", NULL);
    const char *rail = node->children->len ? "│  " : "   ";
    // Threads and children are not where ranks part.
    bool has_rival = parts && !((const RkNode *)parent->children->pdata[1])->heading;
    if (has_rival && node->frame.source) {
        add_row(layout, inner, rail, RK_FAINT, node->frame.source);
    }
    if (node->note) {
        g_autofree char *remark = g_strdup_printf("(%s)", node->note);
        add_row(layout, inner, rail, RK_FAINT, remark);
    }
    lay_out_children(layout, node, inner);
}

static void lay_out_children(Layout *layout, const RkNode *parent, const char *prefix)
{
    // The rarest branches are the likeliest faults, and the commonest show what is normal.
    size_t count = parent->children->len;
    size_t n_skipped = layout->all_frames || count <= MAX_BRANCHES + 1 ? 0 : count - MAX_BRANCHES;
    size_t first_skipped = MAX_BRANCHES / 2, n_left_out = 0;
    g_autoptr(RkRankSet) left_out = rk_rank_set_new();
    for (size_t i = 0; i < count; i++) {
        const RkNode *node = parent->children->pdata[i];
        if (i < first_skipped || i >= first_skipped + n_skipped) {
            lay_out_node(layout, node, prefix, i + 1 == count);
            continue;
        }
        rk_rank_set_add_all(left_out, node->ranks);
        if (++n_left_out == n_skipped) {
            g_autofree char *who = rk_rank_set_describe(left_out);
            g_autofree char *remark = g_strdup_printf(
                "%zu more places, with %s (--all-frames shows them)", n_skipped, who);
            add_row(layout, prefix, "├─ ", RK_FAINT, remark);
        }
    }
}

static void put_ranks(RkScreen *screen, const RkNode *node, size_t column, int digits)
{
    uint32_t count = rk_rank_set_count(node->ranks);
    g_autofree char *number = g_strdup_printf("  %*u  ", digits, count);
    g_autofree char *threads =
        node->threads > count ? g_strdup_printf("  %u threads", node->threads) : g_strdup("");
    rk_screen_pad(screen, column);
    rk_screen_put(screen, RK_STRONG, number);
    size_t width = screen->options->width, used = screen->column + 2 + rk_screen_measure(threads);
    size_t room = width                         ? width - MIN(width, used)
                  : screen->options->all_frames ? SIZE_MAX
                                                : UNBOUNDED_RANKS_CHARS;
    g_autofree char *list = rk_rank_set_format_short(node->ranks, room);
    g_autofree char *bracketed = g_strdup_printf("[%s]", list);
    rk_screen_put(screen, RK_PLAIN, bracketed);
    rk_screen_put(screen, RK_FAINT, threads);
}

void rk_screen_put_tree(RkScreen *screen, const RkTree *tree, const RkRankSet *culprits)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    Layout layout = {rows, screen->options->all_frames, culprits};
    lay_out_children(&layout, tree->root, "");

    size_t width = screen->options->width, column = 0;
    RK_FOREACH (const Row, row, rows) {
        if (row->node) {
            column = MAX(column, rk_screen_measure(row->prefix) + rk_screen_measure(row->label) +
                                     rk_screen_measure(row->place));
        }
    }
    column = MIN(column, width ? width - MIN(width / 2, MIN_RANKS_ROOM) : MAX_RANKS_COLUMN);
    int digits = g_snprintf(NULL, 0, "%u", rk_rank_set_count(tree->root->ranks));

    RK_FOREACH (const Row, row, rows) {
        size_t end = !width ? SIZE_MAX : row->node ? column : width;
        // Where room is short, the name gives way to the line.
        size_t reserved = row->place ? MIN(rk_screen_measure(row->place), end / 2) : 0;
        rk_screen_put_within(screen, RK_FAINT, row->prefix, end);
        rk_screen_put_within(screen, row->style, row->label, end - reserved);
        rk_screen_put_within(screen, RK_PLACE, row->place ? row->place : "", end);
        if (row->node) {
            put_ranks(screen, row->node, column, digits);
        }
        rk_screen_end_line(screen);
    }
}
