#include "front_end/session/expressions.h"

#include "front_end/session/content_differences.h"
#include "front_end/session/requests.h"

void rk_ask_variables(RkSession *session, const RkSelection *ranks, RkVariableAction action,
                      const char *argument, RkAnswers *answers)
{
    g_autoptr(RkAnswers) own = rk_answers_new();
    rk_session_ask_stopped_ranks(session, ranks, &rk_variable_request_schema,
                                 &(RkVariableRequest){action, (char *)argument}, own);
    rk_contents_tell_apart(session, own);
    rk_answers_add_all(answers, own);
    rk_answers_sort(answers);
}

void rk_evaluate(RkSession *session, const RkSelection *ranks, const char *arguments,
                 RkAnswers *answers)
{
    rk_ask_variables(session, ranks, RK_VARIABLE_EVALUATE, arguments, answers);
}

void rk_assign(RkSession *session, const RkSelection *ranks, const char *target, const char *value,
               RkAnswers *answers)
{
    g_autofree char *assignment = g_strdup_printf("%s = %s", target, value);
    rk_ask_variables(session, ranks, RK_VARIABLE_ASSIGN, assignment, answers);
}
