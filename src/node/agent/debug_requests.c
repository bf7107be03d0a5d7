#include "node/agent/debug_requests.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/control/rank_call.h"
#include "node/control/workers.h"

static const RkRankHandler *find_handler(const char *name)
{
    static const RkRankHandler *const tables[] = {rk_run_handlers, rk_breakpoint_handlers,
                                                  rk_inspect_handlers, rk_value_handlers,
                                                  rk_command_handlers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const RkRankHandler *handler = tables[i]; handler->run; handler++) {
            if (g_strcmp0(handler->schema ? handler->schema->name : handler->name, name) == 0) {
                return handler;
            }
        }
    }
    return NULL;
}

// The front end tells the user of the ranks that are left out.
static GPtrArray *select_inferiors(const RkGdbPool *pool, const RkRankSet *ranks, bool needs_stop,
                                   bool is_for_parents)
{
    GPtrArray *inferiors = g_ptr_array_new();
    RK_FOREACH (RkInferior, head, pool->inferiors) {
        RkInferior *inferior = is_for_parents ? head : rk_workers_find_current(head);
        if (head == head->head && ranks && rk_rank_set_contains(ranks, inferior->rank) &&
            (inferior->state == RK_STOPPED || (inferior->state == RK_RUNNING && !needs_stop))) {
            g_ptr_array_add(inferiors, inferior);
        }
    }
    return inferiors;
}

json_t *rk_steer(RkDebugState *debug_state, const RkRankSet *ranks, json_t *request, GError **error)
{
    const RkRankHandler *handler = find_handler(rk_message_text(request, "op"));
    if (!handler) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the agent knows no such operation");
        return NULL;
    }
    void *body = handler->schema
                     ? rk_schema_from_json(handler->schema, json_object_get(request, "body"), error)
                     : NULL;
    if (handler->schema && !body) {
        return NULL;
    }
    g_autoptr(GPtrArray) inferiors =
        select_inferiors(debug_state->pool, ranks, handler->needs_stop, handler->is_for_parents);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    const char *text = rk_message_text(request, "text"),
               *argument = rk_message_text(request, "argument");
    handler->run(&(RkRankCall){debug_state->pool, inferiors, body, answers, &debug_state->is_launch,
                               request, text ? text : "", argument ? argument : "",
                               (int)rk_message_number(request, "number")});
    rk_schema_free(handler->schema, body);
    return rk_answers_to_json(answers);
}
