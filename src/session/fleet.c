#include "session/fleet.h"

#include "agent/bridge.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/scoped.h"
#include "base/streams.h"
#include "base/text.h"
#include "launchers/child.h"
#include "net/wire.h"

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

RkFleet *rk_fleet_new(RkProgress progress)
{
    RkFleet *fleet = g_new(RkFleet, 1);
    *fleet = (RkFleet){
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .starters = g_ptr_array_new_with_free_func((GDestroyNotify)rk_child_free),
        .progress = progress,
        .silence_us = RK_SILENCE_US,
        .by_route = g_hash_table_new(g_bytes_hash, g_bytes_equal),
        .by_name = g_hash_table_new(NULL, NULL),
        .by_host_id = g_hash_table_new(NULL, NULL),
    };
    return fleet;
}

bool rk_node_is_connected(const RkNode *node)
{
    return node->local || node->route;
}

static void stop_awaiting(RkFleet *fleet, RkNode *node)
{
    fleet->n_awaited -= node->is_awaited;
    node->is_awaited = false;
}

static void disconnect(RkFleet *fleet, RkNode *node)
{
    if (node->route) {
        rk_hub_send(fleet->hub, node->route, BYE);
        g_hash_table_remove(fleet->by_route, node->route);
    }
    g_clear_pointer(&node->route, g_bytes_unref);
    g_clear_pointer(&node->local, rk_local_agent_free);
    node->n_owed = 0;
    stop_awaiting(fleet, node);
}

static void lose(RkFleet *fleet, RkNode *node, const char *cause, const char *reason)
{
    disconnect(fleet, node);
    // The connection to a silent host breaks in the end, which is no news.
    if (!node->cause) {
        node->cause = rk_text_intern(cause);
        node->reason = rk_text_intern(reason);
    }
}

static void lose_agent(RkFleet *fleet, RkNode *node)
{
    lose(fleet, node, "lost-agent", "has lost its agent, which was killed or has crashed");
}

void rk_node_mark_silent(RkNode *node, int64_t patience_us)
{
    g_autofree char *time = rk_duration_format(patience_us);
    node->cause = rk_text_intern("lost-node");
    node->reason = rk_text_intern_printf("did not answer within %s", time);
}

void rk_fleet_dismiss(RkFleet *fleet)
{
    bool is_whole = true;
    RK_FOREACH (RkNode, node, fleet->nodes) {
        is_whole &= !node->cause;
        disconnect(fleet, node);
    }
    g_clear_pointer(&fleet->hub, rk_hub_free);
    // A starter that ends by itself leaves no cancelled step in the scheduler's books.
    int64_t deadline_us = g_get_monotonic_time() + (is_whole ? STARTER_EXIT_PATIENCE_US : 0);
    RK_FOREACH (RkChild, starter, fleet->starters) {
        rk_child_await(starter, deadline_us);
    }
    g_ptr_array_set_size(fleet->starters, 0);
}

void rk_fleet_free(RkFleet *fleet)
{
    rk_fleet_dismiss(fleet);
    g_ptr_array_unref(fleet->nodes);
    g_ptr_array_unref(fleet->starters);
    g_queue_clear_full(&fleet->news, (GDestroyNotify)rk_news_free);
    json_decref(fleet->greeting);
    g_hash_table_unref(fleet->by_route);
    g_hash_table_unref(fleet->by_name);
    g_hash_table_unref(fleet->by_host_id);
    g_free(fleet);
}

RkNode *rk_fleet_expect(RkFleet *fleet, const char *name)
{
    name = rk_text_intern(name);
    RkNode *node = g_hash_table_lookup(fleet->by_name, name);
    if (!node) {
        node = g_memdup2(&(RkNode){name}, sizeof *node);
        g_ptr_array_add(fleet->nodes, node);
        g_hash_table_insert(fleet->by_name, (gpointer)name, node);
    }
    return node;
}

bool rk_fleet_add_home(RkFleet *fleet, GError **error)
{
    RkNode *node = fleet->home = rk_fleet_expect(fleet, g_get_host_name());
    node->host = node->name;
    node->host_id = rk_host_id();
    g_hash_table_insert(fleet->by_host_id, (gpointer)node->host_id, node);
    node->local = rk_local_agent_start(error);
    return node->local != NULL;
}

bool rk_fleet_listen(RkFleet *fleet, GError **error)
{
    if (!fleet->hub) {
        rk_raise_file_limit();
        fleet->hub = rk_hub_open(error);
    }
    return fleet->hub != NULL;
}

static void send_text(RkFleet *fleet, RkNode *node, const char *text)
{
    if (node->route && !rk_hub_send(fleet->hub, node->route, text)) {
        lose_agent(fleet, node);
    }
}

void rk_fleet_tell(RkFleet *fleet, RkNode *node, json_t *message)
{
    if (!node->local) {
        g_autofree char *text = rk_wire_encode(message);
        send_text(fleet, node, text);
    } else if (!rk_channel_send(node->local->fd, message, NULL)) {
        lose_agent(fleet, node);
    }
}

// A starter that serves many hosts at once may not tell its agents their names.
static RkNode *find_caller(RkFleet *fleet, const char *name, const char *host)
{
    g_autofree char *short_host = g_strndup(host, strcspn(host, "."));
    const char *guesses[] = {name, host, short_host};
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
        RkNode *node = g_hash_table_lookup(fleet->by_name, rk_text_intern(guesses[i]));
        if (node) {
            return node;
        }
    }
    return rk_fleet_expect(fleet, host);
}

static void welcome(RkFleet *fleet, GBytes *route, const json_t *hello)
{
    const char *host = rk_text_intern(rk_message_text(hello, "host"));
    const char *host_id = rk_text_intern(rk_message_text(hello, "host_id"));
    const char *version = rk_message_text(hello, "version");
    if (!rk_message_is(hello, "hello") || !host || !version) {
        return;
    }
    RkNode *node = find_caller(fleet, rk_message_text(hello, "name"), host);
    RkNode *twin = g_hash_table_lookup(fleet->by_host_id, host_id);
    if (twin) {
        send_text(fleet, twin, PING); // Shows whether its agent is still there.
    }
    // One host has several names, and a starter that seemed stuck may get through after all.
    if (rk_node_is_connected(node) || (twin && rk_node_is_connected(twin))) {
        rk_hub_send(fleet->hub, route, BYE);
        if (!rk_node_is_connected(node)) {
            *node = (RkNode){node->name, host, host_id};
        }
        return;
    }
    *node = (RkNode){node->name, host, host_id, .route = g_bytes_ref(route),
                     .heard_us = g_get_monotonic_time()};
    g_hash_table_insert(fleet->by_route, node->route, node);
    g_hash_table_insert(fleet->by_host_id, (gpointer)host_id, node);
    if (!g_str_equal(version, RK_VERSION)) {
        lose(fleet, node, "no-agent",
             rk_text_intern_printf("refuses: " RK_VERSION_MISMATCH, version, RK_VERSION));
    } else if (fleet->greeting) {
        node->n_owed++;
        rk_fleet_tell(fleet, node, json_incref(fleet->greeting));
    }
}

static void take_answer(RkFleet *fleet, RkNode *node, json_t *answer)
{
    node->n_owed--;
    node->cause = node->reason = NULL;
    if (node->is_awaited) {
        stop_awaiting(fleet, node);
        node->has_answered = true;
        if (fleet->take) {
            fleet->take(node, answer, fleet->take_data);
        }
    } else if (!node->has_answered && rk_message_is(answer, "error")) {
        lose(fleet, node, "no-agent",
             rk_text_intern_printf("has no agent: %s", rk_message_text(answer, "message")));
    }
}

static void take_message(RkFleet *fleet, RkNode *node, json_t *message)
{
    const char *type = rk_message_text(message, "type");
    node->heard_us = g_get_monotonic_time();
    if (g_str_equal(type, "pong")) {
        return;
    }
    node->worked_us = node->heard_us;
    if (rk_text_matches(type, "failure spread control steered vacated")) {
        RkNews news = {node, json_incref(message)};
        g_queue_push_tail(&fleet->news, g_memdup2(&news, sizeof news));
    } else if (g_str_equal(type, "finished") && node->n_owed == 0) {
        disconnect(fleet, node);
    } else if (rk_text_matches(type, "gone finished")) {
        lose_agent(fleet, node);
    } else if (!g_str_equal(type, "progress") && node->n_owed > 0) {
        take_answer(fleet, node, message);
    }
}

// Returns whether there was any.
static bool take_from_hub(RkFleet *fleet)
{
    for (bool any = false;; any = true) {
        g_autoptr(GBytes) route = NULL;
        g_autoptr(json_t) message = fleet->hub ? rk_hub_next(fleet->hub, &route) : NULL;
        if (!message) {
            return any;
        }
        RkNode *node = g_hash_table_lookup(fleet->by_route, route);
        if (node) {
            take_message(fleet, node, message);
        } else {
            welcome(fleet, route, message);
        }
    }
}

void rk_fleet_get_fds(const RkFleet *fleet, struct pollfd fds[RK_FLEET_N_FDS])
{
    fds[0] =
        (struct pollfd){fleet->home && fleet->home->local ? fleet->home->local->fd : -1, POLLIN};
    for (size_t i = 1; i < RK_FLEET_N_FDS; i++) {
        fds[i] = (struct pollfd){-1};
    }
    if (fleet->hub) {
        rk_hub_get_fds(fleet->hub, &fds[1]);
    }
}

void rk_fleet_poll(RkFleet *fleet, struct pollfd *others, size_t n_others, int64_t deadline_us)
{
    bool has_taken = take_from_hub(fleet);
    RkNode *home = fleet->home && fleet->home->local ? fleet->home : NULL;
    g_autofree struct pollfd *sources = g_new0(struct pollfd, n_others + RK_FLEET_N_FDS);
    for (size_t i = 0; i < n_others; i++) {
        sources[i] = others[i];
    }
    rk_fleet_get_fds(fleet, &sources[n_others]);
    poll(sources, n_others + RK_FLEET_N_FDS, has_taken ? 0 : rk_duration_ms_until(deadline_us));
    for (size_t i = 0; i < n_others; i++) {
        others[i] = sources[i];
    }
    if (home && sources[n_others].revents) {
        g_autoptr(json_t) message =
            rk_channel_receive(home->local->fd, g_get_monotonic_time() + G_TIME_SPAN_MINUTE, NULL);
        if (message) {
            take_message(fleet, home, message);
        } else {
            lose_agent(fleet, home);
        }
    }
    take_from_hub(fleet);
}

// @absent_us is time in which we were stopped or busy, and is not held against a node.
static void check_awaited(RkFleet *fleet, const GPtrArray *nodes, int64_t patience_us,
                          int64_t absent_us)
{
    int64_t now_us = g_get_monotonic_time();
    RK_FOREACH (RkNode, node, nodes) {
        if (!node->is_awaited) {
            continue;
        }
        node->heard_us += absent_us;
        node->worked_us += absent_us;
        if (node->route && now_us - node->heard_us >= fleet->silence_us) {
            rk_node_mark_silent(node, fleet->silence_us);
            stop_awaiting(fleet, node);
        } else if (now_us - node->worked_us >= patience_us) {
            lose(fleet, node, "lost-agent",
                 "has an agent that stopped answering, as it would on a hung file system");
        } else {
            send_text(fleet, node, PING);
        }
    }
}

void rk_fleet_gather(RkFleet *fleet, const GPtrArray *nodes, json_t *request, int64_t patience_us,
                     RkTakeAnswer take, void *data)
{
    g_autoptr(json_t) owned = request;
    take_from_hub(fleet);
    fleet->take = take;
    fleet->take_data = data;
    int64_t check_at_us = g_get_monotonic_time() + PING_US;
    RK_FOREACH (RkNode, node, nodes) {
        if (rk_node_is_connected(node) && node->n_owed == 0) {
            node->n_owed = 1;
            node->is_awaited = true;
            node->heard_us = node->worked_us = check_at_us - PING_US;
            fleet->n_awaited++;
            rk_fleet_tell(fleet, node, json_incref(owned));
        } else if (node->route && !node->cause &&
                   g_get_monotonic_time() > node->heard_us + fleet->silence_us) {
            rk_node_mark_silent(node, fleet->silence_us); // It has not answered the greeting.
        }
    }
    for (uint32_t n_asked = fleet->n_awaited; fleet->n_awaited > 0;) {
        rk_fleet_poll(fleet, NULL, 0, check_at_us);
        int64_t late_us = g_get_monotonic_time() - check_at_us;
        if (late_us >= 0) {
            check_awaited(fleet, nodes, patience_us, late_us);
            check_at_us += late_us + PING_US;
        }
        if (fleet->progress.show) {
            fleet->progress.show(n_asked - fleet->n_awaited, n_asked, fleet->progress.data);
        }
    }
}

static void keep_answer(RkNode *node G_GNUC_UNUSED, json_t *answer, void *kept)
{
    *(json_t **)kept = json_incref(answer);
}

json_t *rk_fleet_call(RkFleet *fleet, RkNode *node, json_t *request, int64_t patience_us,
                      GError **error)
{
    g_autoptr(json_t) answer = NULL;
    rk_fleet_gather(fleet, &(GPtrArray){(gpointer *)&node, 1}, request, patience_us, keep_answer,
                    &answer);
    if (!answer) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "%s %s; the job is unharmed", node->name,
                    node->reason ? node->reason : "has no agent");
    }
    return answer && !rk_message_propagate_error(answer, error) ? g_steal_pointer(&answer) : NULL;
}
