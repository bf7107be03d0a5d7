#include "front_end/session/spawned_ranks.h"

#include "common/base/scoped.h"
#include "front_end/session/app_states.h"
#include "front_end/session/job_breakpoints.h"
#include "front_end/session/resuming.h"

static void send_on(RkApp *app, const RkRankSet *arrived)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_copy_breakpoints(app->session, app, arrived);
    g_autoptr(RkSelection) ranks = rk_selection_new();
    rk_selection_add(ranks, app, arrived);
    rk_resume_ranks(app->session, ranks, &(RkResume){0}, answers);
    rk_rank_set_remove_all(app->awaited, arrived);
    rk_condition_notify(&app->session->changed);
}

static void serve_arrivals(void *data)
{
    RkApp *app = data;
    while (!rk_task_is_cancelled()) {
        if (rk_rank_set_is_empty(app->arrived)) {
            rk_wait((RkWakeUp){.condition = &app->session->changed, .is_cancellable = true},
                    RK_NO_DEADLINE);
            continue;
        }
        g_autoptr(RkRankSet) arrived = app->arrived;
        app->arrived = rk_rank_set_new();
        send_on(app, arrived);
    }
}

void rk_app_start_arrival_task(RkApp *app)
{
    app->arrival_task = rk_task_start(serve_arrivals, app);
}

bool rk_session_awaits_spawned_ranks(const RkSession *session)
{
    RK_FOREACH (const RkApp, app, session->apps) {
        if (app->launcher && !rk_rank_set_is_empty(app->awaited)) {
            return true;
        }
    }
    return false;
}
