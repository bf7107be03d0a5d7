#include "faces/web/web_state.h"

#include "common/base/text.h"

void rk_web_state_init(RkWebState *state, RkSession *session)
{
    *state = (RkWebState){session, .notes = json_object(),
                          .files = g_hash_table_new(g_str_hash, g_str_equal), .version = 1};
}

void rk_web_state_clear(RkWebState *state)
{
    rk_session_log_clear(&state->log);
    json_decref(state->notes);
    g_hash_table_unref(state->files);
    rk_web_state_set_deadlock(state, NULL);
    g_free(state->command);
}

void rk_web_state_set_deadlock(RkWebState *state, const RkDeadlock *deadlock)
{
    rk_schema_free(&rk_deadlock_schema, state->deadlock);
    state->deadlock = rk_schema_copy(&rk_deadlock_schema, deadlock);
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

void rk_web_allow_file(RkWebState *state, const char *file)
{
    if (file && g_path_is_absolute(file)) {
        g_hash_table_add(state->files, (gpointer)rk_text_intern(file));
    }
}

const char *rk_question_text(const json_t *question, const char *key)
{
    const char *text = rk_message_text(question, key);
    return text ? text : "";
}

RkSelection *rk_web_state_select(const RkWebState *web_state, const json_t *question,
                                 GError **error)
{
    return rk_web_select_ranks(web_state, rk_message_text(question, "ranks"), error);
}

json_t *rk_json_printable(const char *text)
{
    g_autofree char *printable = rk_web_printable(text);
    return json_string(printable);
}
