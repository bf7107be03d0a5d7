/* commands.c: the page's prompt, through which its buttons work too. */
#include "web/desk.h"

#include "base/scoped.h"
#include "base/text.h"
#include "debugger/waits.h"

enum {
    MAX_SHOWN = 64,
};

const char *rk_question_text(const json_t *question, const char *key)
{
    const char *text = rk_message_text(question, key);
    return text ? text : "";
}

RkSelection *rk_desk_select(const RkDesk *desk, const json_t *question, GError **error)
{
    const char *text = rk_message_text(question, "ranks");
    return text ? rk_selection_parse(text, desk->debugger->apps, desk->debugger->sets, error)
                : rk_debugger_focus(desk->debugger);
}

void rk_desk_tell(RkDesk *desk, const RkAnswers *news)
{
    rk_journal_add_answers(&desk->journal, news);
    RK_FOREACH (const RkAnswer, answer, news->items) {
        if (rk_wait_is_deadlock(answer)) {
            desk->deadlock = rk_text_intern(answer->text);
            desk->epoch++;
        }
    }
}

static void say(RkDesk *desk, const char *key, const char *text)
{
    rk_journal_add(&desk->journal, RK_BOOK_PROMPT,
                   json_pack("{s:o}", key, rk_json_printable(text)));
}

static void enter_reply(RkDesk *desk, const RkReply *reply)
{
    g_autoptr(RkAnswers) shown = rk_answers_new();
    size_t n_left = 0;
    if (reply->summary) {
        say(desk, "text", reply->summary);
    }
    RK_FOREACH (const RkAnswer, answer, reply->answers->items) {
        if (reply->is_report) {
            say(desk, "text", answer->text);
        } else if (rk_reply_shows(reply, answer, shown->items->len < MAX_SHOWN)) {
            rk_answers_add(shown, answer);
        } else {
            n_left++;
        }
    }
    rk_desk_tell(desk, shown);
    if (n_left > 0) {
        g_autofree char *text = g_strdup_printf("(%zu more; `values` lists all)", n_left);
        say(desk, "text", text);
    }
}

static void run_nested(RkDesk *desk, const RkSelection *ranks, const char *line, int depth)
{
    RkDebugger *debugger = desk->debugger;
    say(desk, "command", line);
    g_auto(RkReply) reply =
        ranks ? rk_debugger_execute_on(debugger, ranks, line) : rk_debugger_execute(debugger, line);
    rk_reply_limit_depth(&reply, depth);
    desk->deadlock = debugger->told_waits ? desk->deadlock : NULL;
    enter_reply(desk, &reply);
    desk->epoch++;
    // A file's next line counts on the ranks having arrived.
    bool was_batch = debugger->options.is_batch;
    debugger->options.is_batch = true;
    for (char **next = reply.script; next && *next && !debugger->is_over; next++) {
        run_nested(desk, NULL, *next, depth + 1);
    }
    debugger->options.is_batch = was_batch;
}

void rk_desk_run(RkDesk *desk, const RkSelection *ranks, const char *line)
{
    run_nested(desk, ranks, line, 0);
}

json_t *rk_ask_run(RkDesk *desk, const json_t *question, GError **error)
{
    g_autoptr(RkSelection) ranks = rk_desk_select(desk, question, error);
    int64_t before = desk->journal.last_number;
    if (!ranks) {
        return NULL;
    }
    rk_desk_run(desk, json_object_get(question, "ranks") ? ranks : NULL,
                rk_question_text(question, "line"));
    g_autoptr(json_t) said = rk_journal_since(&desk->journal, before + 1);
    return json_pack("{s:b, s:O}", "over", desk->debugger->is_over, "said",
                     json_object_get(said, "prompt"));
}

json_t *rk_ask_look(RkDesk *desk, const json_t *question, GError **error G_GNUC_UNUSED)
{
    g_auto(RkReply) reply =
        rk_debugger_query(desk->debugger, NULL, rk_question_text(question, "line"));
    return json_pack("{s:o}", "answers", rk_answers_to_printable_json(reply.answers));
}

json_t *rk_ask_completions(RkDesk *desk, const json_t *question, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) words =
        rk_debugger_complete(desk->debugger, rk_question_text(question, "line"));
    json_t *list = json_array();
    RK_FOREACH (const char, word, words) {
        json_array_append_new(list, json_string(word));
    }
    return json_pack("{s:o}", "words", list);
}
