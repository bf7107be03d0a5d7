/* connection.h: the answering end of a channel, and reports as messages. */
#pragma once

#include "common/model/report.h"
#include "common/net/channel.h"

typedef struct {
    int fd;
    int64_t last_sent_us;
} RkConnection;

/** Shows the asker that work goes on, a few times a second. @connection is an RkConnection. */
void rk_connection_send_progress(void *connection);

/** Returns a message of type "report". */
json_t *rk_message_from_report(const RkReport *report);

/** Returns the report that @message carries. With NULL it returns NULL, and leaves @error. */
RkReport *rk_message_to_report(const json_t *message, GError **error);
