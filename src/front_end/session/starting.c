#include "front_end/session/starting.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/app_states.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/events.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/job_breakpoints.h"
#include "front_end/session/requests.h"
#include "front_end/session/search_state.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/spawned_ranks.h"

#include <string.h>

RkApp *rk_session_obtain_app(RkSession *session, const char *name, GError **error)
{
    g_autofree char *fresh = NULL;
    for (unsigned i = 0; !name && (!fresh || rk_apps_find(session->apps, fresh)); i++) {
        g_free(fresh);
        fresh = i < 26 ? g_strdup_printf("%c", 'a' + i) : g_strdup_printf("a%u", i);
    }
    name = name ? name : fresh;
    RkApp *app = rk_apps_find(session->apps, name);
    g_autoptr(RkRankSet) live = app ? rk_app_ranks_in_state(app, RK_IS_LIVE) : rk_rank_set_new();
    if (!rk_rank_set_is_empty(live) || g_str_equal(name, "all") ||
        g_hash_table_contains(session->sets, name)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "$%s is in use; choose another name", name);
        return NULL;
    }
    if (app) {
        rk_app_leave(app);
        rk_launch_plan_clear(&app->plan);
    } else {
        g_ptr_array_add(session->apps, app = rk_app_new(name));
        app->session = session;
    }
    return app;
}

static bool has_agent(const RkApp *app)
{
    for (size_t i = 0; app->watch && i < app->watch->agents->nodes->len; i++) {
        if (rk_node_is_connected(app->watch->agents->nodes->pdata[i])) {
            return true;
        }
    }
    return false;
}

// Waits for @count ranks, or with 0 for all. Before the first rank, a launch may take any time.
static void await_ranks(RkSession *session, const RkApp *app, uint32_t count)
{
    while (!rk_session_is_cancelled(session) && (count ? has_agent(app) : app->launcher != 0)) {
        g_autoptr(RkRankSet) arrived = rk_app_ranks_in_state(app, RK_IS_ANY);
        if (((count || app->size) &&
             rk_rank_set_count(arrived) >= (count ? count : rk_app_count_ranks(app))) ||
            ((app->size || count) &&
             g_get_monotonic_time() >
                 app->changed_us + MAX(session->options.timeout_us, G_TIME_SPAN_MINUTE))) {
            return;
        }
        rk_session_wait(session, RK_NO_DEADLINE);
    }
}

static bool explain_failure(const RkSession *session, const RkApp *app, GError **error)
{
    RK_FOREACH (const RkAnswer, state, app->states->items) {
        g_autofree char *text = rk_answer_describe(state);
        return rk_fail(error, RK_ERROR_TARGET, "%s", text);
    }
    if (!app->plan.argv && !has_agent(app)) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "Rankle's agent ended while it attached. The job goes on; try again");
    }
    if (rk_session_is_cancelled(session) || !app->plan.argv) {
        return rk_fail(error, RK_ERROR_TARGET, "given up before any rank had come");
    }
    const RkNode *local = app->watch ? app->watch->agents->local_node : NULL;
    if (local && local->loss) {
        return rk_fail(error, RK_ERROR_TARGET, "%s %s", local->name, local->reason);
    }
    if (rk_is_memory_limited() && !app->plan.replay_files) {
        return rk_fail(
            error, RK_ERROR_TARGET,
            "%s ended with status %d before gdb had any rank. If its own output does not "
            "say why, one of them perhaps %s",
            app->plan.argv[0], rk_app_exit_status(app),
            rk_shortage_describe(RK_SHORTAGE_MEMORY).text);
    }
    if (app->plan.replay_files) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "the replay ended with status %d before the program started. If a shared "
                       "library is missing, put its folder into LD_LIBRARY_PATH",
                       rk_app_exit_status(app));
    }
    return rk_fail(error, RK_ERROR_TARGET,
                   "%s ended with status %d, and no rank had started. If its own output does not "
                   "say why, name "
                   "the program with --program, or if that is static put `rankle wrap` before it. "
                   "If a container keeps Rankle's library out, start the job and attach to it",
                   app->plan.argv[0], rk_app_exit_status(app));
}

static void give_up(RkSession *session, RkApp *app)
{
    rk_session_catch_up(session);
    rk_app_leave(app);
    g_autoptr(RkAnswers) all = session->changes;
    session->changes = rk_answers_new();
    RK_FOREACH (const RkAnswer, change, all->items) {
        if (change->app != app->name) {
            rk_answers_add(session->changes, change);
        }
    }
    rk_session_take_interrupt(session);
    // An application that has had ranks before stays, since sets and breakpoints may refer to it.
    if (!app->was_started) {
        g_ptr_array_remove(session->apps, app);
    }
}

static bool finish_start(RkSession *session, RkApp *app, uint32_t count, RkAnswers *answers,
                         GError **error)
{
    await_ranks(session, app, count);
    g_autoptr(RkRankSet) stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED),
                         arrived = rk_app_ranks_in_state(app, RK_IS_ANY);
    if (rk_rank_set_is_empty(stopped)) {
        explain_failure(session, app, error);
        give_up(session, app);
        return false;
    }
    app->was_started = true;
    rk_session_note_resume(session);
    rk_session_take_interrupt(session);
    rk_take_events(session, answers);
    g_autoptr(RkRankSet) missing = rk_app_all_ranks(app);
    rk_rank_set_remove_all(missing, arrived);
    g_autoptr(RkSelection) absent = rk_selection_new();
    rk_selection_add(absent, app, missing);
    if (count) {
        rk_selection_reply(absent, &rk_notice_schema, &(RkNotice){RK_NOTICE_NOT_ATTACHED}, answers);
    } else {
        rk_selection_refuse(absent, &rk_notice_schema, &(RkNotice){RK_NOTICE_NOT_STARTED}, answers);
    }
    rk_session_restore_breakpoints(session, app, answers);
    return true;
}

bool rk_session_launch(RkSession *session, RkApp *app, RkAnswers *answers, GError **error)
{
    if (!rk_app_launch(app, &session->options.watch, session->options.labels_output, error)) {
        give_up(session, app);
        return false;
    }
    rk_app_start_arrival_task(app);
    return finish_start(session, app, 0, answers, error);
}

bool rk_session_replay(RkSession *session, RkApp *app, const RkReplayOptions *options,
                       RkAnswers *answers, GError **error)
{
    RkReplayPlan replay = {0};
    if (!rk_replay_plan_make(options, &replay, error)) {
        give_up(session, app);
        return false;
    }
    rk_launch_plan_clear(&app->plan);
    app->plan =
        (RkLaunchPlan){replay.argv, .replay_files = replay.files, .replayed_rank = replay.rank};
    g_autofree char *introduction = replay.introduction;
    rk_session_say(answers, NULL, false, "%s", introduction);
    return rk_session_launch(session, app, answers, error);
}

bool rk_session_attach(RkSession *session, RkApp *app, RkStacksRequest *request,
                       const RkJobLocation *where, RkAnswers *answers, GError **error)
{
    const char *program = session->options.watch.program;
    request->program = request->program ? request->program : g_strdup(program);
    uint32_t count = rk_app_attach(app, request, where, &session->options.watch, error);
    if (count == 0) {
        give_up(session, app);
        return false;
    }
    return finish_start(session, app, count, answers, error);
}
