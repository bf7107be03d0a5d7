/* stacks.c: the stack tree and the verdict. */
#include "faces/web/web_state.h"

#include "common/base/scoped.h"
#include "front_end/render/tree.h"

enum {
    MAX_BRANCHES = 100, // Of one node.
    MAX_DEPTH = 400,
};

static json_t *describe_node(RkWebState *web_state, const RkTreeNode *node, bool all_frames,
                             int depth)
{
    json_t *children = json_array();
    for (size_t i = 0; i < MIN(node->children->len, MAX_BRANCHES) && depth < MAX_DEPTH; i++) {
        json_array_append_new(
            children, describe_node(web_state, node->children->pdata[i], all_frames, depth + 1));
    }
    const RkFrame *frame = &node->frame;
    g_autofree char *label = node->parent ? rk_tree_node_label(node, all_frames) : NULL;
    rk_web_state_name_file(web_state, frame->file);
    return json_pack("{s:s*, s:b, s:s*, s:i, s:s*, s:o, s:i, s:b, s:i, s:o, s:i}", "label", label,
                     "heading", node->heading != NULL, "file", frame->file, "line", frame->line,
                     "language", frame->language, "ranks", rk_json_from_ranks(node->ranks),
                     "threads", node->threads, "gpu", node->is_on_gpu, "repeats", node->max_repeats,
                     "children", children, "omitted",
                     (int)(node->children->len - json_array_size(children)));
}

// Ranks that run are left alone, since a look pauses them.
json_t *rk_ask_stacks(RkWebState *web_state, const json_t *question, GError **error)
{
    bool all_frames = json_is_true(json_object_get(question, "all"));
    g_autoptr(RkSelection) all = rk_selection_new_whole(web_state->session->apps),
                           stopped = rk_selection_in(all, "stopped");
    g_autoptr(json_t) trees = json_object();
    RK_FOREACH_VALUE (const RkPart, part, stopped) {
        g_autoptr(RkReport) report = rk_app_look(part->app, part->ranks, all_frames, error);
        if (!report) {
            return NULL;
        }
        g_autoptr(RkTree) tree = rk_tree_new(report, all_frames);
        json_object_set_new(trees, part->app->name,
                            describe_node(web_state, tree->root, all_frames, 0));
    }
    return json_pack("{s:O}", "trees", trees);
}

json_t *rk_ask_verdict(RkWebState *web_state, const json_t *question G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) verdicts = json_object();
    RK_FOREACH (RkApp, app, web_state->session->apps) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in(app, "stopped running"),
                             all = rk_app_all_ranks(app);
        if (rk_rank_set_is_empty(live)) {
            continue;
        }
        g_autoptr(RkReport) report = rk_app_look(app, all, false, error);
        if (!report) {
            return NULL;
        }
        g_autofree char *markup = rk_render_html_verdict(report);
        json_object_set_new(verdicts, app->name, json_string(markup));
    }
    return json_pack("{s:O}", "verdicts", verdicts);
}
