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
    GThread *thread;
    GAsyncQueue *types; // Of the messages that have arrived.
} Port;

static gpointer serve(gpointer data)
{
    Port *port = data;
    for (bool goes_on = true; goes_on;) {
        g_autoptr(GBytes) sender = NULL;
        g_autoptr(json_t) message = rk_hub_next(port->hub, &sender);
        if (message) {
            goes_on = !rk_message_is(message, "last");
            g_async_queue_push(port->types,
                               g_strdup(json_string_value(json_object_get(message, "type"))));
        } else {
            struct pollfd sources[RK_HUB_N_FDS];
            rk_hub_get_fds(port->hub, sources);
            poll(sources, RK_HUB_N_FDS, -1);
        }
    }
    return NULL;
}

static void open_port(Port *port, gconstpointer unused G_GNUC_UNUSED)
{
    *port = (Port){rk_hub_open(NULL), .types = g_async_queue_new_full(g_free)};
    g_assert_nonnull(port->hub);
    port->thread = g_thread_new("hub", serve, port);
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
    rk_uplink_send(uplink, json_pack("{s:s}", "type", "last"));
    g_autofree char *first = g_async_queue_timeout_pop(port->types, PATIENCE_US);
    g_assert_cmpstr(first, ==, "last");
    g_thread_join(port->thread);
    rk_hub_free(port->hub);
    g_async_queue_unref(port->types);
    for (int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US; !rk_uplink_is_closed(uplink);
         g_usleep(1000)) {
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
    g_autofree char *oversized = g_strconcat("{\"type\":\"oversized\"}", spaces, NULL);
    const char *const texts[] = {"", "\xff", "[]", "{\"type\":1}", deep, oversized};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        zmq_send(dealer, texts[i], strlen(texts[i]), 0);
    }
    g_assert_cmpint(zmq_poll(&(zmq_pollitem_t){monitor, 0, ZMQ_POLLIN}, 1, PATIENCE_US / 1000), ==,
                    1);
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
        rk_uplink_send(uplink, json_pack("{s:o}", "type", json_sprintf("%d", i)));
    }
    for (int i = 0; i < N_MESSAGES; i++) {
        g_autofree char *type = g_async_queue_timeout_pop(port->types, PATIENCE_US),
                        *expected = g_strdup_printf("%d", i);
        g_assert_cmpstr(type, ==, expected);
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
