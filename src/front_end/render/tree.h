/* tree.h: a report's stacks as one prefix tree, with the ranks that pass through each node. */
#pragma once

#include "common/model/report.h"

typedef struct RkTreeNode {
    RkFrame frame;
    const char *heading;    /* If set, the node is no frame but names a program, thread or child. */
    const char *note;       /* Why the stacks that start here lack their outer frames, or NULL. */
    bool is_remark;         /* The heading says what the threads that end here wait for or hold. */
    bool is_on_gpu;         /* Its threads are a kernel's, and do not count in the host's nodes. */
    GArray *locals;         /* RkLocalsSource, or NULL. */
    const RkRankSet *ranks; /* Often a stack's or the parent's, so the report must outlive it. */
    uint32_t threads;
    uint32_t n_leaves;                 /* At or below it. */
    uint32_t min_repeats, max_repeats; /* Of a folded recursion; 1 and 1 otherwise. */
    struct RkTreeNode *parent;
    GPtrArray *children; /* Headings last, and otherwise the one with the fewest ranks first. */
} RkTreeNode;

typedef struct {
    RkTreeNode *root;
    uint32_t hidden_threads;
    bool has_tasks; /* Its nodes count asyncio's tasks, and not threads. */
    GPtrArray *nodes, *own_sets;
} RkTree;

/** Without @all_frames the tree has only essential frames, and no idle library threads. */
RkTree *rk_tree_new(const RkReport *report, bool all_frames);
RkTree *rk_tree_new_of_tasks(const RkReport *report, bool all_frames);
void rk_tree_free(RkTree *tree);

/** Returns the frame's function, or failing that its module and address. Printable. */
char *rk_frame_label(const RkFrame *frame, bool all_frames);

/** Returns a reference to the RkLocalsLines of a node that has locals. */
GArray *rk_tree_node_format_locals(const RkTreeNode *node);

/** Returns the heading, or rk_frame_label(). Printable. */
char *rk_tree_node_label(const RkTreeNode *node, bool all_frames);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTree, rk_tree_free)
