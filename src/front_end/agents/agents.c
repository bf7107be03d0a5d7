#include "front_end/agents/agents.h"

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "common/net/wire.h"
#include "node/launchers/child.h"
#include "node/transport/node_proxy.h"

#include <string.h>

#define PING "{\"type\":\"ping\"}"
#define BYE "{\"type\":\"bye\"}"
#define PING_US G_TIME_SPAN_SECOND
#define STARTER_EXIT_PATIENCE_US G_TIME_SPAN_SECOND

void rk_news_free(RkNews *news)
{
    json_decref(news->message);
    g_free(news);
}

RkAgents *rk_agents_new(RkProgress progress)
{
    RkAgents *agents = g_new(RkAgents, 1);
    *agents = (RkAgents){
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .starters = g_ptr_array_new_with_free_func((GDestroyNotify)rk_child_free),
        .progress = progress,
        .silence_us = RK_SILENCE_US,
        .by_route = g_hash_table_new(g_bytes_hash, g_bytes_equal),
        .by_name = g_hash_table_new(NULL, NULL),
        .by_host_id = g_hash_table_new(NULL, NULL),
    };
    return agents;
}

bool rk_node_is_connected(const RkNode *node)
{
    return node->local || node->route;
}

static void stop_awaiting(RkAgents *agents, RkNode *node)
{
    agents->n_awaited -= node->is_awaited;
    node->is_awaited = false;
}

static void disconnect(RkAgents *agents, RkNode *node)
{
    if (node->route) {
        rk_hub_send(agents->hub, node->route, BYE);
        g_hash_table_remove(agents->by_route, node->route);
    }
    g_clear_pointer(&node->route, g_bytes_unref);
    g_clear_pointer(&node->local, rk_local_agent_free);
    node->n_owed = 0;
    stop_awaiting(agents, node);
}

static void lose(RkAgents *agents, RkNode *node, const char *cause, const char *reason)
{
    disconnect(agents, node);
    // The connection to a silent host breaks in the end, which is no news.
    if (!node->cause) {
        node->cause = rk_text_intern(cause);
        node->reason = rk_text_intern(reason);
    }
}

static void lose_agent(RkAgents *agents, RkNode *node)
{
    lose(agents, node, "lost-agent", "has lost its agent, which was killed or has crashed");
}

void rk_node_mark_silent(RkNode *node, int64_t patience_us)
{
    g_autofree char *time = rk_duration_format(patience_us);
    node->cause = rk_text_intern("lost-node");
    node->reason = rk_text_intern_printf("did not answer within %s", time);
}

void rk_agents_dismiss(RkAgents *agents)
{
    bool is_whole = true;
    RK_FOREACH (RkNode, node, agents->nodes) {
        is_whole &= !node->cause;
        disconnect(agents, node);
    }
    g_clear_pointer(&agents->hub, rk_hub_free);
    // A starter that ends by itself leaves no cancelled step in the scheduler's books.
    int64_t deadline_us = g_get_monotonic_time() + (is_whole ? STARTER_EXIT_PATIENCE_US : 0);
    RK_FOREACH (RkChild, starter, agents->starters) {
        rk_child_await(starter, deadline_us);
    }
    g_ptr_array_set_size(agents->starters, 0);
}

void rk_agents_free(RkAgents *agents)
{
    rk_agents_dismiss(agents);
    g_ptr_array_unref(agents->nodes);
    g_ptr_array_unref(agents->starters);
    g_queue_clear_full(&agents->news, (GDestroyNotify)rk_news_free);
    json_decref(agents->greeting);
    g_hash_table_unref(agents->by_route);
    g_hash_table_unref(agents->by_name);
    g_hash_table_unref(agents->by_host_id);
    g_free(agents);
}

RkNode *rk_agents_expect(RkAgents *agents, const char *name)
{
    name = rk_text_intern(name);
    RkNode *node = g_hash_table_lookup(agents->by_name, name);
    if (!node) {
        node = g_memdup2(&(RkNode){name}, sizeof *node);
        g_ptr_array_add(agents->nodes, node);
        g_hash_table_insert(agents->by_name, (gpointer)name, node);
    }
    return node;
}

bool rk_agents_add_home(RkAgents *agents, GError **error)
{
    RkNode *node = agents->home = rk_agents_expect(agents, g_get_host_name());
    node->host = node->name;
    node->host_id = rk_host_id();
    g_hash_table_insert(agents->by_host_id, (gpointer)node->host_id, node);
    node->local = rk_local_agent_start(error);
    return node->local != NULL;
}

bool rk_agents_listen(RkAgents *agents, GError **error)
{
    if (!agents->hub) {
        rk_raise_file_limit();
        agents->hub = rk_hub_open(error);
    }
    return agents->hub != NULL;
}

static void send_text(RkAgents *agents, RkNode *node, const char *text)
{
    if (node->route && !rk_hub_send(agents->hub, node->route, text)) {
        lose_agent(agents, node);
    }
}

void rk_agents_tell(RkAgents *agents, RkNode *node, json_t *message)
{
    if (!node->local) {
        g_autofree char *text = rk_wire_encode(message);
        send_text(agents, node, text);
    } else if (!rk_channel_send(node->local->fd, message, NULL)) {
        lose_agent(agents, node);
    }
}

// A starter that serves many hosts at once may not tell its agents their names.
static RkNode *find_caller(RkAgents *agents, const char *name, const char *host)
{
    g_autofree char *short_host = g_strndup(host, strcspn(host, "."));
    const char *guesses[] = {name, host, short_host};
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
        RkNode *node = g_hash_table_lookup(agents->by_name, rk_text_intern(guesses[i]));
        if (node) {
            return node;
        }
    }
    return rk_agents_expect(agents, host);
}

static void welcome(RkAgents *agents, GBytes *route, const json_t *hello)
{
    const char *host = rk_text_intern(rk_message_text(hello, "host"));
    const char *host_id = rk_text_intern(rk_message_text(hello, "host_id"));
    const char *version = rk_message_text(hello, "version");
    if (!rk_message_is(hello, "hello") || !host || !version) {
        return;
    }
    RkNode *node = find_caller(agents, rk_message_text(hello, "name"), host);
    RkNode *twin = g_hash_table_lookup(agents->by_host_id, host_id);
    if (twin) {
        send_text(agents, twin, PING); // Shows whether its agent is still there.
    }
    // One host has several names, and a starter that seemed stuck may get through after all.
    if (rk_node_is_connected(node) || (twin && rk_node_is_connected(twin))) {
        rk_hub_send(agents->hub, route, BYE);
        if (!rk_node_is_connected(node)) {
            *node = (RkNode){node->name, host, host_id};
        }
        return;
    }
    *node = (RkNode){node->name, host, host_id, .route = g_bytes_ref(route),
                     .heard_us = g_get_monotonic_time()};
    g_hash_table_insert(agents->by_route, node->route, node);
    g_hash_table_insert(agents->by_host_id, (gpointer)host_id, node);
    if (!g_str_equal(version, RK_VERSION)) {
        lose(agents, node, "no-agent",
             rk_text_intern_printf("refuses: " RK_VERSION_MISMATCH, version, RK_VERSION));
    } else if (agents->greeting) {
        node->n_owed++;
        rk_agents_tell(agents, node, json_incref(agents->greeting));
    }
}

static void take_answer(RkAgents *agents, RkNode *node, json_t *answer)
{
    node->n_owed--;
    node->cause = node->reason = NULL;
    if (node->is_awaited) {
        stop_awaiting(agents, node);
        node->has_answered = true;
        if (agents->take) {
            agents->take(node, answer, agents->take_data);
        }
    } else if (!node->has_answered && rk_message_is(answer, "error")) {
        lose(agents, node, "no-agent",
             rk_text_intern_printf("has no agent: %s", rk_message_text(answer, "message")));
    }
}

static void take_message(RkAgents *agents, RkNode *node, json_t *message)
{
    const char *type = rk_message_text(message, "type");
    node->heard_us = g_get_monotonic_time();
    if (g_str_equal(type, "pong")) {
        return;
    }
    node->worked_us = node->heard_us;
    if (rk_text_matches(type, "failure spread control steered vacated")) {
        RkNews news = {node, json_incref(message)};
        g_queue_push_tail(&agents->news, g_memdup2(&news, sizeof news));
    } else if (g_str_equal(type, "finished") && node->n_owed == 0) {
        disconnect(agents, node);
    } else if (rk_text_matches(type, "gone finished")) {
        lose_agent(agents, node);
    } else if (!g_str_equal(type, "progress") && node->n_owed > 0) {
        take_answer(agents, node, message);
    }
}

// Returns whether there was any.
static bool take_from_hub(RkAgents *agents)
{
    for (bool any = false;; any = true) {
        g_autoptr(GBytes) route = NULL;
        g_autoptr(json_t) message = agents->hub ? rk_hub_next(agents->hub, &route) : NULL;
        if (!message) {
            return any;
        }
        RkNode *node = g_hash_table_lookup(agents->by_route, route);
        if (node) {
            take_message(agents, node, message);
        } else {
            welcome(agents, route, message);
        }
    }
}

void rk_agents_get_fds(const RkAgents *agents, struct pollfd fds[RK_AGENTS_N_FDS])
{
    fds[0] =
        (struct pollfd){agents->home && agents->home->local ? agents->home->local->fd : -1, POLLIN};
    for (size_t i = 1; i < RK_AGENTS_N_FDS; i++) {
        fds[i] = (struct pollfd){-1};
    }
    if (agents->hub) {
        rk_hub_get_fds(agents->hub, &fds[1]);
    }
}

void rk_agents_poll(RkAgents *agents, struct pollfd *others, size_t n_others, int64_t deadline_us)
{
    bool has_taken = take_from_hub(agents);
    RkNode *home = agents->home && agents->home->local ? agents->home : NULL;
    g_autofree struct pollfd *sources = g_new0(struct pollfd, n_others + RK_AGENTS_N_FDS);
    for (size_t i = 0; i < n_others; i++) {
        sources[i] = others[i];
    }
    rk_agents_get_fds(agents, &sources[n_others]);
    poll(sources, n_others + RK_AGENTS_N_FDS, has_taken ? 0 : rk_duration_ms_until(deadline_us));
    for (size_t i = 0; i < n_others; i++) {
        others[i] = sources[i];
    }
    if (home && sources[n_others].revents) {
        g_autoptr(json_t) message =
            rk_channel_receive(home->local->fd, g_get_monotonic_time() + G_TIME_SPAN_MINUTE, NULL);
        if (message) {
            take_message(agents, home, message);
        } else {
            lose_agent(agents, home);
        }
    }
    take_from_hub(agents);
}

// @absent_us is time in which we were stopped or busy, and is not held against a node.
static void check_awaited(RkAgents *agents, const GPtrArray *nodes, int64_t patience_us,
                          int64_t absent_us)
{
    int64_t now_us = g_get_monotonic_time();
    RK_FOREACH (RkNode, node, nodes) {
        if (!node->is_awaited) {
            continue;
        }
        node->heard_us += absent_us;
        node->worked_us += absent_us;
        if (node->route && now_us - node->heard_us >= agents->silence_us) {
            rk_node_mark_silent(node, agents->silence_us);
            stop_awaiting(agents, node);
        } else if (now_us - node->worked_us >= patience_us) {
            lose(agents, node, "lost-agent",
                 "has an agent that stopped answering, as it would on a hung file system");
        } else {
            send_text(agents, node, PING);
        }
    }
}

void rk_agents_gather(RkAgents *agents, const GPtrArray *nodes, json_t *request,
                      int64_t patience_us, RkTakeAnswer take, void *data)
{
    g_autoptr(json_t) owned = request;
    take_from_hub(agents);
    agents->take = take;
    agents->take_data = data;
    int64_t check_at_us = g_get_monotonic_time() + PING_US;
    RK_FOREACH (RkNode, node, nodes) {
        if (rk_node_is_connected(node) && node->n_owed == 0) {
            node->n_owed = 1;
            node->is_awaited = true;
            node->heard_us = node->worked_us = check_at_us - PING_US;
            agents->n_awaited++;
            rk_agents_tell(agents, node, json_incref(owned));
        } else if (node->route && !node->cause &&
                   g_get_monotonic_time() > node->heard_us + agents->silence_us) {
            rk_node_mark_silent(node, agents->silence_us); // It has not answered the greeting.
        }
    }
    for (uint32_t n_asked = agents->n_awaited; agents->n_awaited > 0;) {
        rk_agents_poll(agents, NULL, 0, check_at_us);
        int64_t late_us = g_get_monotonic_time() - check_at_us;
        if (late_us >= 0) {
            check_awaited(agents, nodes, patience_us, late_us);
            check_at_us += late_us + PING_US;
        }
        if (agents->progress.show) {
            agents->progress.show(n_asked - agents->n_awaited, n_asked, agents->progress.data);
        }
    }
}

static void keep_answer(RkNode *node G_GNUC_UNUSED, json_t *answer, void *kept)
{
    *(json_t **)kept = json_incref(answer);
}

json_t *rk_agents_call(RkAgents *agents, RkNode *node, json_t *request, int64_t patience_us,
                       GError **error)
{
    g_autoptr(json_t) answer = NULL;
    rk_agents_gather(agents, &(GPtrArray){(gpointer *)&node, 1}, request, patience_us, keep_answer,
                     &answer);
    if (!answer) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "%s %s; the job is unharmed", node->name,
                    node->reason ? node->reason : "has no agent");
    }
    return answer && !rk_message_propagate_error(answer, error) ? g_steal_pointer(&answer) : NULL;
}
