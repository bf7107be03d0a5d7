#include "front_end/commands/block_groups.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

enum {
    MAX_DEPTH = 1024, // As gdb's max-user-call-depth.
};

RkBlockFrame *rk_block_frame_new(const RkBlockGroup *caller, const RkUserCall *call, GError **error)
{
    if (caller && caller->frame->depth >= MAX_DEPTH) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "commands are nested too deeply; one may be running itself");
        return NULL;
    }
    RkBlockFrame frame = {.lines = rk_block_lines_parse(call->lines, error)};
    if (!frame.lines) {
        return NULL;
    }
    frame.arguments = g_strdupv(call->arguments);
    frame.callers = call->callers ? rk_selection_copy(call->callers) : NULL;
    if (caller) {
        frame.caller = g_rc_box_acquire(caller->frame);
        frame.called_at = caller->at;
        frame.depth = caller->frame->depth + 1;
    }
    return g_rc_box_dup(sizeof frame, &frame);
}

static void frame_clear(gpointer data)
{
    RkBlockFrame *frame = data;
    g_array_unref(frame->lines);
    g_strfreev(frame->arguments);
    g_clear_pointer(&frame->callers, g_array_unref);
    g_clear_pointer(&frame->caller, rk_block_frame_unref);
}

void rk_block_frame_unref(RkBlockFrame *frame)
{
    g_rc_box_release_full(frame, frame_clear);
}

void rk_block_group_free(RkBlockGroup *group)
{
    rk_block_frame_unref(group->frame);
    g_clear_pointer(&group->ranks, g_array_unref);
    g_free(group);
}

const RkBlockLine *rk_block_group_line(const RkBlockGroup *group)
{
    const GArray *lines = group->frame->lines;
    return group->at < lines->len ? &g_array_index(lines, RkBlockLine, group->at) : NULL;
}

GPtrArray *rk_block_groups_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rk_block_group_free);
}

// Compares the lines in the innermost frame that both groups are in. A group that has yet to make a
// call comes before one that is in it.
static int compare_groups(gconstpointer a, gconstpointer b)
{
    RkBlockGroup x = **(RkBlockGroup *const *)a, y = **(RkBlockGroup *const *)b;
    int by_depth = (x.frame->depth > y.frame->depth) - (x.frame->depth < y.frame->depth);
    while (x.frame != y.frame) {
        RkBlockGroup *deeper = x.frame->depth >= y.frame->depth ? &x : &y;
        if (!deeper->frame->caller) {
            return 0;
        }
        deeper->at = deeper->frame->called_at;
        deeper->frame = deeper->frame->caller;
    }
    return x.at != y.at ? (x.at > y.at) - (x.at < y.at) : by_depth;
}

void rk_block_groups_add(GPtrArray *groups, RkBlockFrame *frame, size_t at,
                         const RkSelection *ranks)
{
    if (ranks && ranks->len == 0) {
        return;
    }
    RK_FOREACH (const RkBlockGroup, group, groups) {
        if (group->frame == frame && group->at == at && ranks && group->ranks) {
            rk_selection_add_all(group->ranks, ranks);
            return;
        }
    }
    RkBlockGroup group = {g_rc_box_acquire(frame), at, ranks ? rk_selection_copy(ranks) : NULL};
    g_ptr_array_add(groups, g_memdup2(&group, sizeof group));
    g_ptr_array_sort(groups, compare_groups);
}
