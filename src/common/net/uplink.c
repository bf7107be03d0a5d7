#include "common/net/uplink.h"

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/net/wire.h"

#include <string.h>

enum {
    LINGER_MS = 1000,
};

typedef struct {
    void *dealer, *monitor;
} Line;

struct RkUplink {
    void *context;
    Line line;
    bool is_closed;
};

static void hang_up(gpointer data)
{
    Line *line = data;
    if (line->dealer) {
        zmq_socket_monitor(line->dealer, NULL, 0);
        zmq_close(line->monitor);
        zmq_close(line->dealer);
    }
}

static bool set_key(void *socket, int option, const char *key)
{
    return zmq_setsockopt(socket, option, key, strlen(key) + 1) == 0;
}

static bool call(void *context, const RkTicket *ticket, const char *address, GArray *lines)
{
    g_autofree char *events = g_strdup_printf("inproc://line%u", lines->len);
    g_autofree char *endpoint = g_strdup_printf("tcp://%s:%u", address, ticket->port);
    Line line = {rk_wire_open(context, ZMQ_DEALER), rk_wire_open(context, ZMQ_PAIR)};
    g_array_append_val(lines, line);
    rk_wire_set(line.dealer, ZMQ_IPV6, *address == '[');
    rk_wire_set(line.dealer, ZMQ_RECONNECT_IVL, -1);
    rk_wire_set(line.dealer, ZMQ_SNDHWM, 0); // A front end that is slow or stopped loses nothing.
    zmq_socket_monitor(line.dealer, events,
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    zmq_connect(line.monitor, events);
    return set_key(line.dealer, ZMQ_CURVE_SERVERKEY, ticket->server_key) &&
           set_key(line.dealer, ZMQ_CURVE_PUBLICKEY, ticket->public_key) &&
           set_key(line.dealer, ZMQ_CURVE_SECRETKEY, ticket->secret_key) &&
           zmq_connect(line.dealer, endpoint) == 0;
}

// Returns 0 if none waits.
static uint16_t next_event(const Line *line)
{
    g_autoptr(GPtrArray) frames = rk_wire_receive(line->monitor);
    uint16_t event = 0;
    if (frames) {
        memcpy(&event, g_bytes_get_data(frames->pdata[0], NULL), sizeof event);
    }
    return event;
}

// Moves the first line that gets through into @uplink, and drops those that fail.
static bool await_answer(RkUplink *uplink, GArray *lines, int64_t deadline_us)
{
    while (lines->len > 0 && g_get_monotonic_time() < deadline_us) {
        g_autofree struct pollfd *sources = g_new0(struct pollfd, lines->len);
        size_t n_sources = 0;
        for (size_t i = lines->len; i-- > 0;) {
            Line *line = &g_array_index(lines, Line, i);
            uint16_t event = next_event(line);
            if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
                uplink->line = (Line){g_steal_pointer(&line->dealer), line->monitor};
                return true;
            }
            if (event) {
                g_array_remove_index(lines, i);
            } else {
                sources[n_sources++] = (struct pollfd){rk_wire_fd(line->monitor), POLLIN};
            }
        }
        poll(sources, n_sources, n_sources ? rk_duration_ms_until(deadline_us) : 0);
    }
    return false;
}

RkUplink *rk_uplink_dial(const RkTicket *ticket, int64_t deadline_us, GError **error)
{
    g_autoptr(RkUplink) uplink = g_new(RkUplink, 1);
    *uplink = (RkUplink){zmq_ctx_new()};
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_array_set_clear_func(lines, hang_up);
    g_auto(GStrv) addresses = g_strsplit(ticket->addresses, " ", -1);
    for (char **address = addresses; *address; address++) {
        if (!call(uplink->context, ticket, *address, lines)) {
            g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the agent's key or address is damaged");
            return NULL;
        }
    }
    if (!await_answer(uplink, lines, deadline_us)) {
        g_set_error(
            error, RK_ERROR, RK_ERROR_SYSTEM,
            "the agent cannot reach Rankle at port %u of %s, or was refused there; look for "
            "a firewall, or name the cluster's network in RANKLE_INTERFACE",
            ticket->port, ticket->addresses);
        return NULL;
    }
    rk_wire_set(uplink->line.dealer, ZMQ_LINGER, LINGER_MS);
    return g_steal_pointer(&uplink);
}

void rk_uplink_free(RkUplink *uplink)
{
    if (uplink->is_closed) {
        rk_wire_set(uplink->line.dealer, ZMQ_LINGER, 0);
    }
    hang_up(&uplink->line);
    zmq_ctx_term(uplink->context);
    g_free(uplink);
}

void rk_uplink_get_fds(const RkUplink *uplink, struct pollfd fds[RK_UPLINK_N_FDS])
{
    fds[0] = (struct pollfd){rk_wire_fd(uplink->line.dealer), POLLIN};
    fds[1] = (struct pollfd){rk_wire_fd(uplink->line.monitor), POLLIN};
}

json_t *rk_uplink_next(RkUplink *uplink)
{
    for (;;) {
        g_autoptr(GPtrArray) frames = rk_wire_receive(uplink->line.dealer);
        json_t *message = frames ? rk_wire_decode(frames->pdata[0]) : NULL;
        if (message || !frames) {
            return message;
        }
    }
}

bool rk_uplink_is_closed(RkUplink *uplink)
{
    return uplink->is_closed = uplink->is_closed || next_event(&uplink->line);
}

void rk_uplink_send(RkUplink *uplink, json_t *message)
{
    g_autofree char *text = rk_wire_encode(message);
    zmq_send(uplink->line.dealer, text, strlen(text), ZMQ_DONTWAIT);
}
