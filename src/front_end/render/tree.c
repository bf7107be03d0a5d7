#include "front_end/render/tree.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/task_text.h"
#include "front_end/render/text_locals.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_UNINDEXED_CHILDREN = 4,
    FEW_SOURCES = 16, // The locals of so many stacks are merged again when they are asked for.
};

// A node, with what only this file needs.
typedef struct {
    RkTreeNode node;
    uint32_t n_stacks;
    uint32_t n_ranks, first_rank; // For sorting, since a large set takes long to count.
    GPtrArray *sets;              // The ranks of each of those stacks, once there are two.
    GArray *lines; // Its locals as they were last formatted, if merging those takes long.
} Node;

typedef struct {
    RkTree *tree;
    GHashTable *index; // Each node's children after the first few.
} Builder;

static void node_free(gpointer data)
{
    RkTreeNode *node = data;
    g_clear_pointer(&node->locals, g_array_unref);
    g_clear_pointer(&((Node *)node)->lines, g_array_unref);
    g_ptr_array_unref(node->children);
    g_free(node);
}

static guint node_hash(gconstpointer data)
{
    const RkTreeNode *node = data;
    return (g_direct_hash(node->parent) * 31 + g_direct_hash(node->heading)) * 31 +
           rk_frame_hash(&node->frame);
}

static gboolean node_equal(gconstpointer a, gconstpointer b)
{
    const RkTreeNode *x = a, *y = b;
    return x->parent == y->parent && x->heading == y->heading && x->note == y->note &&
           rk_frame_same_place(&x->frame, &y->frame);
}

// A saved report need not give the number.
static uint32_t count_threads(const RkStack *stack)
{
    return MAX(stack->threads, rk_rank_set_count(stack->ranks));
}

static RkTreeNode *find_child(const Builder *builder, const RkTreeNode *key)
{
    const GPtrArray *children = key->parent->children;
    for (size_t i = 0; i < MIN(children->len, MAX_UNINDEXED_CHILDREN); i++) {
        if (node_equal(children->pdata[i], key)) {
            return children->pdata[i];
        }
    }
    return children->len > MAX_UNINDEXED_CHILDREN ? g_hash_table_lookup(builder->index, key) : NULL;
}

static RkTreeNode *add_node(const Builder *builder, const RkTreeNode *key)
{
    RkTreeNode *node = g_memdup2(&(Node){*key}, sizeof(Node)), *parent = key->parent;
    node->children = g_ptr_array_new();
    node->min_repeats = MAX(key->frame.repeats, 1);
    g_ptr_array_add(builder->tree->nodes, node);
    if (parent) {
        node->is_on_gpu |= parent->is_on_gpu;
        g_ptr_array_add(parent->children, node);
        if (parent->children->len > MAX_UNINDEXED_CHILDREN) {
            g_hash_table_add(builder->index, node);
        }
    }
    return node;
}

static void add_ranks(Node *node, const RkRankSet *ranks)
{
    if (++node->n_stacks == 1) {
        node->node.ranks = ranks;
    } else if (node->n_stacks == 2) {
        node->sets = RK_LIST(node->node.ranks, ranks);
    } else {
        g_ptr_array_add(node->sets, (gpointer)ranks);
    }
}

// Adds @stack to the child of @key's parent that equals @key; without a parent, to the root.
static RkTreeNode *descend(Builder *builder, RkTreeNode key, const RkStack *stack)
{
    uint32_t repeats = MAX(key.frame.repeats, 1);
    RkTreeNode *node = key.parent ? find_child(builder, &key) : builder->tree->root;
    node = node ? node : add_node(builder, &key);
    add_ranks((Node *)node, stack->ranks);
    node->threads += stack->gpu.kernel && !node->is_on_gpu ? 0 : count_threads(stack);
    if (key.frame.locals) {
        node->locals = rk_locals_add(node->locals, &key.frame, stack->ranks);
    }
    node->min_repeats = MIN(node->min_repeats, repeats);
    node->max_repeats = MAX(node->max_repeats, repeats);
    node->frame.period = MAX(node->frame.period, key.frame.period);
    return node;
}

static RkTreeNode *descend_heading(Builder *builder, RkTreeNode *parent, const RkStack *stack,
                                   const char *format, const char *name)
{
    const char *heading = rk_text_intern_printf(format, name ? name : "?");
    return descend(builder, (RkTreeNode){.parent = parent, .heading = heading}, stack);
}

static RkTreeNode *add_frames(Builder *builder, RkTreeNode *node, const RkStack *stack,
                              bool all_frames)
{
    g_autoptr(GArray) frames =
        all_frames ? g_array_ref(stack->frames) : rk_stack_essential_frames(stack);
    if (!all_frames) {
        rk_frames_fold_recursion(frames);
    }
    if (frames->len == 0) {
        descend(builder,
                (RkTreeNode){
                    .parent = node, .heading = rk_text_intern("no frames"), .note = stack->note},
                stack);
    }
    for (size_t i = 0; i < frames->len; i++) {
        RkTreeNode key = {
            .parent = node, .frame = *rk_frames_at(frames, i), .note = i ? NULL : stack->note};
        node = descend(builder, key, stack);
    }
    return node;
}

// Adds the frames from @first to before @end, as a stack of their own.
static RkTreeNode *add_part(Builder *builder, RkTreeNode *node, RkStack part, size_t first,
                            size_t end, bool all_frames)
{
    g_autoptr(GArray) frames =
        g_array_append_vals(rk_frames_new(), rk_frames_at(part.frames, first), end - first);
    part.frames = frames;
    return first < end ? add_frames(builder, node, &part, all_frames) : node;
}

static RkTreeNode *add_kernel(Builder *builder, RkTreeNode *node, const RkStack *stack,
                              bool all_frames)
{
    const RkGpuThreads *gpu = &stack->gpu;
    node = add_part(builder, node, *stack, 0, gpu->host_frames, all_frames);
    const char *heading = gpu->grid && gpu->block
                              ? rk_text_intern_printf("%s <<<%s, %s>>>", rk_gpu_name_kernel(gpu),
                                                      gpu->grid, gpu->block)
                              : rk_gpu_name_kernel(gpu);
    node = descend(builder, (RkTreeNode){.parent = node, .heading = heading, .is_on_gpu = true},
                   stack);
    node = add_part(builder, node, *stack, gpu->host_frames, stack->frames->len, all_frames);
    const char *threads = rk_gpu_describe_threads(gpu);
    if (threads) {
        const char *remark =
            rk_text_intern_printf("(%s%s)", threads, stack->failed ? ", at fault" : "");
        descend(builder, (RkTreeNode){.parent = node, .heading = remark, .is_remark = true}, stack);
    }
    if (gpu->stopped_at) {
        const char *remark = rk_text_intern_printf("(the warp ran on to %s)", gpu->stopped_at);
        descend(builder, (RkTreeNode){.parent = node, .heading = remark, .is_remark = true}, stack);
    }
    return node;
}

static void add_stack(Builder *builder, const RkStack *stack, bool all_frames, bool names_programs)
{
    RkTreeNode *node = descend(builder, (RkTreeNode){0}, stack);
    if (stack->app) {
        node = descend_heading(builder, node, stack, "$%s", stack->app);
    }
    if (stack->child) {
        node = descend_heading(builder, node, stack, "child process %s", stack->program);
    } else if (names_programs && !stack->exception && (stack->program || !stack->gpu.kernel)) {
        node = descend_heading(builder, node, stack, "program %s", stack->program);
    }
    if (stack->exception) {
        node = descend_heading(builder, node, stack,
                               stack->handled ? "traceback of the earlier %s" : "traceback of %s",
                               stack->exception);
    }
    if (stack->thread && stack->task_state) {
        node = descend_heading(builder, node, stack, "task %s", stack->thread);
    } else if (stack->thread && !rk_stack_is_main(stack)) {
        const char *format = g_str_equal(stack->thread, "thread") ? "other threads" : "thread %s";
        node = descend_heading(builder, node, stack, format, stack->thread);
    }
    node = stack->gpu.kernel ? add_kernel(builder, node, stack, all_frames)
                             : add_frames(builder, node, stack, all_frames);
    const char *waits = stack->task_state
                            ? rk_task_describe_state(stack->task_state, stack->awaited_task)
                            : stack->waits;
    if (waits || stack->holds_gil) {
        const char *remark =
            rk_text_intern_printf("(%s%s%s)", stack->holds_gil ? "holds the GIL" : "",
                                  stack->holds_gil && waits ? ", and " : "", waits ? waits : "");
        descend(builder, (RkTreeNode){.parent = node, .heading = remark, .is_remark = true}, stack);
    }
}

static bool has_several_programs(const RkReport *report)
{
    const char *first = NULL;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->exception || stack->gpu.kernel || stack->app) {
            continue;
        }
        if (!stack->child && first && stack->program != first) {
            return true;
        }
        first = stack->child ? first : stack->program;
    }
    return false;
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    const Node *x = *(Node *const *)a, *y = *(Node *const *)b;
    int order = !!x->node.heading - !!y->node.heading;
    order = order ? order : (int)x->n_ranks - (int)y->n_ranks;
    return order ? order : (int)x->first_rank - (int)y->first_rank;
}

// Frames come before headings, and then the order is that of rk_rank_set_compare().
static void sort_nodes(GPtrArray *nodes)
{
    RK_FOREACH (Node, node, nodes) {
        node->n_ranks = rk_rank_set_count(node->node.ranks);
        node->first_rank = rk_rank_set_next(node->node.ranks, 0);
    }
    g_ptr_array_sort(nodes, compare_nodes);
}

// The parent's ranks are known.
static void join_ranks(RkTree *tree, Node *node)
{
    g_autoptr(GPtrArray) sets = g_steal_pointer(&node->sets);
    const Node *parent = (const Node *)node->node.parent;
    if (parent && parent->n_stacks == node->n_stacks) {
        node->node.ranks = parent->node.ranks;
    } else if (node->n_stacks != 1) {
        RkRankSet *ranks =
            sets ? rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len) : rk_rank_set_new();
        g_ptr_array_add(tree->own_sets, ranks);
        node->node.ranks = ranks;
    }
}

// The nodes are in the order of their making, so each comes after its parent.
static void complete(RkTree *tree)
{
    RK_FOREACH (Node, node, tree->nodes) {
        join_ranks(tree, node);
    }
    for (size_t i = tree->nodes->len; i-- > 0;) {
        RkTreeNode *node = tree->nodes->pdata[i];
        if (node->children->len > 1) {
            sort_nodes(node->children);
        }
        node->n_leaves = MAX(node->n_leaves, 1);
        if (node->parent) {
            node->parent->n_leaves += node->n_leaves;
        }
    }
}

static RkTree *build(const RkReport *report, const GPtrArray *stacks, bool all_frames)
{
    RkTree *tree = g_new0(RkTree, 1);
    g_autoptr(GHashTable) index = g_hash_table_new(node_hash, node_equal);
    Builder builder = {tree, index};
    tree->nodes = g_ptr_array_new_with_free_func(node_free);
    tree->own_sets = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
    tree->root = add_node(&builder, &(RkTreeNode){.max_repeats = 1});
    bool names_programs = has_several_programs(report);
    tree->has_tasks = stacks == report->tasks;
    RK_FOREACH (const RkStack, stack, stacks) {
        if (!all_frames && !tree->has_tasks && rk_stack_is_idle_library_thread(stack)) {
            tree->hidden_threads += count_threads(stack);
        } else if (all_frames || !rk_stack_only_holds_traceback(stack)) {
            add_stack(&builder, stack, all_frames, names_programs);
        }
    }
    complete(tree);
    return tree;
}

RkTree *rk_tree_new(const RkReport *report, bool all_frames)
{
    return build(report, report->stacks, all_frames);
}

RkTree *rk_tree_new_of_tasks(const RkReport *report, bool all_frames)
{
    return build(report, report->tasks, all_frames);
}

void rk_tree_free(RkTree *tree)
{
    if (tree) {
        g_ptr_array_unref(tree->nodes);
        g_ptr_array_unref(tree->own_sets);
        g_free(tree);
    }
}

char *rk_frame_label(const RkFrame *frame, bool all_frames)
{
    if (frame->omitted) {
        return g_strdup_printf("(%u frames left out)", frame->omitted);
    }
    if (frame->function) {
        return rk_text_printable(all_frames ? frame->function : rk_name_shorten(frame->function));
    }
    g_autofree char *module = rk_text_printable(frame->module ? frame->module : "");
    return g_strdup_printf("%s%s0x%" PRIx64, module, *module ? "+" : "", frame->address);
}

GArray *rk_tree_node_format_locals(const RkTreeNode *node)
{
    Node *own = (Node *)node;
    GArray *lines =
        own->lines ? g_array_ref(own->lines) : rk_locals_format(node->locals, node->ranks);
    if (!own->lines && node->locals->len > FEW_SOURCES) {
        own->lines = g_array_ref(lines);
    }
    return lines;
}

char *rk_tree_node_label(const RkTreeNode *node, bool all_frames)
{
    return node->heading ? rk_text_printable(node->heading)
                         : rk_frame_label(&node->frame, all_frames);
}
