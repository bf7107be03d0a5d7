#include "front_end/session/comparison_notes.h"

#include "common/base/text.h"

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

void rk_omitted_add(RkLabels *omitted, const RkRankSet *ranks, RkComparisonNote note)
{
    // For scripts; docs/compare.md lists them.
    static const RkUnreachedCause causes[] = {
        [RK_NOTE_EXTRA_RANKS] = RK_UNREACHED_EXTRA_RANKS,
        [RK_NOTE_NO_PLACE] = RK_UNREACHED_NO_PLACE,
        [RK_NOTE_RERUN] = RK_UNREACHED_LATER_RUNS,
        [RK_NOTE_LAUNCH_NOT_ENDED] = RK_UNREACHED_LATER_RUNS,
        [RK_NOTE_UNKNOWN_END] = RK_UNREACHED_UNKNOWN_END,
    };
    g_autofree char *text = rk_comparison_note_describe(note);
    rk_labels_add_cause(omitted, ranks, causes[note.kind], rk_text_intern(text));
}
