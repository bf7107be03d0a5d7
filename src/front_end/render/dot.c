/* dot.c: the tree for Graphviz, labelled as STAT does: FUNCTION@FILE:LINE, and COUNT:[RANKS]. */
#include "front_end/render/render.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/tree.h"

#include <string.h>

enum {
    MAX_LABEL_CHARS = 400,
    MAX_RANKS_CHARS = 120,
};

typedef struct {
    GString *out;
    bool all_frames;
    GHashTable *colours; // From an edge's label to its colour: equal rank sets share one.
    unsigned n_nodes;
} Writer;

// Escapes for a quoted string, for a record's fields, and for the entities that Graphviz expands.
static void append_escaped(GString *out, const char *text)
{
    for (size_t n = 0; *text && n < MAX_LABEL_CHARS; text = g_utf8_next_char(text), n++) {
        if (strchr("\"\\{}|<>", *text)) {
            g_string_append_c(out, '\\');
        }
        for (const char *byte = text; byte < g_utf8_next_char(text); byte++) {
            g_string_append_c(out, *byte);
        }
        if (*text == '&') {
            g_string_append(out, "amp;");
        }
    }
}

// STAT's lists have no strides.
static char *format_edge(const RkRankSet *ranks)
{
    GString *label = g_string_new(NULL);
    g_string_printf(label, "%u:[", rk_rank_set_count(ranks));
    g_autoptr(RkRankSet) others = rk_rank_set_new();
    rk_rank_set_add_range(others, 0, RK_MAX_RANKS - 1);
    rk_rank_set_remove_all(others, ranks);
    uint32_t first = rk_rank_set_next(ranks, 0);
    while (first != RK_NO_RANK && label->len < MAX_RANKS_CHARS) {
        uint32_t last = MIN(rk_rank_set_next(others, first), RK_MAX_RANKS) - 1;
        g_string_append_printf(label, last > first ? "%u-%u" : "%u", first, last);
        first = rk_rank_set_next(ranks, last + 1);
        g_string_append(label, first != RK_NO_RANK ? "," : "");
    }
    return g_string_free(g_string_append(label, first != RK_NO_RANK ? "...]" : "]"), false);
}

static const char *choose_colour(Writer *writer, const char *edge)
{
    static const char *const palette[] = {"#cfe2f3", "#fce5cd", "#d9ead3", "#f4cccc", "#d9d2e9",
                                          "#fff2cc", "#d0e0e3", "#ead1dc", "#e6e6e6", "#c9daf8"};
    const char *colour = g_hash_table_lookup(writer->colours, edge);
    if (!colour) {
        colour = palette[g_hash_table_size(writer->colours) % G_N_ELEMENTS(palette)];
        g_hash_table_insert(writer->colours, g_strdup(edge), (gpointer)colour);
    }
    return colour;
}

static char *format_node(const Writer *writer, const RkTreeNode *node)
{
    g_autofree char *name = rk_tree_node_label(node, writer->all_frames);
    g_autofree char *line = rk_frame_format_line(&node->frame);
    g_autoptr(GString) label = g_string_new(name);
    if (line) {
        g_string_append(g_string_append_c(label, '@'), line);
    }
    if (node->max_repeats > 1) {
        g_string_append_printf(label, " x%u", node->max_repeats);
    }
    return rk_text_printable(label->str);
}

// @parent_edge labels the edge to @parent, if there is one.
static void write_children(Writer *writer, const RkTreeNode *parent, unsigned parent_id,
                           const char *parent_edge)
{
    RK_FOREACH (const RkTreeNode, node, parent->children) {
        unsigned id = writer->n_nodes++;
        g_autofree char *label = format_node(writer, node);
        g_autofree char *edge = parent_edge && node->ranks == parent->ranks
                                    ? g_strdup(parent_edge)
                                    : format_edge(node->ranks);
        g_string_append_printf(writer->out, "\t%u [label=\"", id);
        append_escaped(writer->out, label);
        g_string_append_printf(
            writer->out,
            "\", fillcolor=\"%s\", fontcolor=\"black\"];\n\t%u -> %u [label=\"%s\"];\n",
            choose_colour(writer, edge), parent_id, id, edge);
        write_children(writer, node, id, edge);
    }
}

char *rk_render_dot(const RkReport *report, const RkRenderOptions *options)
{
    g_autoptr(RkTree) tree = rk_tree_new(report, options->all_frames);
    g_autoptr(GHashTable) colours = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Writer writer = {
        g_string_new("digraph G {\n"
                     "\tnode [shape=record, style=filled, labeljust=c, height=0.2];\n"
                     "\t0 [label=\"/\", fillcolor=\"#ffffff\", fontcolor=\"black\"];\n"),
        options->all_frames, colours, 1};
    write_children(&writer, tree->root, 0, NULL);
    return g_string_free(g_string_append(writer.out, "}\n"), false);
}
