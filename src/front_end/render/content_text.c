#include "front_end/render/content_text.h"

#include "common/model/shape.h"
#include "front_end/compare/texts.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_QUOTED_BYTES = 60,
};

static const char *const gap_words[] = {
    [RK_ARRAY_GAP_NO_DATA] = "it has no data",
    [RK_ARRAY_GAP_ON_DEVICE] = "its elements were not copied from the device",
    [RK_ARRAY_GAP_LAYOUT] = "Rankle cannot read how its elements are stored",
    [RK_ARRAY_GAP_UNREADABLE] = "its elements could not be read",
    [RK_ARRAY_GAP_TOO_LARGE] = "it has too many elements to be read",
};

static void append_range(const RkArraySummary *summary, GString *text)
{
    if (summary->min) {
        g_string_append_printf(text, "%s min %s, max %s", summary->is_sparse ? "" : ",",
                               summary->min, summary->max);
    }
    if (summary->counts_nans) {
        g_string_append_printf(text, ", %" PRId64 " NaN", summary->n_nans);
    }
}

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
    append_range(summary, text);
}

static void append_briefly(GString *text, const char *words)
{
    bool is_long = strlen(words) > MAX_QUOTED_BYTES;
    g_string_append_printf(text, "%.*s%s", MAX_QUOTED_BYTES, words, is_long ? "…" : "");
}

static void append_item(GString *text, const char *name, const char *value)
{
    if (name && *name) {
        g_string_append_printf(text, "%s = ", name);
    }
    append_briefly(text, value ? value : "nothing more");
}

static RkText unquote(const char *value)
{
    size_t length = strlen(value), n_quotes = length > 1 && *value == '"';
    return (RkText){value + n_quotes, length - 2 * n_quotes};
}

static void describe_difference(const RkContentDifference *difference, GString *text)
{
    const char *name = difference->name ? difference->name : "", *own = difference->text,
               *other = difference->other_text;
    g_string_append(text, "differs from ");
    if (difference->other_thread) {
        g_string_append_printf(text, "thread %u of ", difference->other_thread);
    }
    g_string_append_printf(text, "rank %u", difference->other_rank);
    if (difference->other_app) {
        g_string_append_printf(text, " of $%s", difference->other_app);
    }
    if (!own || !other ||
        !g_str_equal(name, difference->other_name ? difference->other_name : "")) {
        append_item(g_string_append(text, ": "), name, own);
        append_item(g_string_append(text, " against "), difference->other_name, other);
        return;
    }
    size_t index;
    char *excerpts[2];
    if (MAX(strlen(own), strlen(other)) > MAX_QUOTED_BYTES &&
        rk_texts_differ((RkText[]){unquote(own), unquote(other)}, &index, excerpts)) {
        g_string_append_printf(text, " first at byte %zu%s%s: %s against %s", index,
                               *name ? " of " : "", name, excerpts[0], excerpts[1]);
        g_free(excerpts[0]);
        g_free(excerpts[1]);
    } else {
        g_string_append_printf(text, "%s%s: %s against %s", *name ? " first at " : "", name, own,
                               other);
    }
}

static GString *begin_remark(GString *remarks)
{
    return g_string_append(remarks, remarks->len ? "; " : "");
}

static void describe_size(const RkContent *content, GString *text)
{
    int64_t count = content->n_elements ? content->n_elements : content->n_characters;
    if (count == 0 && content->array) {
        rk_array_summary_describe(content->array, text);
    } else if (count > 0 && content->is_cut) {
        g_string_append_printf(text, "%" PRId64 " %s%s", count,
                               content->n_elements ? "element" : "character",
                               count == 1 ? "" : "s");
        if (content->array) {
            append_range(content->array, text);
        }
    }
}

void rk_content_describe(const RkContent *content, GString *text)
{
    if (!content) {
        return;
    }
    g_autoptr(GString) remarks = g_string_new(NULL);
    describe_size(content, remarks);
    if (content->difference) {
        describe_difference(content->difference, begin_remark(remarks));
    }
    if (!content->is_told_apart) {
        g_string_append_printf(begin_remark(remarks), "checksum %012" PRIx64,
                               content->digest >> 16);
    }
    if (content->is_partial) {
        g_string_append(begin_remark(remarks), "not all of it was read, so ranks may differ");
    }
    if (remarks->len) {
        g_string_append_printf(text, "  (%s)", remarks->str);
    }
}
