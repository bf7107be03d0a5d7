#include "faces/dap/resume.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "faces/dap/handles.h"
#include "faces/dap/neovim.h"
#include "faces/dap/threads.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/inspection.h"
#include "front_end/session/requests.h"
#include "front_end/session/resuming.h"

// With NULL for @only, all threads.
static void resume(RkAdapter *adapter, const RkDapThread *only, const RkResume *request,
                   GError **error)
{
    RkSession *session = adapter->session;
    g_autoptr(RkSelection) ranks =
        only ? rk_dap_select(only) : rk_selection_new_whole(session->apps);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_neovim_note_resume(adapter, only ? only->id : 0);
    rk_dap_reset_frames(adapter, only ? ranks : NULL);
    g_autoptr(RkSelection) resumable = rk_session_list_resumable(session, ranks);
    rk_resume_ranks(session, resumable, request, answers);
    g_autofree char *failure = rk_dap_format(adapter, answers, true);
    if (*failure) {
        g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET, failure);
        rk_dap_update_threads(adapter, NULL, NULL);
        rk_dap_follow_ranks(adapter, ranks); // Neovim takes them to run even so.
        return;
    }
    rk_session_post(session, answers);
    RK_FOREACH (RkDapThread, thread, adapter->threads) {
        if (!only || thread == only) {
            rk_dap_mark_running(adapter, thread);
        }
    }
}

static json_t *resume_thread(RkAdapter *adapter, const json_t *arguments, const RkResume *request,
                             GError **error)
{
    const RkDapThread *thread = rk_dap_find_thread(adapter, arguments, error);
    if (thread) {
        resume(adapter, thread, request, error);
    }
    return NULL;
}

json_t *rk_dap_continue(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    bool is_single = json_is_true(json_object_get(arguments, "singleThread"));
    if (is_single) {
        resume_thread(adapter, arguments, &(RkResume){RK_RESUME_CONTINUE}, error);
    } else {
        resume(adapter, NULL, &(RkResume){RK_RESUME_CONTINUE}, error);
    }
    return json_pack("{s:b}", "allThreadsContinued", !is_single);
}

json_t *rk_dap_next(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    return resume_thread(adapter, arguments, &(RkResume){RK_RESUME_NEXT}, error);
}

json_t *rk_dap_step_out(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    return resume_thread(adapter, arguments, &(RkResume){RK_RESUME_FINISH}, error);
}

json_t *rk_dap_step_in(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    size_t index = rk_json_number(arguments, "targetId") - 1;
    char *target = index < adapter->step_targets->len ? adapter->step_targets->pdata[index] : NULL;
    return resume_thread(adapter, arguments, &(RkResume){RK_RESUME_STEP, .target = target}, error);
}

json_t *rk_dap_step_back(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    return resume_thread(adapter, arguments, &(RkResume){RK_RESUME_REVERSE_NEXT}, error);
}

json_t *rk_dap_reverse_continue(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    return resume_thread(adapter, arguments, &(RkResume){RK_RESUME_REVERSE_CONTINUE}, error);
}

json_t *rk_dap_pause(RkAdapter *adapter, const json_t *arguments G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    RkSession *session = adapter->session;
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    rk_interrupt_ranks(session, all);
    return NULL;
}

json_t *rk_dap_list_step_targets(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const RkDapHandle *frame = rk_dap_handle_select(adapter, arguments, "frameId", error);
    if (!frame) {
        return NULL;
    }
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_list(adapter->session, frame->ranks, RK_LIST_CALLS, answers);
    const RkLineCalls *line =
        answers->items->len ? rk_answer_as(answers->items->pdata[0], &rk_line_calls_schema) : NULL;
    json_t *targets = json_array();
    g_ptr_array_set_size(adapter->step_targets, 0);
    for (size_t i = 0; line && i < rk_list_length(line->calls); i++) {
        const RkLineCall *call = line->calls->pdata[i];
        g_ptr_array_add(adapter->step_targets, (gpointer)rk_text_intern(call->name));
        json_array_append_new(targets, json_pack("{s:i, s:o}", "id", adapter->step_targets->len,
                                                 "label", rk_dap_label(call->text)));
    }
    return json_pack("{s:o}", "targets", targets);
}
