/* wire.h: messages over a ZeroMQ socket: what the hub and the uplink share. */
#pragma once

#include "common/protocol/message.h"

#include <zmq.h>

enum {
    RK_WIRE_MAX_BYTES = 64 << 20, /* A peer that sends more is disconnected. */
};

/** Returns a socket of @type with the limits and the checks for a dead peer that both ends use. */
void *rk_wire_open(void *context, int type);

/** Sets a numeric option. */
void rk_wire_set(void *socket, int option, int value);

/**
 * Returns the descriptor to wait for. It is edge-triggered, and any use of @socket may consume the
 * edge. So receive all that is queued before each wait, and again after each send.
 */
int rk_wire_fd(void *socket);

/** Returns the text of @message, or of an error in its place if the text is too large. */
char *rk_wire_encode(const RkMessage *message);

/** Returns the JSON in @frame, or NULL. */
json_t *rk_wire_decode(GBytes *frame);

/** Returns NULL unless @frame holds a message. */
RkMessage *rk_wire_read_message(GBytes *frame);

/** Returns the frames of the next message, as GBytes, or NULL if none waits. */
GPtrArray *rk_wire_receive(void *socket);
