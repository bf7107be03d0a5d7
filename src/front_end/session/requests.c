#include "front_end/session/requests.h"

#include "common/base/scoped.h"
#include "front_end/render/answer_lines.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/thread_uses.h"

void rk_session_ask(RkSession *session, const RkSelection *ranks, const RkSchema *schema,
                    const void *body, RkAnswers *answers)
{
    g_autoptr(RkAnswers) own = rk_answers_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        rk_app_ask_threads(part,
                           part->threads ? rk_thread_use_of(schema, body) : RK_THREADS_IGNORED,
                           schema, body, own);
    }
    rk_session_catch_up(session);
    rk_answers_sort(own);
    rk_answers_add_all(answers, own);
}

void rk_session_ask_ended_ranks(RkSession *session, const RkSelection *ranks,
                                const RkSchema *schema, const void *body, RkAnswers *answers)
{
    g_autoptr(RkSelection) ended = rk_selection_in_state(ranks, RK_IS_ENDED);
    RK_FOREACH_VALUE (const RkAppRanks, part, ended) {
        rk_app_ask_ended(part->app, part->ranks, schema, body, answers);
    }
    rk_session_catch_up(session);
}

// Adds why those of @ranks that are not stopped cannot serve a request.
static void refuse_unless_stopped(const RkSelection *ranks, RkAnswers *answers)
{
    static const struct {
        RkRunStateMask state;
        RkNoticeKind notice;
    } reasons[] = {{RK_IS_RUNNING, RK_NOTICE_IS_RUNNING},
                   {RK_IS_ENDED, RK_NOTICE_HAS_ENDED},
                   {RK_IS_RELEASED, RK_NOTICE_IS_RELEASED},
                   {RK_IS_LOST, RK_NOTICE_IS_LOST}};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        g_autoptr(RkSelection) some = rk_selection_in_state(ranks, reasons[i].state);
        rk_selection_refuse(some, &rk_notice_schema, &(RkNotice){reasons[i].notice}, answers);
    }
}

void rk_session_ask_stopped_ranks(RkSession *session, const RkSelection *ranks,
                                  const RkSchema *schema, const void *body, RkAnswers *answers)
{
    g_autoptr(RkAnswers) refusals = rk_answers_new();
    refuse_unless_stopped(ranks, refusals);
    g_autoptr(RkSelection) stopped = rk_selection_in_state(ranks, RK_IS_STOPPED);
    rk_session_ask(session, stopped, schema, body, answers);
    rk_answers_add_all(answers, refusals);
}

void rk_session_say(RkAnswers *answers, const RkSelection *ranks, bool is_error, const char *format,
                    ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strchomp(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    (is_error ? rk_selection_refuse : rk_selection_reply)(ranks, &rk_plain_text_schema,
                                                          &(RkPlainText){text}, answers);
}

void rk_session_keep_answers(RkSession *session, const RkAnswers *answers)
{
    const RkAnswer *only = answers->items->len == 1 ? answers->items->pdata[0] : NULL;
    if (answers->items->len > 1 || (only && rk_answer_ranks_are_cut(only->ranks))) {
        rk_answers_clear(session->values);
        rk_answers_add_all(session->values, answers);
    }
}

void rk_session_post(RkSession *session, const RkAnswers *answers)
{
    rk_answers_add_all(session->log, answers);
    rk_condition_notify(&session->changed);
}
