/* channel.h: messages over a connected stream socket. All waits are a task's (common/base/task.h).
 */
#pragma once

#include "common/base/task.h"
#include "common/protocol/message.h"

/** A socket that several tasks write to. They take turns, so that messages never interleave. */
typedef struct {
    int fd;
    RkLock write_lock;
    int64_t progress_sent_us;
} RkConnection;

/** Sends @message, which it takes. Gives up on a peer that reads nothing for a minute. */
bool rk_connection_send(RkConnection *connection, RkMessage *message);

/** The same for the @text of rk_message_encode(). */
bool rk_connection_send_text(RkConnection *connection, const char *text);

/**
 * Shows the peer that work goes on, at most a few times a second. @connection is an RkConnection.
 * It never lets other tasks run, so it may be called while ranks are paused.
 */
void rk_connection_send_progress(void *connection);

/** Like rk_connection_send(), for a socket that only one task writes to. */
bool rk_channel_send(int fd, RkMessage *message);

/**
 * Waits for a message until @deadline_us, or until the task is cancelled.
 *
 * Returns: NULL with RK_ERROR_TIMEOUT, with RK_ERROR_SYSTEM if the peer has gone, or with
 * RK_ERROR_FORMAT.
 */
RkMessage *rk_channel_receive(int fd, int64_t deadline_us, GError **error);
