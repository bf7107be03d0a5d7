#include "faces/web/web_state.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "front_end/session/sets.h"

void rk_web_state_init(RkWebState *state, RkSession *session)
{
    *state = (RkWebState){session, .notes = json_object(), .watches = json_array(),
                          .files = g_hash_table_new(g_str_hash, g_str_equal), .version = 1};
}

void rk_web_state_clear(RkWebState *state)
{
    rk_session_log_clear(&state->log);
    json_decref(state->notes);
    json_decref(state->watches);
    g_hash_table_unref(state->files);
    g_free(state->deadlock);
    g_free(state->command);
}

void rk_web_state_note_deadlock(RkWebState *state, const RkDeadlock *deadlock)
{
    g_free(state->deadlock);
    state->deadlock = rk_web_printable(deadlock->summary);
    state->n_resumes_at_deadlock = state->session->n_resumes;
    state->epoch++;
}

// Halting the ranks does not end a deadlock. Resuming them may, and it is then found again.
const char *rk_web_state_deadlock(const RkWebState *state)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(state->session->apps),
                           live = rk_selection_in_state(all, RK_IS_LIVE);
    bool was_resumed = state->session->n_resumes != state->n_resumes_at_deadlock;
    return live->len > 0 && !was_resumed ? state->deadlock : NULL;
}

void rk_web_state_mark_changed(RkWebState *state)
{
    state->version++;
    rk_condition_notify(&state->changed);
}

RkSelection *rk_web_select_ranks(const RkWebState *state, const char *ranks, GError **error)
{
    return ranks ? rk_selection_parse(ranks, state->session->apps, state->session->sets, error)
                 : rk_session_focus(state->session);
}

RkSelection *rk_web_read_selection(const RkWebState *state, const json_t *selection, GError **error)
{
    if (state->session->apps->len == 0) {
        g_set_error_literal(error, RK_ERROR, RK_ERROR_USAGE, RK_NO_APP_YET);
        return NULL;
    }
    if (!selection) {
        return rk_session_focus(state->session);
    }
    g_autoptr(RkSelection) result = rk_selection_new();
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)selection, name, value) {
        RkApp *app = rk_apps_find(state->session->apps, name);
        g_autoptr(RkRankSet) ranks =
            app && json_is_string(value)
                ? rk_rank_set_parse(json_string_value(value), app->size, NULL)
                : NULL;
        if (!ranks) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there are no such ranks in $%s", name);
            return NULL;
        }
        rk_selection_add(result, app, ranks);
    }
    if (result->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "no rank is chosen");
        return NULL;
    }
    return g_steal_pointer(&result);
}

void rk_web_allow_file(RkWebState *state, const char *file)
{
    if (file && g_path_is_absolute(file)) {
        g_hash_table_add(state->files, (gpointer)rk_text_intern(file));
    }
}
