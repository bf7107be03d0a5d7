#include "front_end/session/app_tasks.h"

#include "common/base/scoped.h"
#include "common/protocol/debug_messages.h"
#include "front_end/session/app_states.h"
#include "front_end/session/transcript.h"
#include "front_end/watch/control_socket.h"
#include "front_end/watch/other_hosts.h"

#include <sys/wait.h>

void rk_app_show_output(RkApp *app, bool is_last)
{
    g_autoptr(GString) output = rk_job_io_read(&app->io, is_last);
    if (output) {
        const RkSessionOptions *options = &app->session->options;
        g_autofree char *text = rk_job_output_to_text(output);
        options->show_output(app, text, options->data);
        rk_transcript_add_output(app->session, app, text);
        rk_job_io_acknowledge(&app->io);
        rk_condition_notify(&app->session->changed);
    }
}

static void serve_output(void *data)
{
    RkApp *app = data;
    while (!rk_task_is_cancelled()) {
        rk_job_io_flush(&app->io);
        rk_app_show_output(app, !app->launcher);
        rk_job_io_wait(&app->io);
    }
}

void rk_app_start_output_task(RkApp *app)
{
    app->output_task = rk_task_start(serve_output, app);
}

void rk_app_stop_output_task(RkApp *app)
{
    rk_task_stop(g_steal_pointer(&app->output_task));
}

static void reap_launcher(RkApp *app)
{
    if (app->launcher && waitpid(app->launcher, &app->launcher_status, WNOHANG) != 0) {
        app->launcher = 0;
    }
}

// Returns whether @state is the first stop of ranks that a debugged program has started.
static bool take_arrival(RkApp *app, const RkAnswer *state)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_copy(state->ranks);
    rk_rank_set_keep(ranks, app->coming);
    if (rk_rank_set_is_empty(ranks) || rk_answer_has_state(state, RK_IS_RUNNING)) {
        return false;
    }
    rk_rank_set_remove_all(app->coming, ranks);
    bool is_stopped = rk_answer_has_state(state, RK_IS_STOPPED);
    if (is_stopped) {
        rk_rank_set_add_all(app->arrived, ranks);
    } else {
        rk_rank_set_remove_all(app->awaited, ranks);
    }
    return is_stopped;
}

// The ranks from @first on are new to the session, but for those that it keeps from before.
static void expect_spawned_ranks(RkApp *app, const RkRankEvents *events, uint32_t first)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_new();
    if (first < events->size) {
        rk_rank_set_add_range(ranks, first, events->size - 1);
    }
    if (events->kept) {
        rk_rank_set_remove_all(ranks, events->kept);
    }
    rk_rank_set_add_all(app->coming, ranks);
    rk_rank_set_add_all(app->awaited, ranks);
}

// The user is not shown that ranks run.
static void change_states(RkApp *app, RkAnswers *states)
{
    rk_app_set_states(app, states);
    RK_FOREACH (const RkAnswer, state, states->items) {
        if (!take_arrival(app, state) && !rk_answer_has_state(state, RK_IS_RUNNING)) {
            rk_answers_add(app->session->changes, state);
        }
    }
    rk_condition_notify(&app->session->changed);
}

static void add_to_log(RkApp *app, const json_t *entries)
{
    RkSession *session = app->session;
    if (!session->options.note_events) {
        rk_answers_add_json(session->log, entries, app->name);
        return;
    }
    g_autoptr(RkAnswers) log = rk_answers_new();
    rk_answers_add_json(log, entries, app->name);
    session->options.note_events(app, log, session->options.data);
    rk_answers_add_all(session->log, log);
}

static void apply_rank_events(RkApp *app, RkNode *node, const RkRankEvents *events)
{
    if (events->is_spawned && events->job != app->job) {
        app->job = events->job;
        app->size = 0;
        app->session->n_spawns++;
    }
    if (events->is_spawned) {
        expect_spawned_ranks(app, events, app->size);
    }
    app->job = app->job ? app->job : events->job;
    app->has_rerun |= events->job != app->job || events->has_rerun;
    if (events->job != app->job) {
        // That host has taken a later job of the same script for the one that is being debugged.
        rk_agents_dismiss_remote(app->watch->agents, node);
        return;
    }
    app->size = MAX(app->size, events->size);
    if (events->arguments) {
        g_strfreev(app->arguments);
        app->arguments = g_strdupv(events->arguments);
    }
    g_autoptr(RkAnswers) states = rk_answers_new();
    rk_answers_add_json(states, events->changes, app->name);
    RK_FOREACH (const RkAnswer, state, states->items) {
        RkRankSet *placed = g_hash_table_lookup(app->placement, node);
        if (placed) {
            rk_rank_set_add_all(placed, state->ranks);
        } else {
            rk_node_ranks_set(app->placement, node, state->ranks);
        }
    }
    add_to_log(app, events->log);
    change_states(app, states);
}

// Marks the ranks of nodes whose agent has gone as lost. A node that is only silent may come back,
// so its ranks keep their states.
static void note_lost_nodes(RkApp *app)
{
    RK_FOREACH (RkNode, node, app->watch->agents->nodes) {
        const RkRankSet *placed =
            rk_node_is_connected(node) ? NULL : g_hash_table_lookup(app->placement, node);
        if (!placed) {
            continue;
        }
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
        rk_rank_set_keep(live, placed);
        g_hash_table_remove(app->placement, node);
        if (!rk_rank_set_is_empty(live)) {
            g_autoptr(RkAnswers) loss = rk_answers_new();
            rk_answers_add(
                loss, &(RkAnswer){.ranks = live,
                                  .error = true,
                                  .app = app->name,

                                  .schema = &rk_unreachable_node_schema,
                                  .body = &(RkUnreachableNode){node->name, node->reason, true}});
            change_states(app, loss);
        }
    }
}

// Never waits, so that a command and the event task can both call it.
static void take_events(RkApp *app)
{
    for (RkNodeEvent *event; (event = g_queue_pop_head(&app->watch->agents->events));) {
        const RkRankEvents *events = rk_message_as(event->message, &rk_rank_events_schema);
        if (events) {
            apply_rank_events(app, event->node, events);
            rk_node_event_free(event);
        } else {
            g_queue_push_tail(&app->service_events, event);
            rk_condition_notify(&app->has_service_event);
        }
    }
    note_lost_nodes(app);
}

static void serve_events(void *data)
{
    RkApp *app = data;
    while (!rk_task_is_cancelled()) {
        take_events(app);
        rk_wait((RkWakeUp){.condition = &app->watch->agents->changed, .is_cancellable = true},
                RK_NO_DEADLINE);
    }
}

static void serve_service_event(RkApp *app, const RkNodeEvent *event)
{
    const RkRemoteLaunchEvent *launch =
        rk_message_as(event->message, &rk_remote_launch_event_schema);
    g_autoptr(GError) error = NULL;
    if (event->message->role == RK_MESSAGE_REQUEST) {
        rk_control_socket_serve_remote(event, app->watch);
    } else if (launch && !rk_watch_other_hosts(app->watch, launch, &error)) {
        rk_answers_add(app->session->changes, &(RkAnswer){.error = true,
                                                          .app = app->name,
                                                          .schema = &rk_plain_text_schema,
                                                          .body = &(RkPlainText){error->message}});
        rk_condition_notify(&app->session->changed);
    }
}

static void serve_services(void *data)
{
    RkApp *app = data;
    rk_autofd int listener =
        rk_watch_is_on(app->watch) ? rk_control_socket_listen(app->watch, NULL) : -1;
    while (!rk_task_is_cancelled()) {
        g_autoptr(RkNodeEvent) event = g_queue_pop_head(&app->service_events);
        if (event) {
            serve_service_event(app, event);
            continue;
        }
        GPollFD client = {listener, G_IO_IN};
        rk_wait((RkWakeUp){&client, 1, &app->has_service_event, .is_cancellable = true},
                RK_NO_DEADLINE);
        if (client.revents && !rk_task_is_cancelled()) {
            rk_control_socket_serve(listener, app->watch);
        }
    }
}

void rk_app_start_agent_tasks(RkApp *app)
{
    app->event_task = rk_task_start(serve_events, app);
    app->service_task = rk_task_start(serve_services, app);
}

void rk_app_stop_agent_tasks(RkApp *app)
{
    rk_task_cancel(app->service_task);
    rk_task_stop(g_steal_pointer(&app->arrival_task));
    RkRankSet **sets[] = {&app->awaited, &app->coming, &app->arrived};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        rk_rank_set_free(*sets[i]);
        *sets[i] = rk_rank_set_new();
    }
    rk_task_stop(g_steal_pointer(&app->event_task));
    rk_task_stop(g_steal_pointer(&app->service_task));
    g_queue_clear_full(&app->service_events, (GDestroyNotify)rk_node_event_free);
}

void rk_session_catch_up(RkSession *session)
{
    RK_FOREACH (RkApp, app, session->apps) {
        reap_launcher(app);
        if (app->output_task) {
            rk_app_show_output(app, !app->launcher);
        }
        if (app->event_task) {
            take_events(app);
        }
    }
}
