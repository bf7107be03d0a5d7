/* motion.c: the editor's buttons. A step moves one thread's ranks; continue and pause move all. */
#include "faces/dap/adapter.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

// With NULL for @only, all threads.
static void resume(RkAdapter *adapter, const RkDapThread *only, const char *verb,
                   const char *argument, GError **error)
{
    RkSession *session = adapter->session;
    g_autoptr(RkSelection) ranks =
        only ? rk_dap_select(only) : rk_selection_new_whole(session->apps);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    if (adapter->has_chosen_frames) {
        rk_session_steer(session, ranks, json_pack("{s:s, s:i}", "op", "depth", "number", 0),
                         answers);
        adapter->has_chosen_frames = only != NULL;
    }
    rk_session_resume(session, ranks, verb, argument, answers);
    g_autofree char *failure = rk_dap_format(adapter, answers, true);
    if (*failure) {
        g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET, failure);
        rk_dap_update_threads(adapter, NULL, NULL);
        return;
    }
    rk_answers_add_all(session->log, answers);
    RK_FOREACH (RkDapThread, thread, adapter->threads) {
        if (!only || thread == only) {
            rk_dap_mark_running(adapter, thread);
        }
    }
}

static json_t *move_thread(RkAdapter *adapter, const json_t *arguments, const char *verb,
                           const char *argument, GError **error)
{
    const RkDapThread *thread = rk_dap_find_thread(adapter, arguments, error);
    if (thread) {
        resume(adapter, thread, verb, argument, error);
    }
    return NULL;
}

json_t *rk_dap_continue(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    bool is_single = json_is_true(json_object_get(arguments, "singleThread"));
    if (is_single) {
        move_thread(adapter, arguments, "continue", "", error);
    } else {
        resume(adapter, NULL, "continue", "", error);
    }
    return json_pack("{s:b}", "allThreadsContinued", !is_single);
}

json_t *rk_dap_next(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    return move_thread(adapter, arguments, "next", "", error);
}

json_t *rk_dap_step_out(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    return move_thread(adapter, arguments, "finish", "", error);
}

json_t *rk_dap_step_in(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    size_t index = rk_message_number(arguments, "targetId") - 1;
    return move_thread(
        adapter, arguments, "step",
        index < adapter->step_targets->len ? adapter->step_targets->pdata[index] : "", error);
}

json_t *rk_dap_pause(RkAdapter *adapter, const json_t *arguments G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    RkSession *session = adapter->session;
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    rk_session_steer(session, all, json_pack("{s:s}", "op", "halt"), session->changes);
    return NULL;
}

json_t *rk_dap_list_step_targets(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const RkDapHandle *frame = rk_dap_enter(adapter, arguments, "frameId", error);
    if (!frame) {
        return NULL;
    }
    g_auto(RkReply) reply = rk_session_query(adapter->session, frame->ranks, "info calls");
    const RkAnswer *calls = reply.answers->items->len ? reply.answers->items->pdata[0] : NULL;
    g_auto(GStrv) lines = g_strsplit(calls && !calls->error ? calls->text : "", "\n", -1);
    json_t *targets = json_array();
    g_ptr_array_set_size(adapter->step_targets, 0);
    for (char **line = lines; *line; line++) {
        char *written = strstr(*line, "  ");
        if (written) {
            *written++ = '\0';
            g_ptr_array_add(adapter->step_targets, (gpointer)rk_text_intern(*line));
            json_array_append_new(targets, json_pack("{s:i, s:o}", "id", adapter->step_targets->len,
                                                     "label", rk_dap_label(g_strchug(written))));
        }
    }
    return json_pack("{s:o}", "targets", targets);
}
