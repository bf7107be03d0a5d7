#include "front_end/session/expressions.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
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

RkSelection *rk_test_condition(RkSession *session, const RkSelection *ranks, const char *condition,
                               bool *has_value, RkAnswers *answers)
{
    g_autoptr(RkAnswers) negations = rk_answers_new();
    rk_ask_variables(session, ranks, RK_VARIABLE_TEST, condition, negations);
    RkSelection *holding = rk_selection_new();
    RK_FOREACH (const RkAnswer, negation, negations->items) {
        const RkDebuggerText *printed = rk_answer_as(negation, &rk_debugger_text_schema);
        if (negation->error) {
            rk_answers_add(answers, negation);
        } else if (!printed || !rk_truth_parse(printed->text)) {
            rk_selection_add(holding, rk_apps_find(session->apps, negation->app), negation->ranks);
        }
        if (has_value && !negation->error) {
            *has_value = true;
        }
    }
    return holding;
}

void rk_assign(RkSession *session, const RkSelection *ranks, const char *target, const char *value,
               RkAnswers *answers)
{
    g_autofree char *assignment = g_strdup_printf("%s = %s", target, value);
    rk_ask_variables(session, ranks, RK_VARIABLE_ASSIGN, assignment, answers);
}
