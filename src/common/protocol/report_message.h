/* report_message.h: a report as the reply to a request. */
#pragma once

#include "common/model/report.h"
#include "common/protocol/message.h"

typedef struct {
    json_t *report;        /* From rk_report_to_json(), without the envelopes. */
    GBytes *envelopes;     /* Packed, since each rank may have its own; or NULL. */
    GBytes *group_records; /* From rk_group_records_pack(). */
} RkReportReply;

extern const RkSchema rk_report_reply_schema;

/** Returns an RkReportReply, or NULL if @report is NULL. */
RkMessage *rk_message_from_report(const RkReport *report);

/** Returns the report that @message carries. Fails as rk_message_read() does. */
RkReport *rk_message_to_report(RkMessage *message, GError **error);
