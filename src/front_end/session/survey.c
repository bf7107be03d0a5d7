#include "front_end/session/survey.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/rank_stops.h"
#include "front_end/session/search_state.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/variables.h"

#define LAST_CHANCE_US (5 * G_TIME_SPAN_SECOND)

enum {
    MAX_LINES = 8,
};

typedef struct {
    RkApp *app;
    GError **error;
    RkReport *report;
} Survey;

static void take_sample(void *data)
{
    Survey *survey = data;
    RkApp *app = survey->app;
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->locals = true;
    // Sampling takes a second round, and the two together show which ranks make no progress.
    rk_watch_take_round(app->watch, true);
    g_autoptr(GArray) stops = rk_app_list_stops(app);
    survey->report = rk_watch_sample(app->watch, app->job, request,
                                     &(RkSampleContext){.stops = stops}, survey->error);
    rk_condition_notify(&app->session->changed);
}

RkReport *rk_app_survey(RkApp *app, GError **error)
{
    rk_session_stop_search(app->session);
    Survey survey = {app, error};
    RkTask *task = rk_task_start(take_sample, &survey);
    int64_t deadline_us = RK_NO_DEADLINE;
    while (!rk_task_has_returned(task) && g_get_monotonic_time() < deadline_us) {
        if (deadline_us == RK_NO_DEADLINE && rk_session_is_cancelled(app->session)) {
            deadline_us = g_get_monotonic_time() + LAST_CHANCE_US;
        }
        rk_session_wait(app->session, deadline_us);
    }
    rk_task_stop(task);
    return survey.report;
}

static const RkFrame *find_frame(const RkReport *report, const RkAnswer *state)
{
    RkAnswerFacts place = rk_answer_facts(state);
    RK_FOREACH (const RkStack, stack, report->stacks) {
        for (size_t i = rk_rank_set_intersects(stack->ranks, state->ranks) ? stack->frames->len : 0;
             i-- > 0;) {
            const RkFrame *frame = rk_frames_at(stack->frames, i);
            if (place.file && frame->file && frame->line == place.line &&
                g_str_equal(rk_text_basename(frame->file), rk_text_basename(place.file))) {
                return frame;
            }
        }
    }
    return NULL;
}

static void locals_clear(gpointer data)
{
    RkStopLocals *locals = data;
    rk_rank_set_free(locals->ranks);
    g_ptr_array_unref(locals->variables);
}

static void add_ranks(GArray *list, const RkFrame *frame, const RkRankSet *ranks)
{
    RK_FOREACH_VALUE (RkStopLocals, locals, list) {
        if (rk_frame_same_place(locals->frame, frame)) {
            rk_rank_set_add_all(locals->ranks, ranks);
            return;
        }
    }
    if (list->len < MAX_LINES) {
        g_array_append_vals(list, &(RkStopLocals){rk_rank_set_copy(ranks), frame}, 1);
    }
}

GArray *rk_app_list_stop_locals(RkApp *app, const RkReport *report)
{
    GArray *list = g_array_new(false, false, sizeof(RkStopLocals));
    g_array_set_clear_func(list, locals_clear);
    rk_answers_sort(app->states);
    RK_FOREACH (const RkAnswer, state, app->states->items) {
        const RkFrame *frame = rk_answer_has_state(state, RK_IS_STOPPED) && !app->session->is_over
                                   ? find_frame(report, state)
                                   : NULL;
        if (frame) {
            add_ranks(list, frame, state->ranks);
        }
    }
    RK_FOREACH_VALUE (RkStopLocals, locals, list) {
        g_autoptr(RkSelection) ranks = rk_selection_new();
        rk_selection_add(ranks, app, locals->ranks);
        locals->variables = rk_variables_list_plain_locals(app->session, ranks);
    }
    return list;
}
