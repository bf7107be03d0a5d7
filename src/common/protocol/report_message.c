#include "common/protocol/report_message.h"

#include "common/base/error.h"
#include "common/model/group_records.h"
#include "common/model/packing.h"
#include "common/model/report_json.h"

const RkSchema rk_report_reply_schema = RK_SCHEMA(
    ReportReply, RK_FIELD(RkReportReply, report, JSON, true),
    RK_FIELD(RkReportReply, envelopes, BYTES), RK_FIELD(RkReportReply, group_records, BYTES));

RkMessage *rk_message_from_report(const RkReport *report)
{
    if (!report) {
        return NULL;
    }
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(RkEnvelope));
    RkReport rest = *report;
    rest.envelopes = none;
    RkReportReply reply = {rk_report_to_json(&rest),
                           report->envelopes->len
                               ? rk_array_pack(rk_packed_envelope_fields, report->envelopes)
                               : NULL};
    reply.group_records = rk_group_records_pack(report->group_records);
    return rk_message_pack_and_clear(&rk_report_reply_schema, &reply);
}

RkReport *rk_message_to_report(RkMessage *message, GError **error)
{
    const RkReportReply *reply = rk_message_read(message, &rk_report_reply_schema, error);
    g_autoptr(RkReport) report = reply ? rk_report_from_json(reply->report, error) : NULL;
    if (report && reply->envelopes &&
        !rk_array_unpack(rk_packed_envelope_fields, reply->envelopes, report->envelopes)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "a report's envelopes are damaged");
        return NULL;
    }
    if (report && !rk_group_records_unpack(reply->group_records, report->group_records)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "a report's process groups are damaged");
        return NULL;
    }
    return g_steal_pointer(&report);
}
