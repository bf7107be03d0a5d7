#include "common/net/wire.h"

#include "common/base/error.h"

#include <string.h>

enum {
    // The kernel answers for a process that is stopped, as ZeroMQ's own heartbeats would not.
    KEEPALIVE_IDLE_S = 10,
    KEEPALIVE_INTERVAL_S = 5,
    GIVE_UP_MS = 30000,
};

void rk_wire_set(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

void *rk_wire_open(void *context, int type)
{
    void *socket = zmq_socket(context, type);
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){RK_WIRE_MAX_BYTES}, sizeof(int64_t));
    rk_wire_set(socket, ZMQ_LINGER, 0);
    rk_wire_set(socket, ZMQ_TCP_KEEPALIVE, true);
    rk_wire_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_S);
    rk_wire_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_S);
    rk_wire_set(socket, ZMQ_TCP_MAXRT, GIVE_UP_MS);
    return socket;
}

int rk_wire_fd(void *socket)
{
    int fd = -1;
    zmq_getsockopt(socket, ZMQ_FD, &fd, &(size_t){sizeof fd});
    return fd;
}

char *rk_wire_encode(const RkMessage *message)
{
    g_autofree char *text = rk_message_encode(message);
    // CURVE adds a few bytes.
    if (text && strlen(text) < RK_WIRE_MAX_BYTES - 1024) {
        return g_steal_pointer(&text);
    }
    g_autoptr(GError) error = g_error_new(RK_ERROR, RK_ERROR_FORMAT,
                                          "the answer is too large to send; try fewer --ranks");
    g_autoptr(RkMessage) refusal = rk_message_pack_error(error);
    return rk_message_encode(rk_message_address(refusal, message->role, message->id));
}

json_t *rk_wire_decode(GBytes *frame)
{
    return json_loadb(g_bytes_get_data(frame, NULL), g_bytes_get_size(frame), 0, NULL);
}

RkMessage *rk_wire_read_message(GBytes *frame)
{
    g_autoptr(json_t) json = rk_wire_decode(frame);
    return rk_message_from_json(json);
}

GPtrArray *rk_wire_receive(void *socket)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    for (bool more = true; more && zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT) >= 0;) {
        g_ptr_array_add(frames, g_bytes_new(zmq_msg_data(&frame), zmq_msg_size(&frame)));
        more = zmq_msg_more(&frame);
    }
    zmq_msg_close(&frame);
    return frames->len ? g_steal_pointer(&frames) : NULL;
}
