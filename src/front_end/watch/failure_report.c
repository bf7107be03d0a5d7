#include "front_end/watch/failure_report.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/failure_causes.h"
#include "front_end/verdict/from_hosts.h"
#include "front_end/verdict/verdict.h"

// A higher value is more of a cause, and less of a consequence.
typedef enum {
    TERMINATION,
    KILL,
    FAULT,
} Weight;

typedef struct {
    RkWatch *watch;
    const char *id;
    GHashTable *announced; // From an RkNode to its RkReport, which the harvest takes in the end.
    RkReportGather gather;
} Inquest;

static const RkFailure *first_failure(const RkReport *report)
{
    return &g_array_index(report->failures, RkFailure, 0);
}

static Weight weigh(const RkReport *report)
{
    const char *kind = first_failure(report)->kind;
    return g_str_equal(kind, "terminated") ? TERMINATION
           : g_str_equal(kind, "killed")   ? KILL
                                           : FAULT;
}

static RkReport *read_report(const RkNews *news)
{
    g_autoptr(RkReport) report = rk_message_to_report(news->message, NULL);
    return report && report->failures->len > 0 ? g_steal_pointer(&report) : NULL;
}

// The news stays in the queue, so that its rank is let go in its turn.
static void take_announcements(Inquest *inquest)
{
    for (GList *link = inquest->watch->agents->news.head; link; link = link->next) {
        RkNews *news = link->data;
        if (!rk_message_is(news->message, "failure") ||
            g_strcmp0(rk_message_text(news->message, "job"), inquest->id) != 0 ||
            g_hash_table_contains(inquest->announced, news->node)) {
            continue;
        }
        g_autoptr(RkReport) report = read_report(news);
        if (report && !first_failure(report)->later) {
            g_hash_table_insert(inquest->announced, news->node, g_steal_pointer(&report));
            json_object_del(news->message, "report");
        }
    }
}

// An agent answers after its own announcement, which has the better stacks.
static void take_stacks(RkNode *node, json_t *answer, void *data)
{
    Inquest *inquest = data;
    take_announcements(inquest);
    if (!g_hash_table_contains(inquest->announced, node)) {
        rk_report_gather_take(node, answer, &inquest->gather);
    }
}

static void read_other_nodes(Inquest *inquest)
{
    RkAgents *agents = inquest->watch->agents;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    RK_FOREACH (RkNode, node, agents->nodes) {
        if (!g_hash_table_contains(inquest->announced, node)) {
            g_ptr_array_add(others, node);
        }
    }
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->timeout_us = RK_FAILURE_TIMEOUT_US;
    json_t *question = rk_stacks_request_to_json(request);
    json_object_set_new(question, "job", json_string(inquest->id));
    json_object_set_new(question, "failed", json_true());
    rk_agents_gather(agents, others, question, RK_AGENT_PATIENCE_US, take_stacks, inquest);
}

static void demote(RkReport *report)
{
    g_array_set_size(report->failures, 0);
    g_array_set_size(report->memory, 0);
    RK_FOREACH (RkStack, stack, report->stacks) {
        stack->failed &= stack->exception != NULL;
    }
}

static void merge_announcements(Inquest *inquest, RkNode *first)
{
    g_autoptr(GPtrArray) reports = g_ptr_array_new();
    Weight heaviest = TERMINATION;
    RK_FOREACH (RkNode, node, inquest->watch->agents->nodes) {
        RkReport *report = g_hash_table_lookup(inquest->announced, node);
        if (report) {
            g_ptr_array_insert(reports, node == first ? 0 : -1, report);
            heaviest = MAX(heaviest, weigh(report));
        }
    }
    bool is_told = false;
    RK_FOREACH (RkReport, report, reports) {
        // A termination is the whole job's, and is told once.
        if (weigh(report) < heaviest || (heaviest == TERMINATION && is_told)) {
            demote(report);
        }
        is_told = true;
        rk_merger_add(&inquest->gather.merger, report);
    }
}

RkReport *rk_read_failure(RkWatch *watch, const RkNews *news)
{
    g_autoptr(RkReport) own = read_report(news);
    const char *id = rk_text_intern(rk_message_text(news->message, "job"));
    if (!own || !id) {
        return NULL;
    }
    if (!g_hash_table_add(watch->failed_jobs, (gpointer)id) || first_failure(own)->later) {
        RkFailure *failure = &g_array_index(own->failures, RkFailure, 0);
        failure->later = true;
        return failure->signal && !rk_failure_is_kill(failure) ? g_steal_pointer(&own) : NULL;
    }
    const RkJobHistory *job = rk_watch_find_job(watch, id);
    g_autoptr(GHashTable) announced = g_hash_table_new(NULL, NULL);
    Inquest inquest = {watch, id, announced, {watch->agents, job ? job->placement : NULL}};
    g_hash_table_insert(announced, news->node, g_steal_pointer(&own));
    take_announcements(&inquest);
    if (json_is_true(json_object_get(news->message, "parallel"))) {
        read_other_nodes(&inquest);
    }
    merge_announcements(&inquest, news->node);
    RkReport *report = rk_report_gather_finish(&inquest.gather, 0, NULL, RK_UNSEEN_REASON, NULL);
    bool is_termination = weigh(report) == TERMINATION;
    rk_report_conclude_failure(report, is_termination ? rk_watch_judge_waits(job, report) : NULL);
    rk_report_suspect_hosts(report);
    return report;
}
