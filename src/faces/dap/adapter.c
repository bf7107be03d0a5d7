#include "faces/dap/adapter.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/answer_lines.h"

enum {
    MAX_RANK_CHARS = 48,
};

void rk_dap_adapter_init(RkAdapter *adapter)
{
    *adapter = (RkAdapter){.wire = {g_string_new(NULL)}};
    adapter->threads = g_ptr_array_new();
    adapter->breakpoints = json_object();
    adapter->step_targets = g_ptr_array_new();
}

void rk_dap_adapter_clear(RkAdapter *adapter)
{
    g_string_free(adapter->wire.unread, true);
    g_ptr_array_unref(adapter->threads);
    g_hash_table_unref(adapter->handles);
    json_decref(adapter->breakpoints);
    g_ptr_array_unref(adapter->step_targets);
}

char *rk_dap_format(const RkAdapter *adapter, const RkAnswers *answers, bool only_errors)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    RK_FOREACH (const RkAnswerLine, line, lines) {
        g_autofree char *ranks = rk_rank_set_format_short(line->ranks, MAX_RANK_CHARS);
        if (line->answer->error || !only_errors) {
            g_string_append_printf(text, *ranks ? "%s[%s] " : "",
                                   adapter->session->apps->len > 1 ? line->answer->app : "", ranks);
            g_string_append_printf(text, "%s\n", line->text);
        }
    }
    return g_strchomp(g_string_free(text, false));
}

json_t *rk_dap_label(const char *text)
{
    g_autofree char *printable = rk_text_printable(text);
    return json_string(printable);
}
