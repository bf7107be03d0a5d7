#include "front_end/watch/failure_report.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/group_records.h"
#include "common/model/report_json.h"
#include "front_end/render/conclusion.h"
#include "front_end/verdict/failure_causes.h"
#include "front_end/verdict/from_clues.h"
#include "front_end/watch/latecomers.h"
#include "front_end/watch/variables_sample.h"

// A higher value is more of a cause, and less of a consequence.
typedef enum {
    TERMINATION,
    KILL,
    FAULT,
} Weight;

typedef struct {
    RkWatch *watch;
    const char *id;
    GHashTable *announced; // From an RkNode to its RkReport, which goes to the gather in the end.
    RkReportGather gather;
} Collection;

static const RkFailure *first_failure(const RkReport *report)
{
    return &g_array_index(report->failures, RkFailure, 0);
}

static Weight weigh(const RkReport *report)
{
    RkVerdictKind kind = first_failure(report)->kind;
    return kind == RK_VERDICT_TERMINATED ? TERMINATION : kind == RK_VERDICT_KILLED ? KILL : FAULT;
}

static RkReport *read_report(const RkFailureEvent *failure)
{
    g_autoptr(RkReport) report = failure ? rk_report_from_json(failure->report, NULL) : NULL;
    if (report) {
        rk_group_records_unpack(failure->group_records, report->group_records);
    }
    return report && report->failures->len > 0 ? g_steal_pointer(&report) : NULL;
}

// Takes the reports of the job's other failure events. The events stay in the queue, so that their
// ranks are resumed in their turn.
static void take_announcements(Collection *collection)
{
    for (GList *link = collection->watch->agents->events.head; link; link = link->next) {
        RkNodeEvent *event = link->data;
        const RkFailureEvent *failure = rk_message_as(event->message, &rk_failure_event_schema);
        if (!failure || failure->job != collection->id ||
            g_hash_table_contains(collection->announced, event->node)) {
            continue;
        }
        g_autoptr(RkReport) report = read_report(failure);
        if (report && !first_failure(report)->later) {
            g_hash_table_insert(collection->announced, event->node, g_steal_pointer(&report));
            event->is_consumed = true;
        }
    }
}

// An agent that has a failure of its own sends that event before its reply, with better stacks.
static void merge_stacks(RkNode *node, RkMessage *reply, void *data)
{
    Collection *collection = data;
    take_announcements(collection);
    if (!g_hash_table_contains(collection->announced, node)) {
        rk_report_gather_merge(node, reply, &collection->gather);
    }
}

static void read_other_nodes(Collection *collection)
{
    RkAgents *agents = collection->watch->agents;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    RK_FOREACH (RkNode, node, agents->nodes) {
        if (!g_hash_table_contains(collection->announced, node)) {
            g_ptr_array_add(others, node);
        }
    }
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->timeout_us = RK_FAILURE_TIMEOUT_US;
    g_autoptr(json_t) options = rk_stacks_request_to_json(request);
    RkSampleRequest sample = {collection->id, options, .has_failed_elsewhere = true};
    rk_agents_request(agents,
                      &(RkAgentRequest){&rk_sample_request_schema, &sample, RK_AGENT_PATIENCE_US,
                                        merge_stacks, collection, others});
}

// Makes a report whose failure is only a consequence into a plain sample of its stacks.
static void demote(RkReport *report)
{
    g_array_set_size(report->failures, 0);
    g_array_set_size(report->memory, 0);
    g_array_set_size(report->variables, 0);
    RK_FOREACH (RkStack, stack, report->stacks) {
        stack->failed &= stack->exception != NULL;
    }
}

static void merge_announcements(Collection *collection, RkNode *first)
{
    g_autoptr(GPtrArray) reports = g_ptr_array_new();
    Weight heaviest = TERMINATION;
    RK_FOREACH (RkNode, node, collection->watch->agents->nodes) {
        RkReport *report = g_hash_table_lookup(collection->announced, node);
        if (report) {
            g_ptr_array_insert(reports, node == first ? 0 : -1, report);
            heaviest = MAX(heaviest, weigh(report));
        }
    }
    bool is_listed = false;
    RK_FOREACH (RkReport, report, reports) {
        // Every node reports the same termination, which is listed only once.
        if (weigh(report) < heaviest || (heaviest == TERMINATION && is_listed)) {
            demote(report);
        }
        is_listed = true;
        rk_merger_add(&collection->gather.merger, report);
    }
}

// The ledgers say who held up a job that was ended, and who sent a message that was truncated.
static void conclude(RkWatch *watch, const char *id, RkReport *report)
{
    if (weigh(report) == TERMINATION) {
        rk_watch_conclude(rk_watch_find_job(watch, id), &(RkSampleContext){0}, report);
        return;
    }
    RkWaitHistory history = {0};
    if (rk_clues_need_ledgers(report)) {
        rk_watch_take_round(watch, false); // It finds the failed job's nodes.
        const RkJobHistory *job = rk_watch_find_job(watch, id);
        history.ranks =
            job ? rk_hang_watch_read(job->aftermath, RK_LEDGERS_FRESH, &history.size) : NULL;
    }
    rk_report_conclude(report, &history);
}

RkReport *rk_read_failure(RkWatch *watch, RkNode *node, const RkFailureEvent *event)
{
    g_autoptr(RkReport) own = read_report(event);
    if (!own) {
        return NULL;
    }
    const char *id = event->job;
    if (!g_hash_table_add(watch->failed_jobs, (gpointer)id) || first_failure(own)->later) {
        RkFailure *failure = &g_array_index(own->failures, RkFailure, 0);
        failure->later = true;
        return failure->signal && !rk_failure_is_kill(failure) ? g_steal_pointer(&own) : NULL;
    }
    const RkJobHistory *job = rk_watch_find_job(watch, id);
    g_autoptr(GHashTable) announced = g_hash_table_new(NULL, NULL);
    Collection collection = {watch, id, announced, {watch->agents, job ? job->placement : NULL}};
    g_hash_table_insert(announced, node, g_steal_pointer(&own));
    take_announcements(&collection);
    if (event->is_parallel) {
        read_other_nodes(&collection);
    }
    merge_announcements(&collection, node);
    RkReport *report = rk_report_gather_finish(&collection.gather, 0, NULL, RK_UNSEEN_REASON, NULL);
    conclude(watch, id, report);
    rk_watch_await_latecomers(watch, id, report);
    rk_watch_add_variables(watch, id, report);
    return report;
}
