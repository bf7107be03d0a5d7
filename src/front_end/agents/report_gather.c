#include "front_end/agents/report_gather.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/report_message.h"

static const RkUnreachedCause loss_causes[] = {
    [RK_LOSS_NODE] = RK_UNREACHED_LOST_NODE,
    [RK_LOSS_AGENT] = RK_UNREACHED_LOST_AGENT,
    [RK_LOSS_NO_AGENT] = RK_UNREACHED_NO_AGENT,
};

enum {
    MAX_REASONS = 3,
    MAX_LIST_CHARS = 100,
};

static const RkRankSet *find_ranks(const RkReportGather *gather, const RkNode *node)
{
    return gather->placement ? g_hash_table_lookup(gather->placement, node) : NULL;
}

void rk_report_gather_merge(RkNode *node, RkMessage *reply, void *data)
{
    RkReportGather *gather = data;
    g_autoptr(GError) error = NULL;
    RkReport *part = rk_message_to_report(reply, &error);
    const RkRankSet *ranks = find_ranks(gather, node);
    if (!part && ranks && error->code != RK_ERROR_ABSENT && gather->agents->nodes->len > 1) {
        part = rk_report_new();
        rk_labels_add(part->hosts, ranks, NULL, node->host);
        rk_labels_add_cause(
            part->unreached, ranks, RK_UNREACHED_NO_AGENT,
            rk_text_intern_printf("the agent on %s failed: %s", node->name, error->message));
    }
    if (part) {
        rk_merger_add(&gather->merger, part);
    } else if (!gather->error) {
        gather->error = g_steal_pointer(&error);
    }
}

static bool was_never_reached(const RkNode *node)
{
    return node->loss && !node->has_answered;
}

char *rk_agents_describe_unreached(const RkAgents *agents)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    RK_FOREACH (const RkNode, node, agents->nodes) {
        if (was_never_reached(node) && reasons->len <= MAX_REASONS &&
            !g_ptr_array_find(reasons, node->reason, NULL)) {
            g_ptr_array_add(reasons, (gpointer)node->reason);
        }
    }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(reasons->len, MAX_REASONS); i++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        RK_FOREACH (const RkNode, node, agents->nodes) {
            if (was_never_reached(node) && node->reason == reasons->pdata[i]) {
                g_ptr_array_add(names, (gpointer)node->name);
            }
        }
        g_autofree char *list = rk_host_list_format(names, MAX_LIST_CHARS);
        g_string_append_printf(text, "%s%s %s", i ? "; " : "", list, (char *)reasons->pdata[i]);
    }
    g_string_append(text, reasons->len > MAX_REASONS ? "; and so on" : "");
    return g_string_free(text, reasons->len == 0);
}

static void blame_known_nodes(const RkReportGather *gather, RkRankSet *missing, RkReport *report)
{
    RK_FOREACH (const RkNode, node, gather->agents->nodes) {
        const RkRankSet *known = node->loss ? find_ranks(gather, node) : NULL;
        g_autoptr(RkRankSet) ranks = known ? rk_rank_set_copy(known) : rk_rank_set_new();
        if (known) {
            rk_rank_set_keep(ranks, missing);
        }
        if (!rk_rank_set_is_empty(ranks)) {
            rk_labels_add(report->hosts, ranks, NULL, node->host);
            rk_labels_add_cause(report->unreached, ranks, loss_causes[node->loss],
                                rk_text_intern_printf("%s %s", node->name, node->reason));
            rk_rank_set_remove_all(missing, ranks);
        }
    }
}

// Of nodes that never answered, it is not known which has which ranks.
static bool blame_unreached_nodes(const RkAgents *agents, const RkRankSet *missing,
                                  RkReport *report)
{
    const RkNode *worst = NULL;
    size_t count = 0;
    RK_FOREACH (const RkNode, node, agents->nodes) {
        if (was_never_reached(node)) {
            worst = worst && node->loss == RK_LOSS_NO_AGENT ? worst : node;
            count++;
        }
    }
    if (count == 1 && worst->loss != RK_LOSS_NO_AGENT) {
        rk_labels_add(report->hosts, missing, NULL, worst->name);
    }
    if (worst) {
        g_autofree char *reason = rk_agents_describe_unreached(agents);
        rk_labels_add_cause(report->unreached, missing, loss_causes[worst->loss], reason);
    }
    return worst != NULL;
}

// Returns 1 more than the highest rank on a lost node, or 0.
static uint32_t find_end_of_lost(const RkReportGather *gather)
{
    uint32_t end = 0;
    RK_FOREACH (const RkNode, node, gather->agents->nodes) {
        const RkRankSet *known = node->loss ? find_ranks(gather, node) : NULL;
        while (known && rk_rank_set_next(known, end) != RK_NO_RANK) {
            end = rk_rank_set_next(known, end) + 1;
        }
    }
    return end;
}

RkReport *rk_report_gather_finish(RkReportGather *gather, uint32_t size, const RkRankSet *wanted,
                                  const char *absent, GError **error)
{
    g_autoptr(GError) failure = g_steal_pointer(&gather->error);
    g_autoptr(RkReport) report = rk_merger_finish(&gather->merger);
    uint32_t lost_end = find_end_of_lost(gather);
    if (!report && failure && lost_end == 0) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    report = report ? report : rk_report_new();
    report->size = MAX(MAX(report->size, size), lost_end);
    if (!rk_request_check_ranks(wanted, report->size, error)) {
        return NULL;
    }
    g_autoptr(RkRankSet) missing = wanted ? rk_rank_set_copy(wanted) : rk_rank_set_new();
    if (!wanted && report->size > 0) {
        rk_rank_set_add_range(missing, 0, report->size - 1);
    }
    g_autoptr(RkRankSet) placed = rk_labels_ranks(report->hosts);
    g_autoptr(RkRankSet) excused = rk_labels_ranks(report->unreached);
    g_autoptr(RkRankSet) read = rk_report_ranks_read(report); // Cores are on no host.
    rk_rank_set_remove_all(missing, read);
    rk_rank_set_remove_all(missing, placed);
    rk_rank_set_remove_all(missing, excused);
    blame_known_nodes(gather, missing, report);
    if (!rk_rank_set_is_empty(missing) && !blame_unreached_nodes(gather->agents, missing, report)) {
        rk_labels_add_cause(report->unreached, missing, RK_UNREACHED_ABSENT, absent);
    }
    return g_steal_pointer(&report);
}
