#include "front_end/render/content_text.h"

#include <inttypes.h>

static const char *const gap_words[] = {
    [RK_ARRAY_GAP_NO_DATA] = "it has no data",
    [RK_ARRAY_GAP_ON_DEVICE] = "its elements were not copied from the device",
    [RK_ARRAY_GAP_LAYOUT] = "Rankle cannot read how its elements are stored",
    [RK_ARRAY_GAP_UNREADABLE] = "its elements could not be read",
    [RK_ARRAY_GAP_TOO_LARGE] = "it has too many elements to be read",
};

void rk_array_summary_describe(const RkArraySummary *summary, GString *text)
{
    bool is_empty = false;
    g_string_append_printf(text, "%s%s", summary->is_sparse ? "sparse " : "", summary->type);
    RK_FOREACH (const RkAxis, axis, summary->axes) {
        g_string_append_printf(text, "[%" PRId64 "]", axis->count);
        is_empty |= axis->count == 0;
    }
    g_string_append_printf(text, " on %s", summary->device);
    if (is_empty || summary->gap) {
        g_string_append_printf(text, ", %s", is_empty ? "empty" : gap_words[summary->gap]);
        return;
    }
    if (summary->is_sparse) {
        g_string_append_printf(text, ", %" PRId64 " stored%s", summary->n_stored,
                               summary->min ? ", of which" : "");
    }
    if (summary->min) {
        g_string_append_printf(text, "%s min %s, max %s", summary->is_sparse ? "" : ",",
                               summary->min, summary->max);
    }
    if (summary->counts_nans) {
        g_string_append_printf(text, ", %" PRId64 " NaN", summary->n_nans);
    }
}
