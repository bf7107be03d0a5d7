/* channel.h: JSON messages over a connected stream socket. Each has a "type". */
#pragma once

#include "common/model/json_fields.h"

/** Sends @message, which it takes. Gives up on a peer that reads nothing for a minute. */
bool rk_channel_send(int fd, json_t *message, GError **error);

/**
 * Waits for a message until the monotonic time @deadline_us.
 *
 * Returns: NULL with RK_ERROR_TIMEOUT, with RK_ERROR_SYSTEM if the peer has gone, or with
 * RK_ERROR_FORMAT.
 */
json_t *rk_channel_receive(int fd, int64_t deadline_us, GError **error);

/** Returns a message that has nothing but its @type. */
json_t *rk_message_new(const char *type);

/** Returns NULL unless the @size bytes at @text are a message. */
json_t *rk_message_parse(const char *text, size_t size);

bool rk_message_is(const json_t *message, const char *type);

/** Returns the text @message[@key], or NULL. */
const char *rk_message_text(const json_t *message, const char *key);

/** Returns the number @message[@key], or 0. */
int64_t rk_message_number(const json_t *message, const char *key);

/** Returns a message of type "error", which rk_message_propagate_error() turns back into one. */
json_t *rk_message_from_error(const GError *error);

/** Sets @error and returns true if @message is of type "error". */
bool rk_message_propagate_error(const json_t *message, GError **error);
