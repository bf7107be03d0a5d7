#include "front_end/session/comparison_notes.h"

#include "common/base/scoped.h"
#include "front_end/render/value_text.h"

GPtrArray *rk_notes_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void rk_notes_add(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(notes, text, g_str_equal, NULL)) {
        g_ptr_array_add(notes, g_steal_pointer(&text));
    }
}

void rk_notes_add_note(GPtrArray *notes, RkComparisonNote note)
{
    g_autofree char *text = rk_comparison_note_describe(note);
    rk_notes_add(notes, "%s", text);
}

static void omitted_ranks_free(gpointer data)
{
    RkOmittedRanks *item = data;
    rk_rank_set_free(item->ranks);
    g_free(item->text);
    g_free(item);
}

GPtrArray *rk_omitted_new(void)
{
    return g_ptr_array_new_with_free_func(omitted_ranks_free);
}

static void add_omitted(GPtrArray *omitted, const RkRankSet *ranks, RkUnreachedCause cause,
                        const char *text)
{
    RK_FOREACH (RkOmittedRanks, item, omitted) {
        if (g_str_equal(item->text, text)) {
            rk_rank_set_add_all(item->ranks, ranks);
            return;
        }
    }
    RkOmittedRanks item = {rk_rank_set_copy(ranks), cause, g_strdup(text)};
    g_ptr_array_add(omitted, g_memdup2(&item, sizeof item));
}

void rk_omitted_add(GPtrArray *omitted, const RkRankSet *ranks, RkComparisonNote note)
{
    static const RkUnreachedCause causes[] = {
        [RK_NOTE_EXTRA_RANKS] = RK_UNREACHED_EXTRA_RANKS,
        [RK_NOTE_NO_PLACE] = RK_UNREACHED_NO_PLACE,
        [RK_NOTE_RERUN] = RK_UNREACHED_LATER_RUNS,
        [RK_NOTE_LAUNCH_NOT_ENDED] = RK_UNREACHED_LATER_RUNS,
        [RK_NOTE_UNKNOWN_END] = RK_UNREACHED_UNKNOWN_END,
    };
    g_autofree char *text = rk_comparison_note_describe(note);
    add_omitted(omitted, ranks, causes[note.kind], text);
}

void rk_omitted_add_part(GPtrArray *omitted, uint32_t rank, const char *expression,
                         const char *path, const RkOmission *omission)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(rank);
    g_autofree char *text = rk_omission_describe_part(expression, path, omission);
    add_omitted(omitted, ranks, RK_UNREACHED_NOT_COMPARED, text);
}

void rk_omitted_add_all(GPtrArray *omitted, const GPtrArray *other)
{
    RK_FOREACH (const RkOmittedRanks, item, other) {
        add_omitted(omitted, item->ranks, item->cause, item->text);
    }
}
