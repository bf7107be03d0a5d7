#include "front_end/session/app.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/debug_messages.h"
#include "common/protocol/rank_request.h"
#include "front_end/render/answer_text.h"
#include "front_end/stacks/stacks.h"
#include "front_end/verdict/from_hosts.h"
#include "front_end/watch/control_socket.h"
#include "front_end/watch/launch.h"
#include "front_end/watch/other_hosts.h"
#include "node/launchers/launch_end.h"

#include <string.h>
#include <sys/wait.h>

RkApp *rk_app_new(const char *name)
{
    RkApp app = {rk_text_intern(name), .control = -1, .io = {-1, -1}, .states = rk_answers_new(),
                 .placement = rk_node_ranks_new()};
    return g_memdup2(&app, sizeof app);
}

void rk_launch_plan_clear(RkLaunchPlan *plan)
{
    g_strfreev(plan->argv);
    g_strfreev(plan->variables);
    g_free(plan->folder);
    *plan = (RkLaunchPlan){0};
}

void rk_app_free(RkApp *app)
{
    rk_app_leave(app);
    rk_launch_plan_clear(&app->plan);
    rk_job_io_clear(&app->io);
    g_strfreev(app->arguments);
    rk_answers_free(app->states);
    g_hash_table_unref(app->placement);
    g_free(app);
}

static void begin(RkApp *app, RkWatch *watch)
{
    app->watch = watch;
    app->control = rk_watch_is_on(watch) ? rk_control_socket_listen(watch, NULL) : -1;
    app->job = NULL;
    app->size = 0;
    app->has_moved = app->has_rerun = false;
    app->changed_us = g_get_monotonic_time();
    rk_answers_clear(app->states);
    g_hash_table_remove_all(app->placement);
    rk_job_io_clear(&app->io);
    app->labeller = NULL;
}

bool rk_launch_add_words(GStrvBuilder *words, const char *text, GError **error)
{
    g_auto(GStrv) parsed = NULL;
    if (text && *text && !g_shell_parse_argv(text, NULL, &parsed, error)) {
        return false;
    }
    for (char **word = parsed; word && *word; word++) {
        g_strv_builder_add(words, *word);
    }
    return true;
}

bool rk_app_launch(RkApp *app, const RkWatchOptions *options, bool labels_output, GError **error)
{
    RkWatch *watch = rk_watch_new(options, error);
    if (!watch) {
        return false;
    }
    begin(app, watch);
    const RkLaunchPlan *plan = &app->plan;
    g_auto(GStrv) environment =
        rk_launch_environment(watch->address, watch->ticket_path, NULL, error);
    for (char **variable = plan->variables; environment && variable && *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        // More libraries go after Rankle's own, without which no rank would be found.
        g_autofree char *value =
            g_str_equal(parts[0], "LD_PRELOAD")
                ? g_strjoin(":", g_environ_getenv(environment, parts[0]), parts[1], NULL)
                : g_strdup(parts[1]);
        environment = g_environ_setenv(environment, parts[0], value, true);
    }
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (rk_launch_needs_wrapping(plan->argv[0])) {
        g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
        g_strv_builder_add(words, self);
        g_strv_builder_add(words, "wrap");
    }
    app->labeller = labels_output ? rk_labeller_find(plan->argv[0]) : NULL;
    for (char **word = plan->argv; *word; word++) {
        g_strv_builder_add(words, *word);
        if (word == plan->argv && app->labeller) {
            g_strv_builder_add(words, app->labeller->option);
        }
    }
    g_auto(GStrv) argv = g_strv_builder_end(words);
    app->launcher = environment ? rk_job_io_start(&app->io, argv, environment, plan->folder,
                                                  plan->shares_stdin, error)
                                : 0;
    return app->launcher && rk_watch_note_launched(watch, app->launcher, error);
}

int rk_app_exit_status(const RkApp *app)
{
    int status = app->launcher_status;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

typedef struct {
    uint32_t count;
    GError *error;
} Attachment;

static void merge_attachment(RkNode *node G_GNUC_UNUSED, RkMessage *message, void *data)
{
    Attachment *attachment = data;
    const RkAttachReply *reply = rk_message_read(message, &rk_attach_reply_schema,
                                                 attachment->error ? NULL : &attachment->error);
    attachment->count += reply ? reply->n_ranks : 0;
}

uint32_t rk_app_attach(RkApp *app, RkStacksRequest *request, const RkWhere *where,
                       const RkWatchOptions *options, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RkAgents *agents = rk_stacks_find(request, where, options->progress, nodes, error);
    if (!agents) {
        return 0;
    }
    begin(app, rk_watch_adopt(agents, options));
    app->has_moved = true;
    g_autoptr(json_t) job = rk_stacks_request_to_json(request);
    Attachment attachment = {0};
    rk_agents_request(agents, &(RkAgentRequest){&rk_attach_request_schema, &(RkAttachRequest){job},
                                                RK_AGENT_PATIENCE_US, merge_attachment, &attachment,
                                                nodes});
    if (attachment.count == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "%s",
                    attachment.error ? attachment.error->message : "no rank of that job is left");
    }
    g_clear_error(&attachment.error);
    return attachment.count;
}

void rk_app_leave(RkApp *app)
{
    if (!app->watch) {
        return;
    }
    g_autoptr(RkRankSet) live = rk_app_ranks_in(app, "stopped running");
    g_autoptr(RkAnswers) unheard = rk_answers_new();
    // The agents would do the same by themselves, but we would not know when they are done.
    rk_app_steer(
        app, live,
        json_pack("{s:s, s:i}", "op", app->plan.argv ? "kill" : "release", "number", SIGKILL),
        unheard);
    rk_close(&app->control);
    g_clear_pointer(&app->watch, rk_watch_free);
    if (app->launcher) {
        rk_launch_end_with_group(app->launcher);
        waitpid(app->launcher, NULL, 0);
        app->launcher = 0;
    }
    rk_answers_remove(app->states, live);
    if (!rk_rank_set_is_empty(live)) {
        rk_answers_add(app->states,
                       &(RkAnswer){live, app->plan.argv ? "Killed" : "Released", .app = app->name,
                                   .state = rk_text_intern(app->plan.argv ? "ended" : "released")});
    }
}

static void apply(RkApp *app, const RkAnswers *news, RkAnswers *changes)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkAnswer, answer, news->items) {
        g_ptr_array_add(sets, answer->ranks);
    }
    g_autoptr(RkRankSet) ranks = rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
    rk_answers_remove(app->states, ranks);
    rk_answers_add_all(app->states, news);
    RK_FOREACH (const RkAnswer, answer, news->items) {
        if (!rk_text_matches(answer->state, "running")) {
            rk_answers_add(changes, answer);
        }
        app->changed_us = g_get_monotonic_time();
    }
}

static void take_rank_events(RkApp *app, RkNode *node, const RkRankEvents *events,
                             RkAnswers *changes, RkAnswers *log)
{
    app->job = app->job ? app->job : events->job;
    app->has_rerun |= events->job != app->job || events->has_rerun;
    if (events->job != app->job) {
        // Another host has taken a later job of the same script for the one that is meant.
        rk_agents_dismiss_remote(app->watch->agents, node);
        return;
    }
    app->size = MAX(app->size, events->size);
    if (events->arguments) {
        g_strfreev(app->arguments);
        app->arguments = g_strdupv(events->arguments);
    }
    g_autoptr(RkAnswers) own = rk_answers_new();
    rk_answers_add_json(own, events->changes, app->name);
    rk_answers_describe(own);
    RK_FOREACH (const RkAnswer, answer, own->items) {
        RkRankSet *placed = g_hash_table_lookup(app->placement, node);
        if (!placed) {
            g_hash_table_insert(app->placement, node, placed = rk_rank_set_new());
        }
        rk_rank_set_add_all(placed, answer->ranks);
    }
    apply(app, own, changes);
    rk_answers_add_json(log, events->log, app->name);
    rk_answers_describe(log);
}

// A silent node may come back, so its ranks keep their states.
static void note_lost_nodes(RkApp *app, RkAnswers *changes)
{
    RK_FOREACH (RkNode, node, app->watch->agents->nodes) {
        const RkRankSet *placed =
            rk_node_is_connected(node) ? NULL : g_hash_table_lookup(app->placement, node);
        if (!placed) {
            continue;
        }
        g_autoptr(RkRankSet) live = rk_app_ranks_in(app, "stopped running");
        rk_rank_set_keep(live, placed);
        g_hash_table_remove(app->placement, node);
        if (!rk_rank_set_is_empty(live)) {
            g_autofree char *text = g_strdup_printf("%s %s.", node->name, node->reason);
            g_autoptr(RkAnswers) loss = rk_answers_new();
            rk_answers_add(loss, &(RkAnswer){live, text, true, app->name, rk_text_intern("lost")});
            apply(app, loss, changes);
        }
    }
}

void rk_app_take_news(RkApp *app, RkAnswers *changes, RkAnswers *log)
{
    RkWatch *watch = app->watch;
    for (RkNodeEvent *event; (event = g_queue_pop_head(&watch->agents->events));
         rk_node_event_free(event)) {
        g_autoptr(GError) error = NULL;
        const RkRankEvents *events = rk_message_as(event->message, &rk_rank_events_schema);
        const RkRemoteLaunchEvent *launch =
            rk_message_as(event->message, &rk_remote_launch_event_schema);
        if (events) {
            take_rank_events(app, event->node, events, changes, log);
        } else if (event->message->role == RK_MESSAGE_REQUEST) {
            rk_control_socket_serve_remote(event, watch);
        } else if (launch && !rk_watch_other_hosts(watch, launch, &error)) {
            rk_answers_add(changes,
                           &(RkAnswer){.text = error->message, .error = true, .app = app->name});
        }
    }
    note_lost_nodes(app, changes);
    if (app->launcher && waitpid(app->launcher, &app->launcher_status, WNOHANG) != 0) {
        app->launcher = 0;
    }
}

RkRankSet *rk_app_all_ranks(const RkApp *app)
{
    RkRankSet *ranks = rk_rank_set_new();
    if (app->size > 0) {
        rk_rank_set_add_range(ranks, 0, app->size - 1);
    }
    return ranks;
}

RkRankSet *rk_app_ranks_in(const RkApp *app, const char *states)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkAnswer, answer, app->states->items) {
        if (rk_text_matches(answer->state, states)) {
            g_ptr_array_add(sets, answer->ranks);
        }
    }
    return rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
}

typedef struct {
    const RkApp *app;
    RkAnswers *answers;
} Steering;

static void merge_answers(RkNode *node G_GNUC_UNUSED, RkMessage *message, void *data)
{
    const Steering *steering = data;
    g_autoptr(GError) error = NULL;
    const RkRankReply *reply = rk_message_read(message, &rk_rank_reply_schema, &error);
    if (reply) {
        rk_answers_add_json(steering->answers, reply->answers, steering->app->name);
        rk_answers_describe(steering->answers);
    } else {
        rk_answers_add(
            steering->answers,
            &(RkAnswer){.text = error->message, .error = true, .app = steering->app->name});
    }
}

void rk_app_steer(RkApp *app, const RkRankSet *ranks, json_t *request, RkAnswers *answers)
{
    if (!app->watch) {
        json_decref(request);
        return;
    }
    RkAgents *agents = app->watch->agents;
    rk_agents_request(agents,
                      &(RkAgentRequest){&rk_rank_operation_schema, &(RkRankOperation){request},
                                        RK_AGENT_PATIENCE_US, merge_answers,
                                        &(Steering){app, answers}, .ranks = ranks});
    json_decref(request);
    RK_FOREACH (const RkNode, node, agents->nodes) {
        const RkRankSet *placed = node->loss ? g_hash_table_lookup(app->placement, node) : NULL;
        if (placed && rk_rank_set_intersects(ranks, placed)) {
            g_autoptr(RkRankSet) unreached = rk_rank_set_copy(ranks);
            rk_rank_set_keep(unreached, placed);
            g_autofree char *text = g_strdup_printf("%s %s.", node->name, node->reason);
            rk_answers_add(answers, &(RkAnswer){unreached, text, true, app->name});
        }
    }
}

RkReport *rk_app_look(RkApp *app, const RkRankSet *ranks, bool is_complete, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->ranks = rk_rank_set_copy(ranks);
    request->complete = is_complete;
    g_autoptr(RkRankSet) live = rk_app_ranks_in(app, "stopped running");
    rk_rank_set_keep(live, ranks);
    if (rk_rank_set_is_empty(live)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "none of these ranks is stopped or running");
        return NULL;
    }
    // With the one that the look takes, this shows who stands still.
    rk_watch_take_round(app->watch, true);
    RkReport *report = rk_watch_sample(app->watch, app->job, request, error);
    if (report) {
        rk_report_suspect_hosts(report);
    }
    return report;
}

bool rk_answer_has_state(const RkAnswer *answer, RkRankStates states)
{
    const RkEnum names = RK_ENUM(State, "stopped", "running", "ended", "released", "lost");
    int state = rk_enum_parse(&names, answer->state);
    return state >= 0 && (states & 1U << state);
}

RkRankSet *rk_app_ranks_in_state(const RkApp *app, RkRankStates states)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkAnswer, answer, app->states->items) {
        if (rk_answer_has_state(answer, states)) {
            g_ptr_array_add(sets, answer->ranks);
        }
    }
    return rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
}

void rk_app_ask(RkApp *app, const RkRankSet *ranks, const RkSchema *schema, const void *body,
                RkAnswers *answers)
{
    rk_app_steer(app, ranks, rk_rank_request_new(schema, body), answers);
}
