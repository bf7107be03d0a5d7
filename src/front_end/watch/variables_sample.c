#include "front_end/watch/variables_sample.h"

#include "common/protocol/report_message.h"
#include "front_end/verdict/culprit_variables.h"

static void merge(RkNode *node G_GNUC_UNUSED, RkMessage *reply, void *report)
{
    g_autoptr(RkReport) sample = rk_message_to_report(reply, NULL);
    rk_culprit_variables_add(report, sample);
}

void rk_watch_add_variables(RkWatch *watch, const char *id, RkReport *report)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->is_part = true;
    const RkRankSet *culprits = rk_culprit_variables_prepare(report, request);
    if (!culprits) {
        return;
    }
    const RkJobHistory *job = rk_watch_find_job(watch, id);
    g_autoptr(json_t) options = rk_stacks_request_to_json(request);
    rk_agents_request(watch->agents,
                      &(RkAgentRequest){&rk_sample_request_schema, &(RkSampleRequest){id, options},
                                        RK_AGENT_PATIENCE_US, merge, report, .ranks = culprits,
                                        .placement = job ? job->placement : NULL,
                                        .is_cancellable = true});
}
