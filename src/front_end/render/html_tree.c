/* html_tree.c: the stack tree. A run of frames without a branch folds as one. */
#include "front_end/render/html_parts.h"

#include "common/base/scoped.h"
#include "front_end/render/text_locals.h"
#include "front_end/render/tree.h"

enum {
    MAX_OPEN_BRANCHES = 8, // Of one node. The culprits' are always open.
};

typedef struct {
    GString *page;
    const RkRankSet *culprits;
    bool all_frames;
} Drawing;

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
    g_autoptr(GArray) lines = node->locals ? rk_locals_format(node->locals, node->ranks) : NULL;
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

static void put_branches(const Drawing *drawing, const RkTreeNode *parent)
{
    GString *page = drawing->page;
    for (size_t i = 0; i < parent->children->len; i++) {
        const RkTreeNode *node = parent->children->pdata[i];
        bool is_open =
            i < MAX_OPEN_BRANCHES || rk_rank_set_is_subset(node->ranks, drawing->culprits);
        rk_html_put(page, "<details class=\"branch\"%s><summary>", is_open ? " open" : "");
        rk_html_put_ranks(page, node->ranks, drawing->culprits);
        put_frame(drawing, node);
        rk_html_put(page, "</summary>");
        while (goes_on(node)) {
            node = node->children->pdata[0];
            rk_html_put(page, "<div class=\"frame\">");
            put_frame(drawing, node);
            rk_html_put(page, "</div>");
        }
        put_branches(drawing, node);
        rk_html_put(page, "</details>");
    }
}

static void put_section(Drawing *drawing, const RkTree *tree)
{
    if (tree->root->children->len > 0) {
        rk_html_put(drawing->page, tree->has_tasks ? "<section><h2>asyncio's tasks</h2>"
                                                   : "<section><h2>Stacks</h2>");
        put_branches(drawing, tree->root);
        rk_html_put(drawing->page, "</section>");
    }
}

void rk_html_put_tree(GString *page, const RkReport *report, const RkRankSet *culprits,
                      bool all_frames)
{
    g_autoptr(RkTree) threads = rk_tree_new(report, all_frames);
    g_autoptr(RkTree) tasks = rk_tree_new_of_tasks(report, all_frames);
    Drawing drawing = {page, culprits, all_frames};
    put_section(&drawing, threads);
    put_section(&drawing, tasks);
}
