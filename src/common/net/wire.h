/* wire.h: JSON messages over a ZeroMQ socket, as hub and uplink share them. */
#pragma once

#include "common/model/json_fields.h"

#include <zmq.h>

enum {
    RK_WIRE_MAX_BYTES = 64 << 20, /* A peer that sends more is disconnected. */
};

/** Returns a socket of @type with the limits and the checks for a dead peer that both ends use. */
void *rk_wire_open(void *context, int type);

/** Sets a numeric option. */
void rk_wire_set(void *socket, int option, int value);

/** Returns the descriptor to poll. It tells only of changes: take all that waits before polling. */
int rk_wire_fd(void *socket);

/** Returns the text of @message, which it takes, or of an error if that is too large. */
char *rk_wire_encode(json_t *message);

/** Returns NULL unless @frame holds a message. */
json_t *rk_wire_decode(GBytes *frame);

/** Returns the frames of the next message, as GBytes, or NULL if none waits. */
GPtrArray *rk_wire_receive(void *socket);
