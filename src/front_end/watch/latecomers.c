#include "front_end/watch/latecomers.h"

#include "common/base/task.h"
#include "common/protocol/report_message.h"
#include "common/protocol/stacks_request.h"
#include "front_end/render/conclusion.h"
#include "front_end/verdict/group_causes.h"

#define PATIENCE_US (3 * G_TIME_SPAN_SECOND)
#define PAUSE_US (100 * G_TIME_SPAN_MILLISECOND)

// Of two records of one rank, the judge takes the later.
static void take_records(RkNode *node G_GNUC_UNUSED, RkMessage *reply, void *data)
{
    RkReport *report = data;
    g_autoptr(RkReport) sample = rk_message_to_report(reply, NULL);
    RK_FOREACH (const RkRankLedger, record, sample ? sample->group_records : NULL) {
        g_ptr_array_add(report->group_records, rk_rank_ledger_share(record));
    }
}

void rk_watch_await_latecomers(RkWatch *watch, const char *id, RkReport *report)
{
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    for (const RkRankSet *absent; (absent = rk_group_cause_awaited(report->verdict->cause)) &&
                                  g_get_monotonic_time() < deadline_us;) {
        rk_wait((RkWakeUp){0}, g_get_monotonic_time() + PAUSE_US);
        g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
        request->is_part = true;
        request->ranks = rk_rank_set_copy(absent);
        g_autoptr(json_t) options = rk_stacks_request_to_json(request);
        rk_agents_request(watch->agents,
                          &(RkAgentRequest){&rk_sample_request_schema,
                                            &(RkSampleRequest){id, options}, RK_AGENT_PATIENCE_US,
                                            take_records, report});
        rk_report_conclude(report, NULL);
    }
}
