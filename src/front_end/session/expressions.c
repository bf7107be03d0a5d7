#include "front_end/session/expressions.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "front_end/session/content_differences.h"
#include "front_end/session/requests.h"
#include "front_end/session/without_process.h"

void rk_ask_variables(RkSession *session, const RkSelection *ranks, RkVariableAction action,
                      const char *argument, RkAnswers *answers)
{
    g_autoptr(RkAnswers) own = rk_answers_new();
    RkVariableRequest request = {action, (char *)argument};
    g_autoptr(RkSelection) ended = rk_selection_in_state(
                               ranks, *argument && rk_expression_needs_no_process(argument)
                                          ? RK_IS_ENDED
                                          : 0),
                           others = rk_selection_subtract(ranks, ended);
    rk_session_ask_stopped_ranks(session, others, &rk_variable_request_schema, &request, own);
    rk_session_ask_ended_ranks(session, ended, &rk_variable_request_schema, &request, own);
    rk_contents_tell_apart(session, own);
    rk_answers_add_all(answers, own);
    rk_answers_sort(answers);
}

void rk_evaluate(RkSession *session, const RkSelection *ranks, const char *arguments,
                 RkAnswers *answers)
{
    rk_ask_variables(session, ranks, RK_VARIABLE_EVALUATE, arguments, answers);
}

static void add_answering(RkSession *session, RkSelection *selection, const RkAnswer *answer)
{
    g_autofree char *thread = answer->thread ? g_strdup_printf("%u", answer->thread) : NULL;
    rk_selection_add_threads(selection, rk_apps_find(session->apps, answer->app), answer->ranks,
                             thread);
}

// Adds those in which @condition is false to @failing.
static RkSelection *test(RkSession *session, const RkSelection *ranks, const char *condition,
                         RkSelection *failing, RkAnswers *answers)
{
    g_autoptr(RkAnswers) negations = rk_answers_new();
    rk_ask_variables(session, ranks, RK_VARIABLE_TEST, condition, negations);
    RkSelection *holding = rk_selection_new();
    RK_FOREACH (const RkAnswer, negation, negations->items) {
        const RkDebuggerText *printed = rk_answer_as(negation, &rk_debugger_text_schema);
        if (negation->error) {
            rk_answers_add(answers, negation);
        } else {
            add_answering(session, printed && rk_truth_parse(printed->text) ? failing : holding,
                          negation);
        }
    }
    return holding;
}

RkSelection *rk_test_condition(RkSession *session, const RkSelection *ranks, const char *condition,
                               bool *has_value, RkAnswers *answers)
{
    g_autoptr(RkSelection) failing = rk_selection_new();
    RkSelection *holding = test(session, ranks, condition, failing, answers);
    if (has_value && holding->len + failing->len > 0) {
        *has_value = true;
    }
    return holding;
}

RkSelection *rk_decide_condition(RkSession *session, const RkSelection *ranks,
                                 const char *condition, RkAnswers *answers)
{
    g_autoptr(RkSelection) failing = rk_selection_new(),
                           holding = test(session, ranks, condition, failing, answers),
                           divided = rk_selection_intersect(holding, failing);
    rk_selection_refuse(divided, &rk_notice_schema, &(RkNotice){RK_NOTICE_THREADS_DISAGREE},
                        answers);
    return rk_selection_subtract(holding, divided);
}

void rk_assign(RkSession *session, const RkSelection *ranks, const char *target, const char *value,
               RkAnswers *answers)
{
    g_autofree char *assignment = g_strdup_printf("%s = %s", target, value);
    rk_ask_variables(session, ranks, RK_VARIABLE_ASSIGN, assignment, answers);
}
