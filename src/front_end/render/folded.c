/* folded.c: one line per stack, "outer;inner THREADS", as flame graph tools read it. */
#include "front_end/render/render.h"

#include "common/base/scoped.h"
#include "front_end/render/tree.h"

#include <string.h>

static void count_paths(const RkTreeNode *parent, GString *path, GTree *counts, bool all_frames)
{
    RK_FOREACH (const RkTreeNode, node, parent->children) {
        if (node->is_remark) {
            continue;
        }
        size_t length = path->len;
        g_autofree char *label = rk_tree_node_label(node, all_frames);
        g_string_append(g_string_append(path, length ? ";" : ""), node->heading ? "[" : "");
        g_string_append(path, g_strdelimit(label, ";", ':'));
        g_string_append(path, node->heading ? "]" : "");
        size_t ending_here = node->threads;
        RK_FOREACH (const RkTreeNode, child, node->children) {
            ending_here -=
                child->is_remark || child->is_on_gpu != node->is_on_gpu ? 0 : child->threads;
        }
        if (ending_here) {
            ending_here += GPOINTER_TO_SIZE(g_tree_lookup(counts, path->str));
            g_tree_insert(counts, g_strdup(path->str), GSIZE_TO_POINTER(ending_here));
        }
        count_paths(node, path, counts, all_frames);
        g_string_truncate(path, length);
    }
}

static int compare_paths(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static gboolean append_line(gpointer path, gpointer count, gpointer out)
{
    g_string_append_printf(out, "%s %zu\n", (char *)path, GPOINTER_TO_SIZE(count));
    return false;
}

char *rk_render_folded(const RkReport *report, const RkRenderOptions *options)
{
    g_autoptr(RkTree) tree = rk_tree_new(report, options->all_frames);
    g_autoptr(GTree) counts = g_tree_new_full(compare_paths, NULL, g_free, NULL);
    g_autoptr(GString) path = g_string_new(NULL);
    count_paths(tree->root, path, counts, options->all_frames);
    GString *out = g_string_new(NULL);
    g_tree_foreach(counts, append_line, out);
    return g_string_free(out, false);
}
