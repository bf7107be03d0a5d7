#include "common/protocol/report_message.h"

#include "common/model/report_json.h"

const RkSchema rk_report_reply_schema =
    RK_SCHEMA(ReportReply, RK_FIELD(RkReportReply, report, JSON, true));

RkMessage *rk_message_from_report(const RkReport *report)
{
    g_autoptr(json_t) json = report ? rk_report_to_json(report) : NULL;
    return json ? rk_message_pack(&rk_report_reply_schema, &(RkReportReply){json}) : NULL;
}

RkReport *rk_message_to_report(RkMessage *message, GError **error)
{
    const RkReportReply *reply = rk_message_read(message, &rk_report_reply_schema, error);
    return reply ? rk_report_from_json(reply->report, error) : NULL;
}
