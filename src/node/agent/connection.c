#include "node/agent/connection.h"

#include "common/model/report_json.h"

#define PROGRESS_PERIOD_US (200 * G_TIME_SPAN_MILLISECOND)

void rk_connection_send_progress(void *connection)
{
    RkConnection *own = connection;
    if (g_get_monotonic_time() > own->last_sent_us + PROGRESS_PERIOD_US) {
        rk_channel_send(own->fd, rk_message_new("progress"), NULL);
        own->last_sent_us = g_get_monotonic_time();
    }
}

json_t *rk_message_from_report(const RkReport *report)
{
    return json_pack("{s:s, s:o}", "type", "report", "report", rk_report_to_json(report));
}

RkReport *rk_message_to_report(const json_t *message, GError **error)
{
    return message ? rk_report_from_json(json_object_get(message, "report"), error) : NULL;
}
