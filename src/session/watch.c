#include "session/watch.h"

#include "base/error.h"
#include "base/scoped.h"
#include "base/text.h"
#include "verdict/from_stacks.h"
#include "verdict/verdict.h"

#include <poll.h>

// Between two signs of life. One process's debug files may take that long to load.
#define AGENT_PATIENCE_US (2 * G_TIME_SPAN_MINUTE)

// A job that has stood still for less may be between two messages.
#define TELLING_QUIET_US (2 * G_TIME_SPAN_SECOND)

static void job_free(gpointer job)
{
    rk_hang_watch_free(((RkJobHistory *)job)->hang);
    g_free(job);
}

RkWatch *rk_watch_new(const char *program, GError **error)
{
    g_autoptr(RkWatch) watch = g_new(RkWatch, 1);
    *watch =
        (RkWatch){rk_local_agent_start(error), .jobs = g_ptr_array_new_with_free_func(job_free)};
    g_autoptr(json_t) answer = watch->agent
                                   ? rk_watch_call(watch,
                                                   json_pack("{s:s, s:o*}", "type", "watch",
                                                             "program", rk_json_from_path(program)),
                                                   error)
                                   : NULL;
    watch->address = g_strdup(json_string_value(json_object_get(answer, "address")));
    return answer ? g_steal_pointer(&watch) : NULL;
}

void rk_watch_free(RkWatch *watch)
{
    rk_watch_dismiss_agent(watch);
    g_free(watch->address);
    g_ptr_array_unref(watch->jobs);
    for (json_t *message; (message = g_queue_pop_head(&watch->failures));) {
        json_decref(message);
    }
    g_free(watch);
}

void rk_watch_dismiss_agent(RkWatch *watch)
{
    g_clear_pointer(&watch->agent, rk_local_agent_free);
}

// Returns the next message if it is an answer.
static json_t *receive(RkWatch *watch, int64_t patience_us)
{
    g_autoptr(json_t) message =
        rk_channel_receive(watch->agent->fd, g_get_monotonic_time() + patience_us, NULL);
    if (!message) {
        rk_watch_dismiss_agent(watch);
    } else if (rk_message_is(message, "failure")) {
        g_queue_push_tail(&watch->failures, g_steal_pointer(&message));
    } else if (!rk_message_is(message, "progress")) {
        return g_steal_pointer(&message);
    } else if (watch->asker) {
        rk_connection_send_progress(watch->asker);
    }
    return NULL;
}

void rk_watch_receive(RkWatch *watch)
{
    if (watch->agent && poll(&(struct pollfd){watch->agent->fd, POLLIN}, 1, 0) > 0) {
        json_decref(receive(watch, AGENT_PATIENCE_US));
    }
}

static void send_request(RkWatch *watch, json_t *request)
{
    if (!watch->agent) {
        json_decref(request);
    } else if (!rk_channel_send(watch->agent->fd, request, NULL)) {
        rk_watch_dismiss_agent(watch);
    }
}

json_t *rk_watch_call(RkWatch *watch, json_t *request, GError **error)
{
    int64_t patience_us = AGENT_PATIENCE_US + rk_message_number(request, "interval_us") +
                          rk_message_number(request, "timeout_us");
    send_request(watch, request);
    while (watch->agent) {
        g_autoptr(json_t) answer = receive(watch, patience_us);
        if (answer) {
            return rk_message_propagate_error(answer, error) ? NULL : g_steal_pointer(&answer);
        }
    }
    g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "the agent has ended or stopped answering");
    return NULL;
}

bool rk_watch_ask(RkWatch *watch, json_t *request, GError **error)
{
    g_autoptr(json_t) answer = rk_watch_call(watch, request, error);
    return answer != NULL;
}

void rk_watch_resume(RkWatch *watch, const json_t *message)
{
    if (json_is_true(json_object_get(message, "held"))) {
        send_request(watch, json_pack("{s:s}", "type", "resume"));
    }
}

RkJobHistory *rk_watch_find_job(const RkWatch *watch, uint32_t id)
{
    RK_FOREACH (RkJobHistory, job, watch->jobs) {
        if (job->id == id) {
            return job;
        }
    }
    return NULL;
}

static bool read_ledger(const json_t *json, void *ledgers, GError **error G_GNUC_UNUSED)
{
    RkRankLedger *ledger = rk_rank_ledger_from_json(json, NULL);
    if (ledger) {
        g_ptr_array_add(ledgers, ledger);
    }
    return true;
}

static void update_job(RkJobHistory *job, const json_t *json, int64_t now_us)
{
    job->is_parallel = json_is_true(json_object_get(json, "parallel"));
    job->has_failed = json_is_true(json_object_get(json, "failed"));
    job->in_mpi = json_is_true(json_object_get(json, "in_mpi"));
    if (job->io != rk_message_number(json, "io")) {
        job->io = rk_message_number(json, "io");
        job->io_changed_us = now_us;
    }
    // Ranks that are held at their end would hide who was waiting for whom before.
    if (!job->has_failed) {
        g_autoptr(GPtrArray) ledgers = rk_rank_ledgers_new();
        rk_json_read_list(json, "ledgers", read_ledger, ledgers, NULL);
        rk_hang_watch_add_round(job->hang, ledgers, now_us);
    }
    job->quiet_us = MIN(now_us - job->io_changed_us,
                        job->in_mpi ? rk_hang_watch_quiet_us(job->hang) : INT64_MAX);
}

static RkJobHistory *take_job(RkWatch *watch, uint32_t id)
{
    RkJobHistory *job = rk_watch_find_job(watch, id);
    guint index;
    if (g_ptr_array_find(watch->jobs, job, &index)) {
        return g_ptr_array_steal_index(watch->jobs, index);
    }
    job = g_new(RkJobHistory, 1);
    *job = (RkJobHistory){id, .hang = rk_hang_watch_new(), .io = -1};
    return job;
}

void rk_watch_take_round(RkWatch *watch, bool whole)
{
    g_autoptr(json_t) round =
        rk_watch_call(watch, json_pack("{s:s, s:b}", "type", "round", "whole", whole), NULL);
    const json_t *list = json_object_get(round, "jobs");
    GPtrArray *jobs = g_ptr_array_new_with_free_func(job_free);
    for (size_t i = 0; i < json_array_size(list); i++) {
        RkJobHistory *job = take_job(watch, rk_message_number(json_array_get(list, i), "job"));
        update_job(job, json_array_get(list, i), g_get_monotonic_time());
        g_ptr_array_add(jobs, job);
    }
    g_ptr_array_unref(watch->jobs);
    watch->jobs = jobs;
}

RkReport *rk_watch_look(RkWatch *watch, uint32_t id, const RkStacksRequest *request, GError **error)
{
    json_t *question = rk_stacks_request_to_json(request);
    json_object_set_new(question, "job", json_integer(id));
    g_autoptr(json_t) answer = rk_watch_call(watch, question, error);
    RkReport *report = rk_message_to_report(answer, error);
    if (!report) {
        return NULL;
    }
    rk_report_conclude(report);
    rk_watch_take_round(watch, true);
    const RkJobHistory *job = rk_watch_find_job(watch, id);
    RkVerdict *verdict = job && job->in_mpi ? rk_hang_watch_judge(job->hang, report) : NULL;
    if (verdict) {
        rk_verdict_free(report->verdict);
        report->verdict = verdict = rk_verdict_deepen(verdict, report);
        bool hangs = g_str_equal(verdict->certainty, "proven") || job->quiet_us >= TELLING_QUIET_US;
        report->outcome = rk_text_intern(hangs ? "hang" : "running");
    }
    if (job) {
        rk_hang_watch_list_waits(job->hang, report);
    }
    return report;
}

// Who held up whom is known only of a job that had stood still.
static RkVerdict *judge_waits(const RkJobHistory *job, const RkReport *report)
{
    if (!job || job->quiet_us < TELLING_QUIET_US) {
        return NULL;
    }
    g_autoptr(RkVerdict) verdict = job->in_mpi ? rk_hang_watch_judge(job->hang, report) : NULL;
    verdict = rk_verdict_deepen(verdict ? verdict : rk_verdict_from_stacks(report), report);
    return verdict && verdict->culprits->len > 0 ? g_steal_pointer(&verdict) : NULL;
}

RkReport *rk_watch_read_failure(RkWatch *watch, const json_t *message)
{
    g_autoptr(RkReport) report = rk_message_to_report(message, NULL);
    if (!report || report->failures->len == 0) {
        return NULL;
    }
    const RkJobHistory *job = rk_watch_find_job(watch, rk_message_number(message, "job"));
    bool is_termination =
        g_str_equal(g_array_index(report->failures, RkFailure, 0).kind, "terminated");
    RkVerdict *waits = is_termination ? judge_waits(job, report) : NULL;
    if (waits) {
        rk_hang_watch_list_waits(job->hang, report);
    }
    rk_report_conclude_failure(report, waits);
    return g_steal_pointer(&report);
}
