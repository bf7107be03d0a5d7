/* value_endpoints.c: the page's requests for variables, arrays and comparisons. */
#include "faces/web/arrays.h"
#include "faces/web/endpoint.h"
#include "faces/web/variables.h"

#include "common/base/error.h"
#include "faces/web/web_messages.h"
#include "front_end/session/app_states.h"
#include "front_end/session/comparison_result.h"
#include "front_end/session/comparison_state.h"

typedef struct {
    char *expression;
    char *app, *other_app; // Their names.
} RkWebCompareRequest;

static const RkSchema compare_request_schema =
    RK_SCHEMA(WebCompareRequest, RK_FIELD(RkWebCompareRequest, expression, STRING, true),
              RK_FIELD(RkWebCompareRequest, app, STRING, true),
              RK_FIELD(RkWebCompareRequest, other_app, STRING, true));

static bool serve_compare(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebCompareRequest *wanted = request;
    RkApp *app = rk_apps_find(state->session->apps, wanted->app),
          *other = rk_apps_find(state->session->apps, wanted->other_app);
    if (!app || !other) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no application $%s",
                       app ? wanted->other_app : wanted->app);
    }
    g_autoptr(RkRankSet) ours = rk_app_all_ranks(app), theirs = rk_app_all_ranks(other);
    RkOperand operands[] = {{app, ours, wanted->expression, .is_read_only = true},
                            {other, theirs, wanted->expression, .is_read_only = true}};
    g_autoptr(RkAnswers) answers = rk_answers_new();
    if (!rk_compare_now(operands, state->session->comparing->tolerance, answers, &(bool){false},
                        error)) {
        return false;
    }
    ((RkWebAnswers *)response)->answers = rk_web_answers_to_json(answers);
    return true;
}

const RkWebEndpoint rk_web_value_endpoints[] = {
    {"array", &rk_web_array_request_schema, &rk_web_array_schema, rk_web_serve_array},
    {"compare", &compare_request_schema, &rk_web_answers_schema, serve_compare},
    {"variables", &rk_web_variables_request_schema, &rk_web_variables_schema,
     rk_web_serve_variables},
    {NULL},
};
