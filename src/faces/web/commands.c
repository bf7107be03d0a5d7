/* commands.c: the page's prompt, through which its buttons work too. */
#include "faces/web/web_state.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/waits.h"

enum {
    MAX_SHOWN = 64,
};

const char *rk_question_text(const json_t *question, const char *key)
{
    const char *text = rk_message_text(question, key);
    return text ? text : "";
}

RkSelection *rk_web_state_select(const RkWebState *web_state, const json_t *question,
                                 GError **error)
{
    const char *text = rk_message_text(question, "ranks");
    return text
               ? rk_selection_parse(text, web_state->session->apps, web_state->session->sets, error)
               : rk_session_focus(web_state->session);
}

void rk_web_state_tell(RkWebState *web_state, const RkAnswers *news)
{
    rk_journal_add_answers(&web_state->journal, news);
    RK_FOREACH (const RkAnswer, answer, news->items) {
        if (rk_wait_is_deadlock(answer)) {
            web_state->deadlock = rk_text_intern(answer->text);
            web_state->epoch++;
        }
    }
}

static void say(RkWebState *web_state, const char *key, const char *text)
{
    rk_journal_add(&web_state->journal, RK_BOOK_PROMPT,
                   json_pack("{s:o}", key, rk_json_printable(text)));
}

static void enter_reply(RkWebState *web_state, const RkReply *reply)
{
    g_autoptr(RkAnswers) shown = rk_answers_new();
    size_t n_left = 0;
    if (reply->summary) {
        say(web_state, "text", reply->summary);
    }
    RK_FOREACH (const RkAnswer, answer, reply->answers->items) {
        if (reply->is_report) {
            say(web_state, "text", answer->text);
        } else if (rk_reply_shows(reply, answer, shown->items->len < MAX_SHOWN)) {
            rk_answers_add(shown, answer);
        } else {
            n_left++;
        }
    }
    rk_web_state_tell(web_state, shown);
    if (n_left > 0) {
        g_autofree char *text = g_strdup_printf("(%zu more; `values` lists all)", n_left);
        say(web_state, "text", text);
    }
}

static void run_nested(RkWebState *web_state, const RkSelection *ranks, const char *line, int depth)
{
    RkSession *session = web_state->session;
    say(web_state, "command", line);
    g_auto(RkReply) reply =
        ranks ? rk_session_execute_on(session, ranks, line) : rk_session_execute(session, line);
    rk_reply_limit_depth(&reply, depth);
    web_state->deadlock = session->told_waits ? web_state->deadlock : NULL;
    enter_reply(web_state, &reply);
    web_state->epoch++;
    // A file's next line counts on the ranks having arrived.
    bool was_batch = session->options.is_batch;
    session->options.is_batch = true;
    for (char **next = reply.script; next && *next && !session->is_over; next++) {
        run_nested(web_state, NULL, *next, depth + 1);
    }
    session->options.is_batch = was_batch;
}

void rk_web_state_run(RkWebState *web_state, const RkSelection *ranks, const char *line)
{
    run_nested(web_state, ranks, line, 0);
}

json_t *rk_ask_run(RkWebState *web_state, const json_t *question, GError **error)
{
    g_autoptr(RkSelection) ranks = rk_web_state_select(web_state, question, error);
    int64_t before = web_state->journal.last_number;
    if (!ranks) {
        return NULL;
    }
    rk_web_state_run(web_state, json_object_get(question, "ranks") ? ranks : NULL,
                     rk_question_text(question, "line"));
    g_autoptr(json_t) said = rk_journal_since(&web_state->journal, before + 1);
    return json_pack("{s:b, s:O}", "over", web_state->session->is_over, "said",
                     json_object_get(said, "prompt"));
}

json_t *rk_ask_look(RkWebState *web_state, const json_t *question, GError **error G_GNUC_UNUSED)
{
    g_auto(RkReply) reply =
        rk_session_query(web_state->session, NULL, rk_question_text(question, "line"));
    return json_pack("{s:o}", "answers", rk_answers_to_printable_json(reply.answers));
}

json_t *rk_ask_completions(RkWebState *web_state, const json_t *question,
                           GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) words =
        rk_session_complete(web_state->session, rk_question_text(question, "line"));
    json_t *list = json_array();
    RK_FOREACH (const char, word, words) {
        json_array_append_new(list, json_string(word));
    }
    return json_pack("{s:o}", "words", list);
}
