#include "faces/dap/console.h"

#include "common/base/scoped.h"
#include "faces/dap/breakpoints.h"
#include "faces/dap/handles.h"
#include "faces/dap/threads.h"
#include "front_end/commands/completion.h"
#include "front_end/commands/hit_commands.h"
#include "front_end/commands/script.h"
#include "front_end/render/answer_lines.h"
#include "front_end/session/sets.h"

static void show_reply(const char *command G_GNUC_UNUSED, const RkReply *reply, void *data)
{
    RkAdapter *adapter = data;
    const char *category = reply->has_failed ? "stderr" : "console";
    if (reply->summary) {
        rk_wire_print(&adapter->wire, category, reply->summary);
        rk_wire_print(&adapter->wire, category, "(`values` lists all)");
    }
    if (reply->is_report) {
        g_autoptr(GPtrArray) lines = rk_answer_lines_new(reply->answers);
        RK_FOREACH (const RkAnswerLine, line, lines) {
            rk_wire_print(&adapter->wire, category, line->text);
        }
    }
    g_autofree char *text =
        reply->is_whole && !reply->is_report
            ? rk_dap_format_whole(adapter, reply->answers)
            : rk_dap_format(adapter, reply->answers, reply->summary || reply->is_report);
    if (*text) {
        rk_wire_print(&adapter->wire, category, text);
    }
    rk_dap_update_breakpoints(adapter);
    if (!reply->is_for_hit) {
        rk_dap_update_threads(adapter, reply->answers, NULL);
    }
}

static void keep_stops(const RkAnswers *stops, void *adapter)
{
    rk_dap_update_threads(adapter, stops, NULL);
}

static RkScriptRunner make_runner(RkAdapter *adapter)
{
    return (RkScriptRunner){adapter->session, .show = show_reply, .keep_stops = keep_stops,
                            .data = adapter};
}

void rk_dap_serve_hits(RkAdapter *adapter)
{
    RkScriptRunner runner = make_runner(adapter);
    rk_hit_commands_run(&runner);
}

json_t *rk_dap_run_command(RkAdapter *adapter, const json_t *arguments,
                           GError **error G_GNUC_UNUSED)
{
    // A frame that has gone since the editor chose it is no reason to refuse `halt`.
    (void)rk_dap_handle_select(adapter, arguments, "frameId", NULL);
    g_autoptr(RkSelection) before = rk_session_focus(adapter->session);
    RkScriptRunner runner = make_runner(adapter);
    rk_script_runner_run(&runner, NULL, rk_json_text(arguments, "expression"));
    g_autoptr(RkSelection) focus = rk_session_focus(adapter->session),
                           gained = rk_selection_subtract(focus, before),
                           lost = rk_selection_subtract(before, focus);
    if (gained->len > 0 || lost->len > 0) {
        rk_dap_follow_ranks(adapter, focus);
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
