#include "front_end/render/tree.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/task_text.h"
#include "front_end/render/text_locals.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"

#include <inttypes.h>
#include <string.h>

static void node_free(gpointer data)
{
    RkTreeNode *node = data;
    rk_rank_set_free(node->ranks);
    rk_labels_free(node->locals);
    g_ptr_array_unref(node->children);
    g_free(node);
}

static guint node_hash(gconstpointer data)
{
    const RkTreeNode *node = data;
    return g_direct_hash(node->parent) * 31 + rk_frame_hash(&node->frame);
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

// Adds @stack to the child of @key's parent that equals @key.
static RkTreeNode *descend(RkTree *tree, RkTreeNode key, const RkStack *stack)
{
    uint32_t repeats = MAX(key.frame.repeats, 1);
    RkTreeNode *node = g_hash_table_lookup(tree->nodes, &key);
    if (!node) {
        key.ranks = rk_rank_set_new();
        key.children = g_ptr_array_new();
        key.min_repeats = repeats;
        key.is_on_gpu |= key.parent && key.parent->is_on_gpu;
        node = g_memdup2(&key, sizeof key);
        g_hash_table_add(tree->nodes, node);
        if (node->parent) {
            g_ptr_array_add(node->parent->children, node);
        }
    }
    if (stack) {
        rk_rank_set_add_all(node->ranks, stack->ranks);
        node->threads += stack->gpu.kernel && !node->is_on_gpu ? 0 : count_threads(stack);
        if (key.frame.locals) {
            node->locals = node->locals ? node->locals : rk_labels_new();
            rk_locals_add(node->locals, &key.frame, stack->ranks);
        }
    }
    node->min_repeats = MIN(node->min_repeats, repeats);
    node->max_repeats = MAX(node->max_repeats, repeats);
    node->frame.period = MAX(node->frame.period, key.frame.period);
    return node;
}

static RkTreeNode *descend_heading(RkTree *tree, RkTreeNode *parent, const RkStack *stack,
                                   const char *format, const char *name)
{
    const char *heading = rk_text_intern_printf(format, name ? name : "?");
    return descend(tree, (RkTreeNode){.parent = parent, .heading = heading}, stack);
}

static RkTreeNode *add_frames(RkTree *tree, RkTreeNode *node, const RkStack *stack, bool all_frames)
{
    g_autoptr(GArray) frames =
        all_frames ? g_array_ref(stack->frames) : rk_stack_essential_frames(stack);
    if (!all_frames) {
        rk_frames_fold_recursion(frames);
    }
    if (frames->len == 0) {
        descend(tree,
                (RkTreeNode){
                    .parent = node, .heading = rk_text_intern("no frames"), .note = stack->note},
                stack);
    }
    for (size_t i = 0; i < frames->len; i++) {
        RkTreeNode key = {
            .parent = node, .frame = *rk_frames_at(frames, i), .note = i ? NULL : stack->note};
        node = descend(tree, key, stack);
    }
    return node;
}

// Adds the frames from @first to before @end, as a stack of their own.
static RkTreeNode *add_part(RkTree *tree, RkTreeNode *node, RkStack part, size_t first, size_t end,
                            bool all_frames)
{
    g_autoptr(GArray) frames =
        g_array_append_vals(rk_frames_new(), rk_frames_at(part.frames, first), end - first);
    part.frames = frames;
    return first < end ? add_frames(tree, node, &part, all_frames) : node;
}

static RkTreeNode *add_kernel(RkTree *tree, RkTreeNode *node, const RkStack *stack, bool all_frames)
{
    const RkGpuThreads *gpu = &stack->gpu;
    node = add_part(tree, node, *stack, 0, gpu->host_frames, all_frames);
    const char *heading = gpu->grid && gpu->block
                              ? rk_text_intern_printf("%s <<<%s, %s>>>", rk_gpu_name_kernel(gpu),
                                                      gpu->grid, gpu->block)
                              : rk_gpu_name_kernel(gpu);
    node =
        descend(tree, (RkTreeNode){.parent = node, .heading = heading, .is_on_gpu = true}, stack);
    node = add_part(tree, node, *stack, gpu->host_frames, stack->frames->len, all_frames);
    const char *threads = rk_gpu_describe_threads(gpu);
    if (threads) {
        const char *remark =
            rk_text_intern_printf("(%s%s)", threads, stack->failed ? ", at fault" : "");
        descend(tree, (RkTreeNode){.parent = node, .heading = remark, .is_remark = true}, stack);
    }
    if (gpu->stopped_at) {
        const char *remark = rk_text_intern_printf("(the warp ran on to %s)", gpu->stopped_at);
        descend(tree, (RkTreeNode){.parent = node, .heading = remark, .is_remark = true}, stack);
    }
    return node;
}

static void add_stack(RkTree *tree, const RkStack *stack, bool all_frames, bool names_programs)
{
    RkTreeNode *node = descend(tree, (RkTreeNode){0}, stack);
    if (stack->app) {
        node = descend_heading(tree, node, stack, "$%s", stack->app);
    }
    if (stack->child) {
        node = descend_heading(tree, node, stack, "child process %s", stack->program);
    } else if (names_programs && !stack->exception && (stack->program || !stack->gpu.kernel)) {
        node = descend_heading(tree, node, stack, "program %s", stack->program);
    }
    if (stack->exception) {
        node = descend_heading(tree, node, stack,
                               stack->handled ? "traceback of the earlier %s" : "traceback of %s",
                               stack->exception);
    }
    if (stack->thread && stack->task_state) {
        node = descend_heading(tree, node, stack, "task %s", stack->thread);
    } else if (stack->thread && !rk_stack_is_main(stack)) {
        const char *format = g_str_equal(stack->thread, "thread") ? "other threads" : "thread %s";
        node = descend_heading(tree, node, stack, format, stack->thread);
    }
    node = stack->gpu.kernel ? add_kernel(tree, node, stack, all_frames)
                             : add_frames(tree, node, stack, all_frames);
    const char *waits = stack->task_state
                            ? rk_task_describe_state(stack->task_state, stack->awaited_task)
                            : stack->waits;
    if (waits || stack->holds_gil) {
        const char *remark =
            rk_text_intern_printf("(%s%s%s)", stack->holds_gil ? "holds the GIL" : "",
                                  stack->holds_gil && waits ? ", and " : "", waits ? waits : "");
        descend(tree, (RkTreeNode){.parent = node, .heading = remark, .is_remark = true}, stack);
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
    const RkTreeNode *x = *(RkTreeNode *const *)a, *y = *(RkTreeNode *const *)b;
    int order = !!x->heading - !!y->heading;
    return order ? order : rk_rank_set_compare(x->ranks, y->ranks);
}

static RkTree *build(const RkReport *report, const GPtrArray *stacks, bool all_frames)
{
    RkTree *tree = g_new0(RkTree, 1);
    tree->nodes = g_hash_table_new_full(node_hash, node_equal, node_free, NULL);
    tree->root = descend(tree, (RkTreeNode){0}, NULL);
    bool names_programs = has_several_programs(report);
    tree->has_tasks = stacks == report->tasks;
    RK_FOREACH (const RkStack, stack, stacks) {
        if (!all_frames && !tree->has_tasks && rk_stack_is_idle_library_thread(stack)) {
            tree->hidden_threads += count_threads(stack);
        } else if (all_frames || !rk_stack_only_holds_traceback(stack)) {
            add_stack(tree, stack, all_frames, names_programs);
        }
    }
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, tree->nodes);
    for (gpointer node; g_hash_table_iter_next(&nodes, &node, NULL);) {
        g_ptr_array_sort(((RkTreeNode *)node)->children, compare_nodes);
    }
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
        g_hash_table_unref(tree->nodes);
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

char *rk_tree_node_label(const RkTreeNode *node, bool all_frames)
{
    return node->heading ? rk_text_printable(node->heading)
                         : rk_frame_label(&node->frame, all_frames);
}
