#include "common/net/channel.h"

#include "common/base/error.h"
#include "common/base/streams.h"
#include "common/protocol/connection_messages.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define PROGRESS_PERIOD_US (200 * G_TIME_SPAN_MILLISECOND)

enum {
    MAX_MESSAGE_BYTES = 1 << 30,
};

// A write is never cancelled, since half a message would spoil the stream for the other writers.
static bool await_socket(int fd, GIOCondition direction, int64_t deadline_us)
{
    GPollFD socket = {fd, direction | G_IO_HUP | G_IO_ERR};
    return rk_wait((RkWakeUp){&socket, 1, .is_cancellable = direction == G_IO_IN}, deadline_us);
}

static bool transfer(int fd, GIOCondition direction, char *bytes, size_t size, int64_t deadline_us,
                     GError **error)
{
    while (size > 0) {
        ssize_t done = direction == G_IO_OUT ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                             : recv(fd, bytes, size, MSG_DONTWAIT);
        if (done > 0) {
            bytes += done;
            size -= done;
        } else if (done == 0 || (errno != EAGAIN && errno != EINTR)) {
            return rk_fail(error, RK_ERROR_SYSTEM, "the connection closed");
        } else if (!await_socket(fd, direction, deadline_us)) {
            return rk_fail(error, RK_ERROR_TIMEOUT, "no answer came in time");
        }
    }
    return true;
}

bool rk_connection_send_text(RkConnection *connection, const char *text)
{
    G_GNUC_UNUSED g_autoptr(RkLock) turn = rk_lock_take(&connection->write_lock);
    size_t size = text ? strlen(text) : SIZE_MAX;
    uint32_t header = GUINT32_TO_BE(size);
    int64_t deadline_us = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    return size <= MAX_MESSAGE_BYTES &&
           transfer(connection->fd, G_IO_OUT, (char *)&header, sizeof header, deadline_us, NULL) &&
           transfer(connection->fd, G_IO_OUT, (char *)text, size, deadline_us, NULL);
}

bool rk_connection_send(RkConnection *connection, RkMessage *message)
{
    g_autofree char *text = rk_message_encode(message);
    rk_message_free(message);
    return rk_connection_send_text(connection, text);
}

void rk_connection_send_progress(void *connection)
{
    RkConnection *own = connection;
    // A local socket counts as writable only while most of its buffer is free.
    if (g_get_monotonic_time() > own->progress_sent_us + PROGRESS_PERIOD_US &&
        !rk_lock_is_taken(&own->write_lock) && rk_fd_is_ready(own->fd, POLLOUT)) {
        rk_connection_send(own, rk_connection_message_new(&rk_progress_schema, NULL));
        own->progress_sent_us = g_get_monotonic_time();
    }
}

bool rk_channel_send(int fd, RkMessage *message)
{
    return rk_connection_send(&(RkConnection){fd}, message);
}

RkMessage *rk_channel_receive(int fd, int64_t deadline_us, GError **error)
{
    uint32_t header = 0;
    if (!transfer(fd, G_IO_IN, (char *)&header, sizeof header, deadline_us, error)) {
        return NULL;
    }
    size_t size = GUINT32_FROM_BE(header);
    g_autofree char *text = size <= MAX_MESSAGE_BYTES ? g_try_malloc(size) : NULL;
    if (text && !transfer(fd, G_IO_IN, text, size, deadline_us, error)) {
        return NULL;
    }
    g_autoptr(json_t) json = text ? json_loadb(text, size, 0, NULL) : NULL;
    RkMessage *message = rk_message_from_json(json);
    if (!message) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "a damaged message arrived");
    }
    return message;
}
