/* Requests between the front end and agents. The tests play the agents' proxies over the loopback
 * interface, and the front end over a socket pair. */
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/net/local_socket.h"
#include "common/net/uplink.h"
#include "common/protocol/connection_messages.h"
#include "front_end/agents/request.h"
#include "node/agent/request_server.h"
#include "node/agent/run_client.h"

#include <sys/socket.h>

#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)

enum {
    N_NODES = 2,
};

// The body of all requests and replies here.
typedef struct {
    int32_t number;
    char *padding;
} RkNumber;

static const RkSchema number_schema =
    RK_SCHEMA(Number, RK_FIELD(RkNumber, number, I32), RK_FIELD(RkNumber, padding, STRING));

static RkMessage *pack_number(int32_t number, RkMessageRole role, int64_t id)
{
    return rk_message_address(rk_message_pack(&number_schema, &(RkNumber){number}), role, id);
}

static int32_t read_number(RkMessage *message)
{
    const RkNumber *body = rk_message_as(message, &number_schema);
    g_assert_nonnull(body);
    return body->number;
}

static int64_t soon(void)
{
    return g_get_monotonic_time() + PATIENCE_US;
}

typedef struct {
    RkAgents *agents;
    RkNode *nodes[N_NODES];
    RkUplink *uplinks[N_NODES];
} Cluster;

static void connect_nodes(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    RkAgents *agents = cluster->agents = rk_agents_new((RkProgress){0});
    agents->silence_us = PATIENCE_US;
    g_assert_true(rk_agents_listen(agents, NULL));
    for (size_t i = 0; i < N_NODES; i++) {
        const char *name = i ? "second" : "first";
        cluster->nodes[i] = rk_agents_expect(agents, name);
        cluster->uplinks[i] = rk_uplink_dial(rk_hub_ticket(agents->hub), soon(), NULL);
        RkHello hello = {RK_VERSION, name, name, name};
        rk_uplink_send(cluster->uplinks[i], rk_connection_message_new(&rk_hello_schema, &hello));
        while (!rk_node_is_connected(cluster->nodes[i])) {
            g_assert_true(rk_condition_wait(&agents->changed, soon()));
        }
    }
}

static void disconnect_nodes(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    for (size_t i = 0; i < N_NODES; i++) {
        rk_uplink_free(cluster->uplinks[i]);
    }
    g_clear_pointer(&cluster->agents, rk_agents_free);
}

// Returns the next message that is no ping.
static RkMessage *receive(RkUplink *uplink)
{
    for (int64_t deadline_us = soon();;) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline_us);
        g_autoptr(RkMessage) message = rk_uplink_next(uplink);
        if (!message) {
            g_assert_false(rk_uplink_is_closed(uplink));
            rk_uplink_wait(uplink, deadline_us);
        } else if (!rk_message_has_type(message, &rk_ping_schema)) {
            return g_steal_pointer(&message);
        }
    }
}

static int64_t receive_request(RkUplink *uplink, int32_t number)
{
    g_autoptr(RkMessage) request = receive(uplink);
    g_assert_cmpint(request->role, ==, RK_MESSAGE_REQUEST);
    g_assert_cmpint(read_number(request), ==, number);
    return request->id;
}

// A request that a task of its own makes. The replies are summed.
typedef struct {
    RkNumber body;
    RkAgentRequest request;
    RkAgents *agents;
    RkTask *task;
    int32_t sum;
    RkCondition merged;
    bool is_complete;
} Question;

static void add_reply(RkNode *node G_GNUC_UNUSED, RkMessage *reply, void *result)
{
    Question *question = result;
    question->sum += read_number(reply);
    rk_condition_notify(&question->merged);
}

static void ask(void *data)
{
    Question *question = data;
    question->is_complete = rk_agents_request(question->agents, &question->request);
}

static void begin(Question *question, const Cluster *cluster)
{
    question->agents = cluster->agents;
    question->request.schema = &number_schema;
    question->request.body = &question->body;
    question->request.patience_us = PATIENCE_US;
    question->request.merge = add_reply;
    question->request.result = question;
    question->task = rk_task_start(ask, question);
}

static void await_sum(Question *question, int32_t sum)
{
    while (question->sum != sum) {
        g_assert_true(rk_condition_wait(&question->merged, soon()));
    }
}

static void test_overtaking(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) first = RK_LIST(cluster->nodes[0]);
    Question slow = {{1}, {.nodes = first}}, quick = {{2}, {.nodes = first}};
    begin(&slow, cluster);
    int64_t slow_id = receive_request(cluster->uplinks[0], 1);
    begin(&quick, cluster);
    int64_t quick_id = receive_request(cluster->uplinks[0], 2);

    // An event is no reply, even if it has the type and the id of one.
    rk_uplink_send(cluster->uplinks[0], pack_number(5, RK_MESSAGE_EVENT, slow_id));
    rk_uplink_send(cluster->uplinks[0], pack_number(20, RK_MESSAGE_REPLY, quick_id));
    rk_task_join(quick.task);
    g_assert_cmpint(quick.sum, ==, 20);
    g_assert_false(rk_task_has_returned(slow.task));
    g_autoptr(RkNodeEvent) event = g_queue_pop_head(&cluster->agents->events);
    g_assert_cmpint(read_number(event->message), ==, 5);

    rk_uplink_send(cluster->uplinks[0], pack_number(10, RK_MESSAGE_REPLY, slow_id));
    rk_task_join(slow.task);
    g_assert_true(slow.is_complete);
    g_assert_cmpint(slow.sum, ==, 10);
}

static void test_placement(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) placement = rk_node_ranks_new();
    g_autoptr(RkRankSet) low = rk_rank_set_new_single(0), high = rk_rank_set_new_single(1);
    rk_node_ranks_set(placement, cluster->nodes[0], low);
    rk_node_ranks_set(placement, cluster->nodes[1], high);
    Question some = {{1}, {.ranks = high, .placement = placement}}, all = {{2}};
    begin(&some, cluster);
    g_autoptr(RkMessage) request = receive(cluster->uplinks[1]);
    g_assert_true(rk_rank_set_equal(request->ranks, high));
    rk_uplink_send(cluster->uplinks[1], pack_number(1, RK_MESSAGE_REPLY, request->id));
    rk_task_join(some.task);
    g_assert_true(some.is_complete);

    // The first that the other node hears is the next request, which returns when all is freed.
    begin(&all, cluster);
    receive_request(cluster->uplinks[0], 2);
    g_clear_pointer(&cluster->agents, rk_agents_free);
    g_assert_true(rk_task_has_returned(all.task));
    rk_task_join(all.task);
}

static void test_cancel(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) outstanding = g_ptr_array_new();
    Question question = {{1}, {.is_cancellable = true, .outstanding = outstanding}};
    begin(&question, cluster);
    int64_t id = receive_request(cluster->uplinks[0], 1);
    g_assert_cmpint(receive_request(cluster->uplinks[1], 1), ==, id);
    rk_uplink_send(cluster->uplinks[0], pack_number(1, RK_MESSAGE_REPLY, id));
    rk_uplink_send(cluster->uplinks[1], pack_number(10, RK_MESSAGE_PARTIAL, id));
    await_sum(&question, 11);
    rk_task_stop(question.task);
    g_assert_false(question.is_complete);
    g_assert_cmpuint(outstanding->len, ==, 1);
    g_assert_true(outstanding->pdata[0] == cluster->nodes[1]);
    g_autoptr(RkMessage) cancel = receive(cluster->uplinks[1]);
    g_assert_true(rk_message_has_type(cancel, &rk_cancel_schema));
    g_assert_cmpint(cancel->id, ==, id);

    // The late reply must not pass for the answer to the next request.
    Question next = {{2}, {.nodes = outstanding}};
    begin(&next, cluster);
    int64_t next_id = receive_request(cluster->uplinks[1], 2);
    rk_uplink_send(cluster->uplinks[1], pack_number(100, RK_MESSAGE_REPLY, id));
    rk_uplink_send(cluster->uplinks[1], pack_number(7, RK_MESSAGE_REPLY, next_id));
    rk_task_join(next.task);
    g_assert_cmpint(next.sum, ==, 7);
    g_assert_cmpint(question.sum, ==, 11);
}

static void test_deadline(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) outstanding = g_ptr_array_new();
    Question question = {{1},
                         {.deadline_us = g_get_monotonic_time() + G_TIME_SPAN_MILLISECOND,
                          .outstanding = outstanding}};
    begin(&question, cluster);
    rk_task_join(question.task);
    g_assert_false(question.is_complete);
    g_assert_cmpuint(outstanding->len, ==, N_NODES);
    g_assert_cmpint(cluster->nodes[0]->loss, ==, RK_LOSS_NONE);
}

static void test_silent_node(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    cluster->agents->silence_us = G_TIME_SPAN_SECOND / 2;
    RkNode *node = cluster->nodes[0];
    g_autoptr(GPtrArray) first = RK_LIST(node);
    Question question = {{1}, {.nodes = first}}, skipped = {{2}, {.nodes = first}};
    begin(&question, cluster);
    rk_task_join(question.task);
    g_assert_cmpint(node->loss, ==, RK_LOSS_NODE);
    begin(&skipped, cluster);
    rk_task_join(skipped.task);
    g_assert_cmpuint(node->n_owed, ==, 1);

    int64_t id = receive_request(cluster->uplinks[0], 1);
    rk_uplink_send(cluster->uplinks[0], pack_number(1, RK_MESSAGE_REPLY, id));
    while (node->loss) {
        g_assert_true(rk_condition_wait(&cluster->agents->changed, soon()));
    }
    g_assert_cmpint(question.sum, ==, 0);
}

// The process is away for longer than a node may be silent, as after Ctrl-Z.
static void test_suspension(Cluster *cluster, gconstpointer unused G_GNUC_UNUSED)
{
    cluster->agents->silence_us = 3 * G_TIME_SPAN_SECOND;
    g_autoptr(GPtrArray) first = RK_LIST(cluster->nodes[0]);
    Question question = {{1}, {.nodes = first}};
    begin(&question, cluster);
    int64_t id = receive_request(cluster->uplinks[0], 1);
    rk_task_yield();
    g_usleep(cluster->agents->silence_us);
    rk_task_yield();
    g_assert_cmpint(cluster->nodes[0]->loss, ==, RK_LOSS_NONE);
    rk_uplink_send(cluster->uplinks[0], pack_number(1, RK_MESSAGE_REPLY, id));
    rk_task_join(question.task);
    g_assert_cmpint(question.sum, ==, 1);
}

enum {
    PADDING_BYTES = 4 << 20, // Far more than a socket holds.
};

// Sends its number back at once, in a large partial reply. If that is 0, waits to be cancelled.
static RkMessage *serve_number(const RkServedRequest *request, GError **error)
{
    const RkNumber *body = request->body;
    g_autofree char *padding = g_strnfill(PADDING_BYTES, 'x');
    rk_served_request_send_partial(request, &number_schema, &(RkNumber){body->number, padding});
    if (body->number) {
        return rk_message_pack(&rk_done_schema, NULL);
    }
    rk_wait((RkWakeUp){.is_cancellable = true}, RK_NO_DEADLINE);
    g_set_error(error, RK_ERROR, RK_ERROR_TIMEOUT, "cancelled");
    return NULL;
}

static void serve_numbers(RkRequestServer *server)
{
    static const RkRequestHandler handlers[] = {{&number_schema, serve_number}, {NULL}};
    server->handlers = handlers;
    rk_request_server_serve_concurrently(server);
}

static void run_server(void *connection)
{
    g_autofree char *address = g_uuid_string_random();
    g_autoptr(RkMessage) watch =
        rk_message_pack(&rk_watch_request_schema, &(RkWatchRequest){address, .debugger = ""});
    rk_request_server_run(connection, watch, serve_numbers);
}

static RkMessage *expect(int fd, RkMessageRole role, int64_t id)
{
    RkMessage *message = rk_channel_receive(fd, soon(), NULL);
    g_assert_nonnull(message);
    g_assert_cmpint(message->role, ==, role);
    g_assert_cmpint(message->id, ==, id);
    return message;
}

static void test_concurrent_server(void)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    rk_autofd int fd = ends[0];
    rk_autofd int theirs = ends[1];
    RkTask *server = rk_task_start(run_server, &(RkConnection){theirs});
    rk_message_free(expect(fd, RK_MESSAGE_REPLY, 0));

    // The second request is served while the first still writes, and ends before it.
    rk_channel_send(fd, pack_number(0, RK_MESSAGE_REQUEST, 1));
    rk_channel_send(fd, pack_number(5, RK_MESSAGE_REQUEST, 2));
    rk_message_free(expect(fd, RK_MESSAGE_PARTIAL, 1));
    g_autoptr(RkMessage) partial = expect(fd, RK_MESSAGE_PARTIAL, 2);
    g_assert_cmpint(read_number(partial), ==, 5);
    rk_message_free(expect(fd, RK_MESSAGE_REPLY, 2));

    rk_channel_send(
        fd, rk_message_address(rk_message_pack(&rk_cancel_schema, NULL), RK_MESSAGE_CONNECTION, 1));
    g_autoptr(RkMessage) cancelled = expect(fd, RK_MESSAGE_REPLY, 1);
    g_autoptr(GError) error = NULL;
    g_assert_false(rk_message_check(cancelled, &error));
    g_assert_error(error, RK_ERROR, RK_ERROR_TIMEOUT);

    // Closing the connection cancels what is left.
    rk_channel_send(fd, pack_number(0, RK_MESSAGE_REQUEST, 3));
    rk_message_free(expect(fd, RK_MESSAGE_PARTIAL, 3));
    shutdown(fd, SHUT_WR);
    rk_task_join(server);
    rk_message_free(expect(fd, RK_MESSAGE_REPLY, 3));
}

static void test_other_version(void)
{
    g_autofree char *address = g_uuid_string_random();
    rk_autofd int listener = rk_local_listen(address, SOCK_STREAM, NULL);
    rk_autofd int fd = rk_local_connect(address, SOCK_STREAM);
    RkMessage *request = rk_message_pack_external_request(&number_schema, &(RkNumber){1});
    request->version = "0.0.0";
    g_assert_true(rk_channel_send(fd, request));
    g_assert_null(rk_run_client_accept(listener, &(int){-1}));

    g_autoptr(RkMessage) reply = rk_run_client_await(fd, 0, &(RkConnection){-1}, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_false(rk_message_check(reply, &error));
    g_assert_cmpstr(error->message, ==,
                    "the Rankle that holds this job is version " RK_VERSION
                    ", and the one that asks is 0.0.0; use the same for both");
}

int main(int argc, char **argv)
{
    g_setenv("RANKLE_INTERFACE", "lo", true);
    g_test_init(&argc, &argv, NULL);
    g_test_add("/overtaking", Cluster, NULL, connect_nodes, test_overtaking, disconnect_nodes);
    g_test_add("/placement", Cluster, NULL, connect_nodes, test_placement, disconnect_nodes);
    g_test_add("/cancel", Cluster, NULL, connect_nodes, test_cancel, disconnect_nodes);
    g_test_add("/deadline", Cluster, NULL, connect_nodes, test_deadline, disconnect_nodes);
    g_test_add("/silent-node", Cluster, NULL, connect_nodes, test_silent_node, disconnect_nodes);
    g_test_add("/suspension", Cluster, NULL, connect_nodes, test_suspension, disconnect_nodes);
    g_test_add_func("/concurrent-server", test_concurrent_server);
    g_test_add_func("/other-version", test_other_version);
    return g_test_run();
}
