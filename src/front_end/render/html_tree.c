/* html_tree.c: the stack tree. A run of frames without a branch folds as one. */
#include "front_end/render/html_parts.h"

#include "common/base/scoped.h"
#include "front_end/render/text_locals.h"
#include "front_end/render/tree.h"

enum {
    MAX_OPEN_BRANCHES = 8, // Of one node. The culprits' come first among many, and are open too.
    MAX_UNSORTED_BRANCHES = 50,
    MAX_OPEN_FRAMES = 5000, // Further branches are closed, since a browser lays out all that shows.
};

typedef struct {
    GString *page;
    const RkRankSet *culprits;
    bool all_frames;
    size_t n_open_frames;
} Drawing;

typedef struct {
    Drawing *drawing;
    const GPtrArray *nodes;
    bool are_visible;
} Branches;

static void put_frame(const Drawing *drawing, const RkTreeNode *node)
{
    GString *page = drawing->page;
    g_autofree char *label = rk_tree_node_label(node, drawing->all_frames);
    rk_html_put(page, "<span class=\"%s\">%s</span>", node->heading ? "heading" : "function",
                label);
    if (node->max_repeats > 1) {
        rk_html_put(page, "<span class=\"faint\">%s%u times</span>",
                    node->min_repeats < node->max_repeats ? "up to " : "", node->max_repeats);
    }
    if (node->note || node->frame.guessed) {
        rk_html_put(page, "<span class=\"faint\">(%s)</span>", node->note ? node->note : "guessed");
    }
    rk_html_put_place(page, &node->frame);
    g_autoptr(GArray) lines = node->locals ? rk_tree_node_format_locals(node) : NULL;
    for (size_t i = 0; lines && i < lines->len; i++) {
        rk_html_put(page, "<code class=\"locals\">%s</code>",
                    g_array_index(lines, RkLocalsLine, i).text);
    }
}

static bool goes_on(const RkTreeNode *node)
{
    return node->children->len == 1 &&
           rk_rank_set_equal(node->ranks, ((RkTreeNode *)node->children->pdata[0])->ranks);
}

static void put_branches(Drawing *drawing, const RkTreeNode *parent, bool are_visible);

static void put_branch(GString *page, size_t index, void *data)
{
    const Branches *branches = data;
    Drawing *drawing = branches->drawing;
    const RkTreeNode *node = branches->nodes->pdata[index];
    bool has_room = drawing->n_open_frames < MAX_OPEN_FRAMES || !branches->are_visible;
    bool is_open = (index < MAX_OPEN_BRANCHES && has_room) ||
                   (rk_rank_set_is_subset(node->ranks, drawing->culprits) &&
                    drawing->n_open_frames < 2 * (size_t)MAX_OPEN_FRAMES);
    bool is_visible = is_open && branches->are_visible;
    rk_html_put(page, "<details class=\"branch\"%s><summary>", is_open ? " open" : "");
    rk_html_put_ranks(page, node->ranks, drawing->culprits);
    put_frame(drawing, node);
    rk_html_put(page, "</summary>");
    drawing->n_open_frames += is_visible;
    while (goes_on(node)) {
        node = node->children->pdata[0];
        rk_html_put(page, "<div class=\"frame\">");
        put_frame(drawing, node);
        rk_html_put(page, "</div>");
        drawing->n_open_frames += is_visible;
    }
    put_branches(drawing, node, is_visible);
    rk_html_put(page, "</details>");
}

static GPtrArray *list_culprits_first(const GPtrArray *nodes, const RkRankSet *culprits)
{
    GPtrArray *blamed = g_ptr_array_new(), *others = g_ptr_array_new();
    RK_FOREACH (RkTreeNode, node, nodes) {
        g_ptr_array_add(rk_rank_set_intersects(node->ranks, culprits) ? blamed : others, node);
    }
    g_ptr_array_extend_and_steal(blamed, others);
    return blamed;
}

static void put_branches(Drawing *drawing, const RkTreeNode *parent, bool are_visible)
{
    g_autoptr(GPtrArray) nodes = parent->children->len > MAX_UNSORTED_BRANCHES
                                     ? list_culprits_first(parent->children, drawing->culprits)
                                     : g_ptr_array_ref(parent->children);
    rk_html_put_list(drawing->page, nodes->len, "branches", put_branch,
                     &(Branches){drawing, nodes, are_visible});
}

static void put_section(Drawing *drawing, const RkTree *tree)
{
    if (tree->root->children->len > 0) {
        rk_html_put(drawing->page, tree->has_tasks ? "<section><h2>asyncio's tasks</h2>"
                                                   : "<section><h2>Stacks</h2>");
        put_branches(drawing, tree->root, true);
        rk_html_put(drawing->page, "</section>");
    }
}

void rk_html_put_tree(GString *page, const RkReport *report, const RkTree *threads,
                      const RkRankSet *culprits, bool all_frames)
{
    g_autoptr(RkTree) tasks = rk_tree_new_of_tasks(report, all_frames);
    Drawing drawing = {page, culprits, all_frames};
    put_section(&drawing, threads);
    put_section(&drawing, tasks);
}
