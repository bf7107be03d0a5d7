#include "faces/web/session_summary.h"

#include "common/base/scoped.h"
#include "common/protocol/answer_facts.h"
#include "faces/web/breakpoint_endpoints.h"
#include "faces/web/rank_states.h"

typedef struct {
    const char *name;
    uint32_t size;
    char *launch; // NULL if it was attached to.
    bool takes_input, is_replay, is_cores;
    uint32_t run; // Counts its launches, from 1.
    GPtrArray *states;
    GPtrArray *frames; // Those that the user has selected since the ranks stopped.
} RkAppSummary;

struct RkSessionSummary {
    int64_t epoch;
    uint32_t resumes; // How often ranks have been resumed or started.
    GPtrArray *apps, *breakpoints;
    json_t *sets, *focus, *notes, *watches;
    char *deadlock; // The summary of a proven one.
};

static const RkSchema app_schema =
    RK_SCHEMA(AppSummary, RK_FIELD(RkAppSummary, name, TEXT, true),
              RK_FIELD(RkAppSummary, size, U32, true), RK_FIELD(RkAppSummary, launch, STRING),
              RK_FIELD(RkAppSummary, takes_input, BOOL), RK_FIELD(RkAppSummary, is_replay, BOOL),
              RK_FIELD(RkAppSummary, is_cores, BOOL), RK_FIELD(RkAppSummary, run, U32),
              RK_FIELD(RkAppSummary, states, LIST, true, .schema = &rk_web_rank_state_schema),
              RK_FIELD(RkAppSummary, frames, LIST, .schema = &rk_web_rank_state_schema));

const RkSchema rk_session_summary_schema = RK_SCHEMA(
    SessionSummary, RK_FIELD(RkSessionSummary, epoch, I64, true),
    RK_FIELD(RkSessionSummary, resumes, U32),
    RK_FIELD(RkSessionSummary, apps, LIST, true, .schema = &app_schema),
    RK_FIELD(RkSessionSummary, breakpoints, LIST, true, .schema = &rk_web_breakpoint_schema),
    RK_FIELD(RkSessionSummary, sets, JSON, true, .typescript = "Record<string, Selection>"),
    RK_SELECTION_FIELD(RkSessionSummary, focus),
    RK_FIELD(RkSessionSummary, notes, JSON, true, .typescript = "object"),
    RK_FIELD(RkSessionSummary, watches, JSON, .typescript = "string[]"),
    RK_FIELD(RkSessionSummary, deadlock, STRING));

static RkAppSummary summarise_app(RkWebState *state, const RkApp *app)
{
    g_autoptr(RkAnswers) frames = rk_answers_new();
    RK_FOREACH (const RkAnswer, answer, app->states->items) {
        if (answer->schema != &rk_state_change_schema &&
            rk_answer_has_state(answer, RK_IS_STOPPED)) {
            rk_answers_add(frames, answer);
        }
    }
    g_autofree char *line = app->plan.argv ? g_strjoinv(" ", app->plan.argv) : NULL;
    return (RkAppSummary){app->name,
                          app->size,
                          rk_web_printable(line),
                          app->io.input >= 0,
                          app->plan.replay_files != NULL,
                          app->is_cores,
                          app->n_runs,
                          rk_web_list_rank_states(state, app->stops),
                          rk_web_list_rank_states(state, frames)};
}

static json_t *sets_to_json(GHashTable *sets)
{
    json_t *object = json_object();
    g_autoptr(GList) names = g_hash_table_get_keys(sets);
    for (const GList *name = names; name; name = name->next) {
        json_object_set_new(object, name->data,
                            rk_web_selection_to_json(g_hash_table_lookup(sets, name->data)));
    }
    return object;
}

RkSessionSummary *rk_session_summary_new(RkWebState *state)
{
    const RkSession *session = state->session;
    RkSessionSummary summary = {state->epoch,
                                session->n_resumes,
                                .breakpoints = rk_web_list_breakpoints(session),
                                .sets = sets_to_json(session->sets),
                                .focus = rk_web_selection_to_json(session->focus),
                                .notes = json_incref(state->notes),
                                .watches = json_copy(state->watches),
                                .deadlock = g_strdup(rk_web_state_deadlock(state))};
    RK_FOREACH (const RkApp, app, session->apps) {
        RkAppSummary *item = rk_schema_list_add(&app_schema, &summary.apps);
        *item = summarise_app(state, app);
    }
    return g_memdup2(&summary, sizeof summary);
}
