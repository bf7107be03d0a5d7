#include "faces/web/stacks.h"

#include "common/base/scoped.h"
#include "front_end/render/tree.h"
#include "front_end/session/app_requests.h"

enum {
    MAX_BRANCHES = 100, // Of one node.
    MAX_DEPTH = 400,
};

typedef struct {
    bool all; // Include libraries' frames and idle threads.
} RkStacksQuery;

typedef struct {
    char *label; // NULL for the root.
    bool heading;
    const char *file, *language;
    uint32_t line;
    RkRankSet *ranks;
    uint32_t threads, repeats;
    bool gpu;
    GPtrArray *children; // RkStackNode
    uint32_t omitted;    // The number of further children.
} RkStackNode;

typedef struct {
    const char *app;
    RkStackNode root;
} RkStackTree;

typedef struct {
    GPtrArray *trees; // RkStackTree
} RkStackTrees;

const RkSchema rk_web_stacks_request_schema =
    RK_SCHEMA(StacksQuery, RK_FIELD(RkStacksQuery, all, BOOL));

static const RkSchema node_schema;
static const RkSchema node_schema =
    RK_SCHEMA(StackNode, RK_FIELD(RkStackNode, label, STRING),
              RK_FIELD(RkStackNode, heading, BOOL, true), RK_FIELD(RkStackNode, file, TEXT),
              RK_FIELD(RkStackNode, language, TEXT), RK_FIELD(RkStackNode, line, U32, true),
              RK_FIELD(RkStackNode, ranks, RANKS, true), RK_FIELD(RkStackNode, threads, U32, true),
              RK_FIELD(RkStackNode, repeats, U32, true), RK_FIELD(RkStackNode, gpu, BOOL, true),
              RK_FIELD(RkStackNode, children, LIST, true, &node_schema),
              RK_FIELD(RkStackNode, omitted, U32, true));

static const RkSchema tree_schema =
    RK_SCHEMA(StackTree, RK_FIELD(RkStackTree, app, TEXT, true),
              RK_FIELD(RkStackTree, root, STRUCT, true, &node_schema));

const RkSchema rk_web_stacks_schema =
    RK_SCHEMA(StackTrees, RK_FIELD(RkStackTrees, trees, LIST, true, &tree_schema));

static RkStackNode describe_node(RkWebState *state, const RkTreeNode *node, bool all_frames,
                                 int depth)
{
    RkStackNode described = {
        .label = node->parent ? rk_tree_node_label(node, all_frames) : NULL,
        .heading = node->heading != NULL,
        .file = node->frame.file,
        .language = node->frame.language,
        .line = node->frame.line,
        .ranks = rk_rank_set_copy(node->ranks),
        .threads = node->threads,
        .repeats = node->max_repeats,
        .gpu = node->is_on_gpu,
    };
    size_t count = depth < MAX_DEPTH ? MIN(node->children->len, MAX_BRANCHES) : 0;
    for (size_t i = 0; i < count; i++) {
        RkStackNode *child = rk_schema_list_add(&node_schema, &described.children);
        *child = describe_node(state, node->children->pdata[i], all_frames, depth + 1);
    }
    described.omitted = node->children->len - count;
    rk_web_allow_file(state, node->frame.file);
    return described;
}

// Running ranks are left out, since sampling them would pause them.
bool rk_web_serve_stacks(RkWebState *state, const void *request, void *response, GError **error)
{
    bool all_frames = ((const RkStacksQuery *)request)->all;
    g_autoptr(RkSelection) all = rk_selection_new_whole(state->session->apps),
                           stopped = rk_selection_in_state(all, RK_IS_STOPPED);
    RK_FOREACH_VALUE (const RkAppRanks, part, stopped) {
        g_autoptr(RkReport) report = rk_app_sample(part->app, part->ranks, all_frames, error);
        if (!report) {
            return false;
        }
        g_autoptr(RkTree) tree = rk_tree_new(report, all_frames);
        RkStackTree *added = rk_schema_list_add(&tree_schema, &((RkStackTrees *)response)->trees);
        *added = (RkStackTree){part->app->name, describe_node(state, tree->root, all_frames, 0)};
    }
    return true;
}
