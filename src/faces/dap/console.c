#include "faces/dap/console.h"

#include "common/base/scoped.h"
#include "faces/dap/breakpoints.h"
#include "faces/dap/handles.h"
#include "faces/dap/threads.h"
#include "front_end/commands/completion.h"
#include "front_end/commands/script.h"
#include "front_end/render/answer_lines.h"

static void show_reply(const char *command G_GNUC_UNUSED, const RkReply *reply, void *data)
{
    RkAdapter *adapter = data;
    const char *category = reply->has_failed ? "stderr" : "console";
    if (reply->summary) {
        rk_wire_print(&adapter->wire, category, reply->summary);
    }
    if (reply->is_report) {
        g_autoptr(GPtrArray) lines = rk_answer_lines_new(reply->answers);
        RK_FOREACH (const RkAnswerLine, line, lines) {
            rk_wire_print(&adapter->wire, category, line->text);
        }
    }
    g_autofree char *text =
        rk_dap_format(adapter, reply->answers, reply->summary || reply->is_report);
    if (*text) {
        rk_wire_print(&adapter->wire, category, text);
    }
    rk_dap_update_breakpoints(adapter);
    rk_dap_update_threads(adapter, reply->answers, NULL);
}

json_t *rk_dap_run_command(RkAdapter *adapter, const json_t *arguments,
                           GError **error G_GNUC_UNUSED)
{
    g_auto(GStrv) lines = g_strsplit(rk_json_text(arguments, "expression"), "\n", -1);
    // A frame that has gone since the editor chose it is no reason to refuse `halt`.
    (void)rk_dap_handle_select(adapter, arguments, "frameId", NULL);
    RkScriptRunner runner = {.session = adapter->session, .show = show_reply, .data = adapter};
    for (char **line = lines; *line && !adapter->session->is_over; line++) {
        rk_script_runner_run(&runner, NULL, *line);
    }
    return json_pack("{s:s, s:i}", "result", "", "variablesReference", 0);
}

json_t *rk_dap_complete(RkAdapter *adapter, const json_t *arguments, GError **error G_GNUC_UNUSED)
{
    const char *text = rk_json_text(arguments, "text");
    g_autoptr(GPtrArray) words = rk_session_complete(adapter->session, text ? text : "");
    json_t *targets = json_array();
    RK_FOREACH (const char, word, words) {
        json_array_append_new(targets, json_pack("{s:o}", "label", rk_dap_label(word)));
    }
    return json_pack("{s:o}", "targets", targets);
}
