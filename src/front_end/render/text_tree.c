#include "front_end/render/text_tree.h"

#include "common/base/scoped.h"
#include "front_end/render/text_locals.h"

enum {
    MAX_ROWS = 28, // So that a large job fits a screen.
    FEW_PATHS = 8, // So many are shown whatever room they take.
    MIN_PATHS = 3,
    MAX_INDENT = 36, // Beyond this indent, an only child is drawn directly below its parent.
    MAX_RANKS_COLUMN = 76,
    MIN_RANKS_ROOM = 22,
    UNBOUNDED_RANKS_CHARS = 200,
};

typedef struct {
    char *prefix;
    char *label;
    char *place;            // NULL for a row that is a remark.
    const RkTreeNode *node; // Set if the row shows its ranks.
    RkStyle style;
} Row;

typedef struct {
    GPtrArray *rows;
    bool all_frames;
    const RkRankSet *culprits;
    GHashTable *shown; // The nodes to show; NULL for all.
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

static char *describe_place(const RkTreeNode *node, bool all_frames)
{
    const RkFrame *frame = &node->frame;
    g_autofree char *line = rk_frame_format_line(frame);
    GString *place = g_string_new(NULL);
    if (line || (frame->function && frame->module && !frame->signal)) {
        g_string_append(g_string_append(place, "  "), line ? line : frame->module);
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

static bool is_culprits(const Layout *layout, const RkTreeNode *node)
{
    return rk_rank_set_is_subset(node->ranks, layout->culprits);
}

static void lay_out_children(Layout *layout, const RkTreeNode *parent, const char *prefix);

static void lay_out_node(Layout *layout, const RkTreeNode *node, const char *prefix, bool is_last)
{
    const RkTreeNode *parent = node->parent;
    bool parts = parent->children->len > 1;
    bool is_flat = !parts && g_utf8_strlen(prefix, -1) >= MAX_INDENT;
    g_autofree char *label = rk_tree_node_label(node, layout->all_frames);
    RkStyle style = node->is_remark             ? RK_PLAIN
                    : node->heading             ? RK_STRONG
                    : is_culprits(layout, node) ? RK_ALERT
                                                : RK_PLAIN;
    Row *row = add_row(layout, prefix, is_flat ? "↳  " : is_last ? "└─ " : "├─ ", style, label);
    row->place = describe_place(node, layout->all_frames);
    if (!parent->parent || node->threads != parent->threads ||
        node->is_on_gpu != parent->is_on_gpu) {
        row->node = node;
    }
    g_autofree char *inner = g_strconcat(prefix, is_flat ? "" : is_last ? "   " : "│  ", NULL);
    const char *rail = node->children->len ? "│  " : "   ";
    // A heading for a thread or a child process is not a point where the ranks' stacks diverge.
    bool has_rival = parts && !((const RkTreeNode *)parent->children->pdata[1])->heading;
    if (has_rival && node->frame.source) {
        add_row(layout, inner, rail, RK_FAINT, node->frame.source);
    }
    if (node->locals) {
        g_autoptr(GArray) lines = rk_tree_node_format_locals(node);
        RK_FOREACH_VALUE (const RkLocalsLine, line, lines) {
            add_row(layout, inner, rail, line->stands_out ? RK_ALERT : RK_PLAIN, line->text);
        }
    }
    if (node->note) {
        g_autofree char *remark = g_strdup_printf("(%s)", node->note);
        add_row(layout, inner, rail, RK_FAINT, remark);
    }
    lay_out_children(layout, node, inner);
}

static void collect_leaves(const RkTreeNode *node, GPtrArray *leaves)
{
    if (node->children->len == 0) {
        g_ptr_array_add(leaves, (gpointer)node);
    }
    RK_FOREACH (const RkTreeNode, child, node->children) {
        collect_leaves(child, leaves);
    }
}

static void lay_out_nodes(Layout *layout, const GPtrArray *nodes, const char *prefix, bool are_last)
{
    for (size_t i = 0; i < nodes->len; i++) {
        lay_out_node(layout, nodes->pdata[i], prefix, are_last && i + 1 == nodes->len);
    }
}

static void lay_out_children(Layout *layout, const RkTreeNode *parent, const char *prefix)
{
    if (!layout->shown) {
        lay_out_nodes(layout, parent->children, prefix, true);
        return;
    }
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GPtrArray) hidden_sets = g_ptr_array_new();
    uint32_t n_hidden = 0;
    RK_FOREACH (RkTreeNode, node, parent->children) {
        if (g_hash_table_contains(layout->shown, node)) {
            g_ptr_array_add(shown, node);
        } else {
            n_hidden += node->n_leaves;
            g_ptr_array_add(hidden_sets, (gpointer)node->ranks);
        }
    }
    lay_out_nodes(layout, shown, prefix, n_hidden == 0);
    if (n_hidden) {
        g_autoptr(RkRankSet) ranks =
            rk_rank_set_join((const RkRankSet **)hidden_sets->pdata, hidden_sets->len);
        g_autofree char *who = rk_rank_set_describe(ranks);
        g_autofree char *remark =
            g_strdup_printf("%u more stack%s: %s", n_hidden, n_hidden == 1 ? "" : "s", who);
        add_row(layout, prefix, "└─ ", RK_FAINT, remark);
    }
}

static int compare_leaves(gconstpointer a, gconstpointer b, gpointer layout)
{
    const RkTreeNode *x = *(RkTreeNode *const *)a, *y = *(RkTreeNode *const *)b;
    int order = is_culprits(layout, y) - is_culprits(layout, x);
    return order ? order : rk_rank_set_compare(x->ranks, y->ranks);
}

// Returns the nodes on the paths to @count of the sorted @leaves, taken from both ends: the
// culprits' and the rarest are the likeliest faults, and the commonest show what is normal.
static GHashTable *choose_paths(const GPtrArray *leaves, size_t count)
{
    GHashTable *shown = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        RkTreeNode *node = leaves->pdata[i % 2 ? leaves->len - 1 - i / 2 : i / 2];
        while (node && g_hash_table_add(shown, node)) {
            node = node->parent;
        }
    }
    return shown;
}

// Returns whether stacks had to be left out.
static bool lay_out(Layout *layout, const RkTree *tree)
{
    if (layout->all_frames || tree->root->n_leaves <= FEW_PATHS) {
        lay_out_children(layout, tree->root, "");
        return false;
    }
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();
    collect_leaves(tree->root, leaves);
    g_ptr_array_sort_with_data(leaves, compare_leaves, layout);
    for (size_t count = MIN(leaves->len, MAX_ROWS);; count--) {
        g_autoptr(GHashTable) shown = choose_paths(leaves, count);
        // Each node takes a row, but for the root.
        if (g_hash_table_size(shown) > MAX_ROWS + 1 && count > MIN_PATHS) {
            continue;
        }
        g_ptr_array_set_size(layout->rows, 0);
        layout->shown = shown;
        lay_out_children(layout, tree->root, "");
        layout->shown = NULL;
        if (layout->rows->len <= MAX_ROWS || count == MIN_PATHS) {
            return count < leaves->len;
        }
    }
}

// Returns the room that names must leave for the ranks of @node.
static size_t measure_ranks(const RkTreeNode *node, int digits)
{
    g_autofree char *list = rk_rank_set_format_short(node->ranks, MIN_RANKS_ROOM);
    size_t needed = digits + rk_screen_measure("    []") + rk_screen_measure(list);
    return node->threads > rk_rank_set_count(node->ranks) ? MIN_RANKS_ROOM
                                                          : MIN(needed, MIN_RANKS_ROOM);
}

static void put_ranks(RkScreen *screen, const RkTreeNode *node, size_t column, int digits,
                      const char *unit)
{
    uint32_t count = rk_rank_set_count(node->ranks);
    g_autofree char *number = g_strdup_printf("  %*u  ", digits, count);
    g_autofree char *threads =
        node->threads > count ? g_strdup_printf("  %u %s", node->threads, unit) : g_strdup("");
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
    if (lay_out(&layout, tree)) {
        add_row(&layout, "", "", RK_FAINT, "(--all-frames shows every stack)");
    }

    size_t width = screen->options->width, column = 0, ranks_room = 0;
    int digits = g_snprintf(NULL, 0, "%u", rk_rank_set_count(tree->root->ranks));
    RK_FOREACH (const Row, row, rows) {
        if (row->node) {
            column = MAX(column, rk_screen_measure(row->prefix) + rk_screen_measure(row->label) +
                                     rk_screen_measure(row->place));
            ranks_room = MAX(ranks_room, measure_ranks(row->node, digits));
        }
    }
    column = MIN(column, width ? width - MIN(width / 2, ranks_room) : MAX_RANKS_COLUMN);

    RK_FOREACH (const Row, row, rows) {
        size_t end = !width ? SIZE_MAX : row->node ? column : width;
        // Where room is short, the name gives way to the line.
        size_t reserved = row->place ? MIN(rk_screen_measure(row->place), end / 2) : 0;
        rk_screen_put_within(screen, RK_FAINT, row->prefix, end);
        rk_screen_put_within(screen, row->style, row->label, end - reserved);
        rk_screen_put_within(screen, RK_PLACE, row->place ? row->place : "", end);
        if (row->node) {
            put_ranks(screen, row->node, column, digits, tree->has_tasks ? "tasks" : "threads");
        }
        rk_screen_end_line(screen);
    }
}
