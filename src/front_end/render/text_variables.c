#include "front_end/render/text_variables.h"

#include "front_end/render/text_locals.h"
#include "front_end/render/tree.h"

// So that the report fits a screen.
enum {
    MAX_GROUPS = 3,
    MAX_LINES = 6, // For one group. Several groups get half of that each.
    INDENT = 2,
};

static void group_free(gpointer data)
{
    RkVariableGroup *group = data;
    rk_rank_set_free(group->ranks);
    g_array_unref(group->locals);
    g_ptr_array_unref(group->own_sets);
    g_free(group);
}

// A place and a number. Two calls of a recursion are two groups, though they may be at one place,
// so a rank's calls at a place are numbered.
typedef struct {
    const RkFrameVariables *entry;
    uint32_t number; // A rank, or the number of a call.
} Key;

static guint key_hash(gconstpointer data)
{
    const Key *key = data;
    return rk_frame_hash(&key->entry->frame) * 31 + key->number * 65599;
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    const Key *x = a, *y = b;
    return x->number == y->number && x->entry->later == y->entry->later &&
           rk_frame_same_place(&x->entry->frame, &y->entry->frame);
}

static RkVariableGroup *obtain_group(GPtrArray *groups, GHashTable *by_call, Key key)
{
    RkVariableGroup *group = g_hash_table_lookup(by_call, &key);
    if (!group) {
        group = g_new(RkVariableGroup, 1);
        *group = (RkVariableGroup){
            rk_rank_set_new(), &key.entry->frame, key.entry->later,
            .own_sets = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free)};
        g_ptr_array_add(groups, group);
        g_hash_table_insert(by_call, g_memdup2(&key, sizeof key), group);
    }
    return group;
}

GPtrArray *rk_variable_groups_new(const RkReport *report)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) calls_by_rank = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    g_autoptr(GHashTable) by_call = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    RK_FOREACH_VALUE (const RkFrameVariables, entry, report->variables) {
        if (!entry->frame.locals) {
            continue;
        }
        Key key = {entry, entry->rank};
        uint32_t call = GPOINTER_TO_UINT(g_hash_table_lookup(calls_by_rank, &key));
        g_hash_table_insert(calls_by_rank, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(call + 1));
        RkVariableGroup *group = obtain_group(groups, by_call, (Key){entry, call});
        RkRankSet *rank = rk_rank_set_new_single(entry->rank);
        g_ptr_array_add(group->own_sets, rank);
        rk_rank_set_add(group->ranks, entry->rank);
        group->locals = rk_locals_add(group->locals, &entry->frame, rank);
    }
    return groups;
}

char *rk_variable_group_describe(const RkVariableGroup *group, bool all_frames)
{
    g_autofree char *function = rk_frame_label(group->frame, all_frames);
    return g_strconcat(group->later ? "a moment later " : "", "in ", function, NULL);
}

// Returns whether lines were left out.
static bool put_group(RkScreen *screen, const RkVariableGroup *group, size_t max_lines)
{
    g_autofree char *who = rk_rank_set_describe(group->ranks);
    g_autofree char *where = rk_variable_group_describe(group, screen->options->all_frames);
    g_autofree char *line = rk_frame_format_line(group->frame);
    g_autofree char *title = g_strdup_printf("Variables of %s %s%s%s:", who, where,
                                             line ? " at " : "", line ? line : "");
    rk_screen_put_sentence(screen, RK_STRONG, title);
    g_autoptr(GArray) lines = rk_locals_format(group->locals, group->ranks);
    for (size_t i = 0; i < MIN(lines->len, max_lines); i++) {
        const RkLocalsLine *values = &g_array_index(lines, RkLocalsLine, i);
        rk_screen_pad(screen, INDENT);
        rk_screen_put(screen, values->stands_out ? RK_ALERT : RK_PLAIN, values->text);
        rk_screen_end_line(screen);
    }
    return lines->len > max_lines;
}

void rk_screen_put_variables(RkScreen *screen, const RkReport *report)
{
    g_autoptr(GPtrArray) groups = rk_variable_groups_new(report);
    bool shows_all = screen->options->all_frames;
    size_t count = shows_all ? groups->len : MIN(groups->len, MAX_GROUPS);
    bool is_cut = count < groups->len;
    for (size_t i = 0; i < count; i++) {
        is_cut |=
            put_group(screen, groups->pdata[i], shows_all ? SIZE_MAX : MAX_LINES / MIN(count, 2));
    }
    if (is_cut) {
        rk_screen_put_line(screen, RK_FAINT, INDENT, "(--all-frames shows more)");
    }
    if (count > 0) {
        rk_screen_end_paragraph(screen);
    }
}
