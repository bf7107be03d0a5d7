#include "front_end/session/run_control.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/job_breakpoints.h"
#include "front_end/session/kept_history.h"
#include "front_end/session/kept_settings.h"
#include "front_end/session/rank_variables.h"
#include "front_end/session/requests.h"
#include "front_end/session/resuming.h"
#include "front_end/session/script_state.h"
#include "front_end/session/starting.h"
#include "front_end/session/waits.h"

bool rk_session_resume(RkSession *session, const RkSelection *ranks, const RkResume *resume,
                       bool is_batch, RkAnswers *answers, GError **error)
{
    g_autoptr(RkSelection) live = rk_selection_in_state(ranks, RK_IS_LIVE);
    if (live->len == 0) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "no rank in focus can run; `run` starts the job again");
    }
    g_autoptr(RkSelection) resumable = rk_session_list_resumable(session, live);
    rk_selection_add_all(session->script->resumed, live);
    rk_resume_ranks(session, resumable, resume, answers);
    rk_session_await_ranks(session, live, is_batch, answers);
    return true;
}

void rk_session_halt(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    // A typed `halt` would have become a line of the block, so this is the page's.
    if (rk_script_state_is_in_block(session->script)) {
        rk_script_state_drop_block(session->script);
        rk_session_say(answers, NULL, false, "The block that had no `end` yet is dropped.");
    }
    rk_halt_ranks(session, ranks);
    rk_take_events(session, answers);
    g_autoptr(RkSelection) late = rk_selection_in_state(ranks, RK_IS_RUNNING);
    rk_selection_refuse(late, &rk_notice_schema, &(RkNotice){RK_NOTICE_NOT_HALTED}, answers);
}

GPtrArray *rk_session_list_restartable(const RkSession *session, const RkSelection *ranks,
                                       GError **error)
{
    g_autoptr(GPtrArray) apps = g_ptr_array_new();
    RK_FOREACH (RkApp, app, session->apps) {
        if (app->plan.argv && (!ranks || rk_selection_ranks(ranks, app))) {
            g_ptr_array_add(apps, app);
        }
    }
    if (apps->len == 0) {
        g_set_error(
            error, RK_ERROR, RK_ERROR_USAGE,
            "Rankle did not launch this job, and cannot start it again; `continue` resumes it");
        return NULL;
    }
    return g_steal_pointer(&apps);
}

bool rk_session_restart(RkSession *session, RkApp *app, RkAnswers *answers, GError **error)
{
    g_autoptr(GPtrArray) apps = RK_LIST(app);
    g_autoptr(RkSelection) ranks = rk_selection_new_whole(apps);
    g_autoptr(RkAnswers) notes = rk_answers_new(), counts = rk_session_count_all_hits(session);
    g_autoptr(GPtrArray) variables = rk_rank_variables_export(session, ranks, notes);
    g_autoptr(RkAnswers) histories = rk_kept_history_read(session, ranks);
    rk_app_leave(app);
    if (!rk_session_launch(session, app, answers, error)) {
        return false;
    }
    rk_session_restore_ignore_counts(session, app, counts, answers);
    rk_kept_history_restore(histories, app);
    rk_kept_settings_apply(variables, app, answers);
    rk_kept_settings_apply(session->script->settings, app, answers);
    rk_answers_add_all(answers, notes);
    return true;
}
