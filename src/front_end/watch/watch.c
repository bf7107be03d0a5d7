#include "front_end/watch/watch.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/agents/key_file.h"
#include "front_end/render/conclusion.h"
#include "front_end/verdict/graph_lists.h"
#include "front_end/verdict/judge.h"
#include "node/launchers/cuda_settings.h"

static RkWatch *make_watch(RkAgents *agents, const RkWatchOptions *options, bool is_launch)
{
    g_autofree char *id = g_uuid_string_random();
    RkWatch *watch = g_new(RkWatch, 1);
    *watch = (RkWatch){agents,
                       g_strconcat("rankle-", id, NULL),
                       rk_key_file_choose_path(),
                       .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)rk_job_history_free),
                       g_hash_table_new(NULL, NULL),
                       .progress = options->progress,
                       .is_debugger = options->debugger};
    watch->gpu_folder = options->wants_gpu_dumps ? rk_cuda_dump_folder(watch->address) : NULL;
    RkWatchRequest request = {
        watch->address, (char *)options->program, (char *)options->debugger, watch->gpu_folder,
        is_launch,      options->debugs_crash};
    agents->progress = (RkProgress){0};
    agents->greeting = rk_message_pack(&rk_watch_request_schema, &request);
    return watch;
}

static void ask_all(RkWatch *watch, const RkSchema *schema, const void *body, RkMergeReply merge,
                    void *result)
{
    rk_agents_request(watch->agents,
                      &(RkAgentRequest){schema, body, RK_AGENT_PATIENCE_US, merge, result});
}

RkWatch *rk_watch_adopt(RkAgents *agents, const RkWatchOptions *options)
{
    RkWatch *watch = make_watch(agents, options, false);
    ask_all(watch, &rk_watch_request_schema,
            rk_message_as(agents->greeting, &rk_watch_request_schema), NULL, NULL);
    return watch;
}

RkWatch *rk_watch_new(const RkWatchOptions *options, GError **error)
{
    RkAgents *agents = rk_agents_new((RkProgress){0});
    g_autoptr(RkWatch) watch = make_watch(agents, options, true);
    const RkWatchRequest *common = rk_message_as(agents->greeting, &rk_watch_request_schema);
    rk_key_files_remove_abandoned(watch->ticket_path);
    RkWatchRequest request = *common;
    request.is_local = true;
    return rk_agents_start_local(agents, error) &&
                   rk_watch_ask(watch, agents->local_node, &rk_watch_request_schema, &request,
                                error)
               ? g_steal_pointer(&watch)
               : NULL;
}

void rk_watch_free(RkWatch *watch)
{
    rk_watch_dismiss(watch);
    rk_agents_free(watch->agents);
    g_free(watch->address);
    g_free(watch->ticket_path);
    if (watch->gpu_folder) {
        rk_cuda_remove_folder(watch->gpu_folder); // This host's agent may be killed before it does.
    }
    g_free(watch->gpu_folder);
    g_ptr_array_unref(watch->jobs);
    g_hash_table_unref(watch->failed_jobs);
    g_free(watch);
}

void rk_watch_dismiss(RkWatch *watch)
{
    g_clear_pointer(&watch->key_file, rk_key_file_free);
    rk_agents_dismiss(watch->agents);
    G_GNUC_UNUSED g_autoptr(RkLock) turn = rk_lock_take(&watch->jobs_lock);
    g_ptr_array_set_size(watch->jobs, 0);
}

bool rk_watch_is_on(const RkWatch *watch)
{
    return watch->agents->local_node && rk_node_is_connected(watch->agents->local_node);
}

bool rk_watch_ask(RkWatch *watch, RkNode *node, const RkSchema *schema, const void *body,
                  GError **error)
{
    g_autoptr(RkMessage) reply =
        rk_agents_call(watch->agents, node, schema, body, RK_AGENT_PATIENCE_US, error);
    return reply != NULL;
}

bool rk_watch_note_launched(RkWatch *watch, pid_t launch, GError **error)
{
    return rk_watch_ask(watch, watch->agents->local_node, &rk_launched_request_schema,
                        &(RkLaunchedRequest){launch}, error);
}

void rk_watch_terminate(RkWatch *watch, int signal, pid_t sender)
{
    RkTerminateRequest request = {signal, sender};
    RK_FOREACH (const RkJobHistory, job, watch->jobs) {
        request.has_parallel_job |= job->is_parallel;
    }
    ask_all(watch, &rk_terminate_request_schema, &request, NULL, NULL);
}

typedef struct {
    const char *failed_job;
    RkLaunchSummary summary;
} Finish;

static void merge_finish(RkNode *node G_GNUC_UNUSED, RkMessage *message, void *result)
{
    Finish *finish = result;
    const RkFinishReply *reply = rk_message_as(message, &rk_finish_reply_schema);
    if (reply) {
        finish->summary.size = MAX(finish->summary.size, reply->size);
        finish->summary.was_job_replaced |=
            finish->failed_job && g_strcmp0(reply->replaced_job, finish->failed_job) == 0;
    }
}

RkLaunchSummary rk_watch_finish(RkWatch *watch, int status, const char *failed_job)
{
    Finish finish = {failed_job};
    ask_all(watch, &rk_finish_request_schema, &(RkFinishRequest){status}, merge_finish, &finish);
    return finish.summary;
}

void rk_watch_end_step(RkWatch *watch, const char *id)
{
    ask_all(watch, &rk_end_step_request_schema, &(RkEndStepRequest){id}, NULL, NULL);
}

void rk_watch_resume(RkWatch *watch, RkNode *node)
{
    rk_agents_send(watch->agents, node, rk_message_pack(&rk_resume_event_schema, NULL));
}

void rk_watch_note_last_rank(RkWatch *watch, RkNode *node, const RkLastRankEvent *event)
{
    RkJobHistory *job = rk_watch_find_job(watch, event->job);
    if (job) {
        rk_job_history_remove_node(job, node);
    }
}

void rk_watch_take_round(RkWatch *watch, bool whole)
{
    G_GNUC_UNUSED g_autoptr(RkLock) turn = rk_lock_take(&watch->jobs_lock);
    rk_take_round(watch, whole);
}

// Returns the merged stacks of job @id, and then takes a round. The caller holds the lock on the
// jobs.
static RkReport *gather_stacks(RkWatch *watch, const char *id, RkStacksRequest request,
                               GError **error)
{
    request.is_part = true;
    g_autoptr(json_t) options = rk_stacks_request_to_json(&request);
    const RkJobHistory *job = rk_watch_find_job(watch, id);
    RkReportGather gather = {watch->agents, job ? job->placement : NULL};
    bool is_complete = rk_agents_request(
        watch->agents,
        &(RkAgentRequest){&rk_sample_request_schema, &(RkSampleRequest){id, options},
                          RK_AGENT_PATIENCE_US + request.interval_us + request.timeout_us,
                          rk_report_gather_merge, &gather, .is_cancellable = true});
    g_autoptr(RkReport) report = rk_report_gather_finish(
        &gather, 0, request.ranks, RK_UNSEEN_REASON, is_complete ? error : NULL);
    if (!is_complete || (report && !rk_take_round(watch, true))) {
        g_set_error(error, RK_ERROR, RK_ERROR_TIMEOUT, "interrupted before all hosts had answered");
        return NULL;
    }
    return g_steal_pointer(&report);
}

// @job may be NULL.
static RkWaitHistory recall(const RkJobHistory *job, const RkSampleContext *context)
{
    RkWaitHistory history = job && (job->in_mpi || job->has_groups)
                                ? rk_hang_watch_history(job->hang)
                                : (RkWaitHistory){0};
    history.in_mpi = job && job->in_mpi;
    history.has_groups = job && job->has_groups;
    history.quiet_us = job ? job->quiet_us : 0;
    history.is_overdue = context->overdue_us && history.quiet_us >= context->overdue_us;
    history.stops = context->stops;
    return history;
}

void rk_watch_conclude(const RkJobHistory *job, const RkSampleContext *context, RkReport *report)
{
    RkWaitHistory history = recall(job, context);
    history.sees_through_halts = context->stops != NULL;
    rk_report_conclude(report, &history);
    if (history.in_mpi || history.has_groups) {
        rk_hang_watch_note_sample(job->hang, report->failures->len == 0 && report->verdict &&
                                                 report->verdict->certainty == RK_CERTAINTY_PROVEN);
    }
}

RkReport *rk_watch_sample(RkWatch *watch, const char *id, const RkStacksRequest *request,
                          const RkSampleContext *context, GError **error)
{
    G_GNUC_UNUSED g_autoptr(RkLock) turn = rk_lock_take(&watch->jobs_lock);
    RkReport *report = gather_stacks(watch, id, *request, error);
    if (report) {
        rk_watch_conclude(rk_watch_find_job(watch, id), context, report);
    }
    return report;
}

GArray *rk_watch_find_held(RkWatch *watch, const char *id, const GArray *stops)
{
    G_GNUC_UNUSED g_autoptr(RkLock) turn = rk_lock_take(&watch->jobs_lock);
    RkWaitHistory history =
        recall(rk_watch_find_job(watch, id), &(RkSampleContext){.stops = stops});
    g_autoptr(RkReport) no_stacks = rk_report_new();
    g_autoptr(RkJudgement) judgement = rk_judge(no_stacks, &history);
    return rk_graph_list_held(judgement->job);
}
