#include "common/net/channel.h"

#include "common/base/duration.h"
#include "common/base/error.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    MAX_MESSAGE_BYTES = 1 << 30,
};

static bool transfer(int fd, short direction, char *bytes, size_t size, int64_t deadline_us,
                     GError **error)
{
    while (size > 0) {
        ssize_t done = direction == POLLOUT ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                            : recv(fd, bytes, size, MSG_DONTWAIT);
        if (done > 0) {
            bytes += done;
            size -= done;
        } else if (done == 0 || (errno != EAGAIN && errno != EINTR)) {
            return rk_fail(error, RK_ERROR_SYSTEM, "the connection closed");
        } else if (poll(&(struct pollfd){fd, direction}, 1, rk_duration_ms_until(deadline_us)) ==
                   0) {
            return rk_fail(error, RK_ERROR_TIMEOUT, "no answer came in time");
        }
    }
    return true;
}

bool rk_channel_send(int fd, json_t *message, GError **error)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    size_t size = text ? strlen(text) : SIZE_MAX;
    uint32_t header = GUINT32_TO_BE(size);
    int64_t deadline_us = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    bool ok = size > MAX_MESSAGE_BYTES
                  ? rk_fail(error, RK_ERROR_FORMAT, "a message is too large to send")
                  : transfer(fd, POLLOUT, (char *)&header, sizeof header, deadline_us, error) &&
                        transfer(fd, POLLOUT, text, size, deadline_us, error);
    free(text);
    return ok;
}

json_t *rk_channel_receive(int fd, int64_t deadline_us, GError **error)
{
    uint32_t header = 0;
    if (!transfer(fd, POLLIN, (char *)&header, sizeof header, deadline_us, error)) {
        return NULL;
    }
    size_t size = GUINT32_FROM_BE(header);
    g_autofree char *text = size <= MAX_MESSAGE_BYTES ? g_try_malloc(size) : NULL;
    if (text && !transfer(fd, POLLIN, text, size, deadline_us, error)) {
        return NULL;
    }
    json_t *message = text ? rk_message_parse(text, size) : NULL;
    if (!message) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "a damaged message arrived");
    }
    return message;
}

json_t *rk_message_new(const char *type)
{
    return json_pack("{s:s}", "type", type);
}

json_t *rk_message_parse(const char *text, size_t size)
{
    g_autoptr(json_t) message = json_loadb(text, size, 0, NULL);
    return rk_message_text(message, "type") ? g_steal_pointer(&message) : NULL;
}

bool rk_message_is(const json_t *message, const char *type)
{
    return g_strcmp0(rk_message_text(message, "type"), type) == 0;
}

int64_t rk_message_number(const json_t *message, const char *key)
{
    return json_integer_value(json_object_get(message, key));
}

const char *rk_message_text(const json_t *message, const char *key)
{
    return json_string_value(json_object_get(message, key));
}

json_t *rk_message_from_error(const GError *error)
{
    g_autofree char *text = g_utf8_make_valid(error->message, -1);
    return json_pack("{s:s, s:i, s:s}", "type", "error", "code",
                     error->domain == RK_ERROR ? error->code : RK_ERROR_SYSTEM, "message", text);
}

bool rk_message_propagate_error(const json_t *message, GError **error)
{
    if (!rk_message_is(message, "error")) {
        return false;
    }
    const char *text = rk_message_text(message, "message");
    g_set_error_literal(error, RK_ERROR, (int)rk_message_number(message, "code"),
                        text ? text : "the agent failed");
    return true;
}
