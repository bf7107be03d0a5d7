#include "common/net/uplink.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/task.h"
#include "common/net/wire.h"

#include <string.h>

enum {
    LINGER_MS = 1000,
};

// A connection to one of the front end's addresses.
typedef struct {
    void *dealer, *monitor;
} Socket;

struct RkUplink {
    void *context;
    Socket socket;
    bool is_closed;
    RkCondition has_sent; // See rk_wire_fd().
};

static void close_socket(gpointer data)
{
    Socket *socket = data;
    if (socket->dealer) {
        zmq_socket_monitor(socket->dealer, NULL, 0);
        zmq_close(socket->monitor);
        zmq_close(socket->dealer);
    }
}

static bool set_key(void *socket, int option, const char *key)
{
    return zmq_setsockopt(socket, option, key, strlen(key) + 1) == 0;
}

static bool connect_to(void *context, const RkTicket *ticket, const char *address, GArray *sockets)
{
    g_autofree char *events = g_strdup_printf("inproc://monitor%u", sockets->len);
    g_autofree char *endpoint = g_strdup_printf("tcp://%s:%u", address, ticket->port);
    Socket socket = {rk_wire_open(context, ZMQ_DEALER), rk_wire_open(context, ZMQ_PAIR)};
    g_array_append_val(sockets, socket);
    rk_wire_set(socket.dealer, ZMQ_IPV6, *address == '[');
    rk_wire_set(socket.dealer, ZMQ_RECONNECT_IVL, -1);
    rk_wire_set(socket.dealer, ZMQ_SNDHWM, 0); // A front end that is slow or stopped loses nothing.
    zmq_socket_monitor(socket.dealer, events,
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    zmq_connect(socket.monitor, events);
    return set_key(socket.dealer, ZMQ_CURVE_SERVERKEY, ticket->server_key) &&
           set_key(socket.dealer, ZMQ_CURVE_PUBLICKEY, ticket->public_key) &&
           set_key(socket.dealer, ZMQ_CURVE_SECRETKEY, ticket->secret_key) &&
           zmq_connect(socket.dealer, endpoint) == 0;
}

// Returns 0 if no event is queued.
static uint16_t next_event(const Socket *socket)
{
    g_autoptr(GPtrArray) frames = rk_wire_receive(socket->monitor);
    uint16_t event = 0;
    if (frames) {
        memcpy(&event, g_bytes_get_data(frames->pdata[0], NULL), sizeof event);
    }
    return event;
}

// Moves the first socket that gets through into @uplink, and drops those that fail.
static bool await_handshake(RkUplink *uplink, GArray *sockets, int64_t deadline_us)
{
    while (sockets->len > 0 && g_get_monotonic_time() < deadline_us) {
        g_autofree GPollFD *fds = g_new0(GPollFD, sockets->len);
        size_t n_fds = 0;
        for (size_t i = sockets->len; i-- > 0;) {
            Socket *socket = &g_array_index(sockets, Socket, i);
            uint16_t event = next_event(socket);
            if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
                uplink->socket = (Socket){g_steal_pointer(&socket->dealer), socket->monitor};
                return true;
            }
            if (event) {
                g_array_remove_index(sockets, i);
            } else {
                fds[n_fds++] = (GPollFD){rk_wire_fd(socket->monitor), G_IO_IN};
            }
        }
        rk_wait((RkWakeUp){fds, n_fds}, n_fds ? deadline_us : 0);
    }
    return false;
}

RkUplink *rk_uplink_dial(const RkTicket *ticket, int64_t deadline_us, GError **error)
{
    g_autoptr(RkUplink) uplink = g_new(RkUplink, 1);
    *uplink = (RkUplink){zmq_ctx_new()};
    g_autoptr(GArray) sockets = g_array_new(false, false, sizeof(Socket));
    g_array_set_clear_func(sockets, close_socket);
    g_auto(GStrv) addresses = g_strsplit(ticket->addresses, " ", -1);
    for (char **address = addresses; *address; address++) {
        if (!connect_to(uplink->context, ticket, *address, sockets)) {
            g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the agent's key or address is damaged");
            return NULL;
        }
    }
    if (!await_handshake(uplink, sockets, deadline_us)) {
        g_set_error(
            error, RK_ERROR, RK_ERROR_SYSTEM,
            "the agent cannot reach Rankle at port %u of %s, or was refused there; look for "
            "a firewall, or name the cluster's network in RANKLE_INTERFACE",
            ticket->port, ticket->addresses);
        return NULL;
    }
    rk_wire_set(uplink->socket.dealer, ZMQ_LINGER, LINGER_MS);
    return g_steal_pointer(&uplink);
}

void rk_uplink_free(RkUplink *uplink)
{
    if (uplink->is_closed) {
        rk_wire_set(uplink->socket.dealer, ZMQ_LINGER, 0);
    }
    close_socket(&uplink->socket);
    zmq_ctx_term(uplink->context);
    g_free(uplink);
}

void rk_uplink_wait(RkUplink *uplink, int64_t deadline_us)
{
    GPollFD fds[] = {{rk_wire_fd(uplink->socket.dealer), G_IO_IN},
                     {rk_wire_fd(uplink->socket.monitor), G_IO_IN}};
    rk_wait((RkWakeUp){fds, G_N_ELEMENTS(fds), &uplink->has_sent}, deadline_us);
}

RkMessage *rk_uplink_next(RkUplink *uplink)
{
    for (;;) {
        g_autoptr(GPtrArray) frames = rk_wire_receive(uplink->socket.dealer);
        RkMessage *message = frames ? rk_wire_read_message(frames->pdata[0]) : NULL;
        if (message || !frames) {
            return message;
        }
    }
}

bool rk_uplink_is_closed(RkUplink *uplink)
{
    return uplink->is_closed = uplink->is_closed || next_event(&uplink->socket);
}

void rk_uplink_send(RkUplink *uplink, RkMessage *message)
{
    g_autofree char *text = rk_wire_encode(message);
    rk_message_free(message);
    zmq_send(uplink->socket.dealer, text, strlen(text), ZMQ_DONTWAIT);
    rk_condition_notify(&uplink->has_sent);
}
