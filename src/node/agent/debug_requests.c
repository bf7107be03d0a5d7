#include "node/agent/debug_requests.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/control/chosen_threads.h"
#include "node/control/workers.h"

static const RkRankHandler *find_handler(const char *name)
{
    static const RkRankHandler *const tables[] = {rk_run_handlers,     rk_breakpoint_handlers,
                                                  rk_inspect_handlers, rk_value_handlers,
                                                  rk_command_handlers, rk_heap_handlers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const RkRankHandler *handler = tables[i]; handler->run; handler++) {
            if (g_strcmp0(handler->schema->name, name) == 0) {
                return handler;
            }
        }
    }
    return NULL;
}

// One operation, while the gdbs work on it.
typedef struct {
    RkDebugState *state;
    const RkServedRequest *request;
    const RkRankHandler *handler;
    RkRankCall call;     // Without inferiors and answers.
    size_t n_unfinished; // Of the gdbs.
    RkRankReply reply;   // The last one.
} Operation;

static RkRankSet *list_asked_ranks(const Operation *operation, const RkInstance *instance)
{
    const RkRankSet *asked = operation->request->message->ranks;
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (asked && rk_rank_set_contains(asked, inferior->rank)) {
            rk_rank_set_add(ranks, inferior->rank);
        }
    }
    return ranks;
}

// The front end knows the ranks' states, and tells the user of those that are left out here.
static GPtrArray *select_inferiors(const Operation *operation, const RkInstance *instance,
                                   const RkRankSet *ranks)
{
    const RkRankHandler *handler = operation->handler;
    const RkRankOperation *request = operation->request->body;
    GPtrArray *inferiors = g_ptr_array_new();
    RK_FOREACH (RkInferior, process, instance->inferiors) {
        if (rk_inferior_is_worker(process) || !rk_rank_set_contains(ranks, process->rank)) {
            continue;
        }
        if (request->is_for_ended) {
            if (process->state == RK_ENDED) {
                g_ptr_array_add(inferiors, process);
            }
            continue;
        }
        RkInferior *inferior = handler->is_for_parents ? process : rk_workers_find_current(process);
        if (inferior->state == RK_STOPPED ||
            (inferior->state == RK_RUNNING && !handler->needs_stop)) {
            g_ptr_array_add(inferiors, inferior);
        }
    }
    return inferiors;
}

static json_t *run_handler(const Operation *operation, const GPtrArray *inferiors)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    RkRankCall call = operation->call;
    call.inferiors = inferiors;
    call.answers = answers;
    const RkRankOperation *request = operation->request->body;
    rk_chosen_threads_serve(operation->handler, &call, request->threads, request->thread_use);
    return rk_answers_to_json(answers);
}

static void serve_in_gdb(void *item, void *data)
{
    RkInstance *instance = item;
    Operation *operation = data;
    const RkRankHandler *handler = operation->handler;
    if (!handler->needs_stop && !handler->may_be_dropped) {
        rk_lock_take(&instance->lock);
    } else if (!rk_lock_try(&instance->lock, RK_NO_DEADLINE)) {
        return;
    }
    RkRankReply reply = {list_asked_ranks(operation, instance)};
    g_autoptr(GPtrArray) inferiors = select_inferiors(operation, instance, reply.served);
    reply.answers = run_handler(operation, inferiors);
    rk_gdb_tasks_catch_up(operation->state->tasks, instance);
    rk_lock_release(&instance->lock);
    if (--operation->n_unfinished == 0) {
        operation->reply = reply;
    } else {
        rk_served_request_send_partial(operation->request, &rk_rank_reply_schema, &reply);
        rk_schema_clear(&rk_rank_reply_schema, &reply);
    }
}

static void serve_in_each_gdb(Operation *operation)
{
    g_autoptr(GPtrArray) instances = g_ptr_array_new(), nobody = g_ptr_array_new();
    RK_FOREACH (RkInstance, instance, operation->state->pool->instances) {
        g_autoptr(RkRankSet) ranks = list_asked_ranks(operation, instance);
        if (!rk_rank_set_is_empty(ranks)) {
            g_ptr_array_add(instances, instance);
        }
    }
    operation->n_unfinished = instances->len;
    rk_task_for_each(instances, serve_in_gdb, operation);
    // A request may concern the job as a whole, as giving up its ownership does.
    if (instances->len == 0) {
        operation->reply.answers = run_handler(operation, nobody);
    }
}

RkMessage *rk_serve_rank_operation(RkDebugState *state, const RkServedRequest *served,
                                   GError **error)
{
    const RkRankOperation *request = served->body;
    const RkRankHandler *handler = find_handler(request->type);
    if (!handler) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the agent knows no such operation");
        return NULL;
    }
    void *body = rk_schema_from_json(handler->schema, request->body, error);
    if (!body) {
        return NULL;
    }
    Operation operation = {
        state, served, handler, {state->pool, .body = body, .is_launch = &state->is_launch}};
    serve_in_each_gdb(&operation);
    rk_schema_free(handler->schema, body);
    RkMessage *reply = rk_message_pack(&rk_rank_reply_schema, &operation.reply);
    rk_schema_clear(&rk_rank_reply_schema, &operation.reply);
    return reply;
}
