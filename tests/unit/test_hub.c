/* Who gets through the front end's port. All of it happens on the loopback interface. */
#include "common/base/scoped.h"
#include "common/net/channel.h"
#include "common/net/hub.h"
#include "common/net/uplink.h"
#include "common/net/wire.h"

#include <arpa/inet.h>
#include <string.h>

#define PATIENCE_US (30 * G_TIME_SPAN_SECOND)

typedef struct {
    RkHub *hub;
    RkTask *reader;
    GQueue ids; // Of the messages that have arrived.
    RkCondition arrived;
} Port;

enum {
    LAST_ID = -1,
};

static void read_hub(void *data)
{
    Port *port = data;
    while (!rk_task_is_cancelled()) {
        g_autoptr(GBytes) sender = NULL;
        g_autoptr(RkMessage) message = rk_hub_next(port->hub, &sender);
        if (message) {
            g_queue_push_tail(&port->ids, GINT_TO_POINTER(message->id));
            rk_condition_notify(&port->arrived);
        } else {
            rk_hub_wait(port->hub);
        }
    }
}

static void open_port(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    *port = (Port){rk_hub_open(NULL), rk_task_start(read_hub, port)};
    g_assert_nonnull(port->hub);
}

static void send_id(RkUplink *uplink, int id)
{
    rk_uplink_send(
        uplink, rk_message_address(rk_message_pack(&rk_done_schema, NULL), RK_MESSAGE_REPLY, id));
}

static int receive_id(Port *port)
{
    while (g_queue_is_empty(&port->ids)) {
        g_assert_true(rk_condition_wait(&port->arrived, g_get_monotonic_time() + PATIENCE_US));
    }
    return GPOINTER_TO_INT(g_queue_pop_head(&port->ids));
}

static RkUplink *dial(const RkTicket *ticket)
{
    return rk_uplink_dial(ticket, g_get_monotonic_time() + PATIENCE_US, NULL);
}

// Asserts that nothing has got through, and that a true agent still does.
static void close_port(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(RkUplink) uplink = dial(rk_hub_ticket(port->hub));
    g_assert_nonnull(uplink);
    send_id(uplink, LAST_ID);
    g_assert_cmpint(receive_id(port), ==, LAST_ID);
    rk_task_stop(port->reader);
    rk_hub_free(port->hub);
    for (int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US; !rk_uplink_is_closed(uplink);
         rk_uplink_wait(uplink, deadline_us)) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline_us);
    }
}

static void test_wrong_keys(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(RkHub) other = rk_hub_open(NULL);
    RkTicket wrong_client = *rk_hub_ticket(port->hub), wrong_server = wrong_client,
             damaged = wrong_client;
    wrong_client.public_key = rk_hub_ticket(other)->public_key;
    wrong_client.secret_key = rk_hub_ticket(other)->secret_key;
    wrong_server.server_key = rk_hub_ticket(other)->server_key;
    damaged.secret_key = "short";
    g_assert_null(dial(&wrong_client));
    g_assert_null(dial(&wrong_server));
    g_assert_null(dial(&damaged));
}

static void test_garbage(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    // A ZMTP greeting for each mechanism, and none; each followed by noise.
    static const char *const mechanisms[] = {"CURVE", "NULL", "PLAIN", NULL};
    struct sockaddr_in address = {
        AF_INET, htons(rk_hub_ticket(port->hub)->port), {htonl(INADDR_LOOPBACK)}};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (size_t round = 0; round < 40; round++) {
        char bytes[4096];
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = (char)g_rand_int(random);
        }
        const char *mechanism = mechanisms[round % G_N_ELEMENTS(mechanisms)];
        if (mechanism) {
            const char greeting[64] = "\xff\0\0\0\0\0\0\0\0\x7f\x03";
            memcpy(bytes, greeting, sizeof greeting);
            g_strlcpy(bytes + 12, mechanism, 20);
        }
        rk_autofd int fd = socket(AF_INET, SOCK_STREAM, 0);
        g_assert_no_errno(connect(fd, (struct sockaddr *)&address, sizeof address));
        send(fd, bytes, sizeof bytes, MSG_NOSIGNAL);
    }
}

static void test_bad_messages_with_the_key(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    const RkTicket *ticket = rk_hub_ticket(port->hub);
    void *context = zmq_ctx_new(), *dealer = rk_wire_open(context, ZMQ_DEALER);
    void *monitor = zmq_socket(context, ZMQ_PAIR);
    zmq_socket_monitor(dealer, "inproc://events", ZMQ_EVENT_DISCONNECTED);
    zmq_connect(monitor, "inproc://events");
    zmq_setsockopt(dealer, ZMQ_CURVE_SERVERKEY, ticket->server_key, 41);
    zmq_setsockopt(dealer, ZMQ_CURVE_PUBLICKEY, ticket->public_key, 41);
    zmq_setsockopt(dealer, ZMQ_CURVE_SECRETKEY, ticket->secret_key, 41);
    g_autofree char *endpoint = g_strdup_printf("tcp://127.0.0.1:%u", ticket->port);
    zmq_connect(dealer, endpoint);
    g_autofree char *deep = g_strnfill(100000, '['), *spaces = g_strnfill(RK_WIRE_MAX_BYTES, ' ');
    g_autofree char *oversized =
        g_strconcat("{\"type\":\"Done\",\"role\":\"reply\",\"body\":{}}", spaces, NULL);
    const char *const texts[] = {"", "\xff", "[]", "{\"type\":1}", deep, oversized};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        zmq_send(dealer, texts[i], strlen(texts[i]), 0);
    }
    for (int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
         zmq_poll(&(zmq_pollitem_t){monitor, 0, ZMQ_POLLIN}, 1, 0) == 0;) {
        g_assert_true(rk_wait_for_fd(rk_wire_fd(monitor), G_IO_IN, deadline_us));
    }
    zmq_socket_monitor(dealer, NULL, 0);
    zmq_close(monitor);
    zmq_close(dealer);
    zmq_ctx_term(context);
}

static void test_burst(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    enum {
        N_MESSAGES = 20000
    }; // Far more than ZeroMQ queues by default.
    g_autoptr(RkUplink) uplink = dial(rk_hub_ticket(port->hub));
    for (int i = 0; i < N_MESSAGES; i++) {
        send_id(uplink, i);
    }
    for (int i = 0; i < N_MESSAGES; i++) {
        g_assert_cmpint(receive_id(port), ==, i);
    }
}

int main(int argc, char **argv)
{
    g_setenv("RANKLE_INTERFACE", "lo", true);
    g_test_init(&argc, &argv, NULL);
    g_test_add("/wrong-keys", Port, NULL, open_port, test_wrong_keys, close_port);
    g_test_add("/garbage", Port, NULL, open_port, test_garbage, close_port);
    g_test_add("/bad-messages-with-the-key", Port, NULL, open_port, test_bad_messages_with_the_key,
               close_port);
    g_test_add("/burst", Port, NULL, open_port, test_burst, close_port);
    return g_test_run();
}
