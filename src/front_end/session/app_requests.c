#include "front_end/session/app_requests.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/protocol/debug_messages.h"
#include "front_end/session/app_states.h"
#include "front_end/session/rank_stops.h"
#include "front_end/session/session.h"
#include "front_end/session/session_wait.h"
#include "front_end/watch/variables_sample.h"

typedef struct {
    RkApp *app;
    const RkRankSet *ranks;
    RkRankOperation operation;
    RkAnswers *answers;
    bool is_for_every_node, is_cancellable;
    RkRankSet *served; // By the replies so far.
} Request;

static void refuse(const Request *request, RkRankSet *ranks, const RkSchema *schema, void *body)
{
    rk_answers_add(request->answers, &(RkAnswer){.ranks = ranks,
                                                 .error = true,
                                                 .app = request->app->name,
                                                 .schema = schema,
                                                 .body = body});
}

static void merge_reply(RkNode *node G_GNUC_UNUSED, RkMessage *message, void *data)
{
    const Request *request = data;
    g_autoptr(GError) error = NULL;
    const RkRankReply *reply = rk_message_read(message, &rk_rank_reply_schema, &error);
    if (!reply) {
        refuse(request, NULL, &rk_plain_text_schema, &(RkPlainText){error->message});
        return;
    }
    rk_answers_add_json(request->answers, reply->answers, request->app->name);
    if (reply->served) {
        rk_rank_set_add_all(request->served, reply->served);
    }
}

// Refuses on behalf of those of the @asked ranks, which may be NULL, that have not been served.
static void refuse_unserved(const Request *request, RkRankSet *asked, const RkSchema *schema,
                            void *body)
{
    if (asked) {
        rk_rank_set_remove_all(asked, request->served);
    }
    if (asked && !rk_rank_set_is_empty(asked)) {
        refuse(request, asked, schema, body);
    }
}

// Returns the ranks of @request that can serve it, by the node that has them.
static GHashTable *place_ranks(const Request *request)
{
    g_autoptr(RkRankSet) able = rk_app_ranks_in_state(
        request->app, request->operation.is_for_ended ? RK_IS_ENDED : RK_IS_LIVE);
    rk_rank_set_keep(able, request->ranks);
    GHashTable *placement = rk_node_ranks_new();
    RK_FOREACH (RkNode, node, request->app->watch->agents->nodes) {
        const RkRankSet *placed = g_hash_table_lookup(request->app->placement, node);
        if (placed && rk_rank_set_intersects(placed, able)) {
            rk_node_ranks_set(placement, node, placed);
            rk_rank_set_keep(g_hash_table_lookup(placement, node), able);
        }
    }
    return placement;
}

static void send_request(void *data)
{
    Request *request = data;
    if (!request->app->watch) {
        return;
    }
    RkAgents *agents = request->app->watch->agents;
    // A copy, since the application forgets a node that it loses during the request.
    g_autoptr(GHashTable) placement = place_ranks(request);
    G_GNUC_UNUSED g_autoptr(RkRankSet) served = request->served = rk_rank_set_new();
    g_autoptr(GPtrArray) outstanding = g_ptr_array_new();
    rk_agents_request(
        agents,
        &(RkAgentRequest){&rk_rank_operation_schema, &request->operation, RK_AGENT_PATIENCE_US,
                          merge_reply, request, .ranks = request->ranks,
                          .placement = request->is_for_every_node ? NULL : placement,
                          .is_cancellable = request->is_cancellable, .outstanding = outstanding});
    RK_FOREACH (const RkNode, node, outstanding) {
        refuse_unserved(request, g_hash_table_lookup(placement, node), &rk_notice_schema,
                        &(RkNotice){RK_NOTICE_INTERRUPTED});
    }
    RK_FOREACH (const RkNode, node, agents->nodes) {
        if (node->loss) {
            refuse_unserved(request, g_hash_table_lookup(placement, node),
                            &rk_unreachable_node_schema,
                            &(RkUnreachableNode){node->name, node->reason});
        }
    }
    if (request->operation.is_for_ended && outstanding->len == 0) {
        g_autoptr(RkRankSet) asked = rk_rank_set_copy(request->ranks);
        refuse_unserved(request, asked, &rk_notice_schema, &(RkNotice){RK_NOTICE_HAS_ENDED});
    }
}

void rk_app_ask_threads(const RkAppRanks *part, RkThreadUse use, const RkSchema *schema,
                        const void *body, RkAnswers *answers)
{
    g_autoptr(json_t) json = rk_fields_to_json(schema->fields, body);
    RkRankOperation operation = {schema->name, json};
    if (part->threads && use) {
        operation.threads = part->threads;
        operation.thread_use = use;
    }
    if (part->app->watch) {
        rk_session_run_interruptibly(
            part->app->session, send_request,
            &(Request){part->app, part->ranks, operation, answers, .is_cancellable = true});
    }
}

void rk_app_ask(RkApp *app, const RkRankSet *ranks, const RkSchema *schema, const void *body,
                RkAnswers *answers)
{
    rk_app_ask_threads(&(RkAppRanks){app, (RkRankSet *)ranks}, RK_THREADS_IGNORED, schema, body,
                       answers);
}

void rk_app_ask_ended(RkApp *app, const RkRankSet *ranks, const RkSchema *schema, const void *body,
                      RkAnswers *answers)
{
    g_autoptr(json_t) json = rk_fields_to_json(schema->fields, body);
    RkRankOperation operation = {schema->name, json, .is_for_ended = true};
    if (app->watch) {
        rk_session_run_interruptibly(
            app->session, send_request,
            &(Request){app, ranks, operation, answers, .is_cancellable = true});
    } else {
        refuse(&(Request){app, .answers = answers}, (RkRankSet *)ranks, &rk_notice_schema,
               &(RkNotice){RK_NOTICE_HAS_ENDED});
    }
}

void rk_app_ask_to_leave(RkApp *app, const RkRankSet *ranks, const RkSchema *schema,
                         const void *body, RkAnswers *answers)
{
    g_autoptr(json_t) json = rk_fields_to_json(schema->fields, body);
    send_request(&(Request){app,
                            ranks,
                            {schema->name, json},
                            answers,
                            .is_for_every_node = rk_rank_set_is_empty(ranks)});
}

RkReport *rk_app_sample_in_task(RkApp *app, const RkRankSet *ranks, bool is_complete,
                                GError **error)
{
    g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
    if (!rk_rank_set_intersects(live, ranks)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "none of these ranks is stopped or running");
        return NULL;
    }
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->ranks = rk_rank_set_copy(ranks);
    request->complete = is_complete;
    // Sampling takes a second round, and the two together show which ranks make no progress.
    rk_watch_take_round(app->watch, true);
    g_autoptr(GArray) stops = rk_app_list_stops(app);
    return rk_watch_sample(app->watch, app->job, request, &(RkSampleContext){.stops = stops},
                           error);
}

typedef struct {
    RkApp *app;
    const RkRankSet *ranks;
    bool is_complete;
    GError **error;
    RkReport *report;
} Sample;

static void take_sample(void *data)
{
    Sample *sample = data;
    sample->report =
        rk_app_sample_in_task(sample->app, sample->ranks, sample->is_complete, sample->error);
}

RkReport *rk_app_sample(RkApp *app, const RkRankSet *ranks, bool is_complete, GError **error)
{
    Sample sample = {app, ranks, is_complete, error};
    rk_session_run_interruptibly(app->session, take_sample, &sample);
    return sample.report;
}

static void add_variables(void *data)
{
    const Sample *sample = data;
    rk_watch_add_variables(sample->app->watch, sample->app->job, sample->report);
}

void rk_app_add_variables(RkApp *app, RkReport *report)
{
    rk_session_run_interruptibly(app->session, add_variables, &(Sample){app, .report = report});
}
