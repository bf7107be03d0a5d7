#include "faces/dap/adapter.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "faces/dap/log_point.h"
#include "front_end/render/answer_lines.h"
#include "front_end/render/trace_hits.h"

enum {
    MAX_RANK_CHARS = 48,
};

void rk_dap_adapter_init(RkAdapter *adapter)
{
    *adapter = (RkAdapter){.wire = {g_string_new(NULL)}};
    adapter->threads = g_ptr_array_new();
    adapter->breakpoints = json_object();
    adapter->log_points =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_log_point_free);
    adapter->step_targets = g_ptr_array_new();
    adapter->fetched_paths = g_ptr_array_new();
}

void rk_dap_adapter_clear(RkAdapter *adapter)
{
    g_string_free(adapter->wire.unread, true);
    g_ptr_array_unref(adapter->threads);
    g_hash_table_unref(adapter->handles);
    json_decref(adapter->breakpoints);
    g_hash_table_unref(adapter->log_points);
    g_ptr_array_unref(adapter->step_targets);
    g_ptr_array_unref(adapter->fetched_paths);
}

static void append_line(const RkAdapter *adapter, const RkAnswerLine *line, size_t max_rank_chars,
                        GString *text)
{
    const RkAnswer *answer = line->answer;
    g_autofree char *ranks = rk_rank_set_format_short(line->ranks, max_rank_chars),
                    *prefix =
                        g_strdup_printf(*ranks ? "%s[%s] " : "",
                                        adapter->session->apps->len > 1 ? answer->app : "", ranks);
    const RkLogPoint *point =
        g_hash_table_lookup(adapter->log_points, GUINT_TO_POINTER(rk_trace_hits_of(answer).number));
    if (point) {
        rk_log_point_append(point, answer, prefix, text);
    } else if (answer->schema == &rk_trace_batch_schema) {
        g_auto(GStrv) hits = g_strsplit(line->text, "\n", -1);
        for (char **hit = hits; *hit; hit++) {
            g_string_append_printf(text, "%s%s\n", prefix, *hit);
        }
    } else {
        g_string_append_printf(text, "%s%s\n", prefix, line->text);
    }
}

static char *format(const RkAdapter *adapter, const RkAnswers *answers, bool only_errors,
                    size_t max_rank_chars)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) lines = rk_answer_lines_new_packed(answers);
    RK_FOREACH (const RkAnswerLine, line, lines) {
        if (line->answer->error || !only_errors) {
            append_line(adapter, line, max_rank_chars, text);
        }
    }
    return g_strchomp(g_string_free(text, false));
}

char *rk_dap_format(const RkAdapter *adapter, const RkAnswers *answers, bool only_errors)
{
    return format(adapter, answers, only_errors, MAX_RANK_CHARS);
}

char *rk_dap_format_whole(const RkAdapter *adapter, const RkAnswers *answers)
{
    return format(adapter, answers, false, SIZE_MAX);
}

json_t *rk_dap_label(const char *text)
{
    g_autofree char *printable = rk_text_printable(text);
    return json_string(printable);
}
