#include "front_end/watch/watch.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/agents/deploy.h"
#include "front_end/verdict/from_stacks.h"
#include "front_end/verdict/verdict.h"
#include "node/launchers/cuda_settings.h"

// A job that has stood still for less may be between two messages.
#define TELLING_QUIET_US (2 * G_TIME_SPAN_SECOND)

// What the nodes say of one job in a round.
typedef struct {
    GPtrArray *ledgers;
    int64_t io;
    bool is_parallel, has_failed, in_mpi;
} Tally;

typedef struct {
    RkWatch *watch;
    GHashTable *tallies; // By RkJobHistory.
} Round;

static void job_free(gpointer data)
{
    RkJobHistory *job = data;
    rk_hang_watch_free(job->hang);
    rk_hang_watch_free(job->aftermath);
    g_hash_table_unref(job->placement);
    g_free(job);
}

static RkWatch *make_watch(RkAgents *agents, const RkWatchOptions *options, bool is_launch)
{
    g_autofree char *id = g_uuid_string_random();
    RkWatch *watch = g_new(RkWatch, 1);
    *watch = (RkWatch){agents,
                       g_strconcat("rankle-", id, NULL),
                       rk_ticket_file_choose(),
                       .jobs = g_ptr_array_new_with_free_func(job_free),
                       g_hash_table_new(NULL, NULL),
                       .progress = options->progress,
                       .is_steering = options->debugger};
    agents->progress = (RkProgress){0};
    agents->greeting =
        json_pack("{s:s, s:s, s:o*, s:o*, s:b}", "type", "watch", "address", watch->address,
                  "program", rk_json_from_path(options->program), "debugger",
                  rk_json_from_path(options->debugger), "launch", is_launch);
    if (options->wants_gpu_dumps) {
        watch->gpu_folder = rk_cuda_dump_folder(watch->address);
        json_object_set_new(agents->greeting, "gpu_folder", json_string(watch->gpu_folder));
    }
    return watch;
}

RkWatch *rk_watch_adopt(RkAgents *agents, const RkWatchOptions *options)
{
    RkWatch *watch = make_watch(agents, options, false);
    rk_agents_gather(agents, agents->nodes, json_incref(agents->greeting), RK_AGENT_PATIENCE_US,
                     NULL, NULL);
    return watch;
}

RkWatch *rk_watch_new(const RkWatchOptions *options, GError **error)
{
    RkAgents *agents = rk_agents_new((RkProgress){0});
    g_autoptr(RkWatch) watch = make_watch(agents, options, true);
    if (!rk_agents_add_home(agents, error)) {
        return NULL;
    }
    json_t *greeting = json_copy(agents->greeting);
    json_object_set_new(greeting, "home", json_true());
    return rk_watch_ask(watch, agents->home, greeting, error) ? g_steal_pointer(&watch) : NULL;
}

void rk_watch_free(RkWatch *watch)
{
    rk_watch_dismiss(watch);
    rk_agents_free(watch->agents);
    g_free(watch->address);
    g_free(watch->ticket_path);
    if (watch->gpu_folder) {
        rk_cuda_remove_folder(watch->gpu_folder); // This host's agent is not given the time.
    }
    g_free(watch->gpu_folder);
    g_ptr_array_unref(watch->jobs);
    g_hash_table_unref(watch->failed_jobs);
    g_free(watch);
}

void rk_watch_dismiss(RkWatch *watch)
{
    if (watch->agents->hub) {
        unlink(watch->ticket_path);
    }
    rk_agents_dismiss(watch->agents);
    g_ptr_array_set_size(watch->jobs, 0);
}

bool rk_watch_is_on(const RkWatch *watch)
{
    return watch->agents->home && rk_node_is_connected(watch->agents->home);
}

json_t *rk_watch_call(RkWatch *watch, RkNode *node, json_t *request, GError **error)
{
    return rk_agents_call(watch->agents, node, request, RK_AGENT_PATIENCE_US, error);
}

bool rk_watch_ask(RkWatch *watch, RkNode *node, json_t *request, GError **error)
{
    g_autoptr(json_t) answer = rk_watch_call(watch, node, request, error);
    return answer != NULL;
}

static void ask_all(RkWatch *watch, json_t *request, RkTakeAnswer take, void *data)
{
    int64_t patience_us = RK_AGENT_PATIENCE_US + rk_message_number(request, "interval_us") +
                          rk_message_number(request, "timeout_us");
    rk_agents_gather(watch->agents, watch->agents->nodes, request, patience_us, take, data);
}

void rk_watch_terminate(RkWatch *watch, int signal, pid_t sender)
{
    bool has_parallel = false;
    RK_FOREACH (const RkJobHistory, job, watch->jobs) {
        has_parallel |= job->is_parallel;
    }
    json_t *request = json_pack("{s:s, s:i, s:i, s:b}", "type", "terminate", "signal", signal,
                                "sender", sender, "parallel", has_parallel);
    ask_all(watch, request, NULL, NULL);
}

typedef struct {
    const char *failed_job;
    RkLaunchSummary summary;
} Finish;

static void take_summary(RkNode *node G_GNUC_UNUSED, json_t *answer, void *data)
{
    Finish *finish = data;
    finish->summary.size = MAX(finish->summary.size, rk_message_number(answer, "size"));
    finish->summary.was_job_replaced |=
        finish->failed_job &&
        g_strcmp0(rk_message_text(answer, "replaced"), finish->failed_job) == 0;
}

RkLaunchSummary rk_watch_finish(RkWatch *watch, int status, const char *failed_job)
{
    Finish finish = {failed_job};
    ask_all(watch, json_pack("{s:s, s:i}", "type", "finish", "status", status), take_summary,
            &finish);
    return finish.summary;
}

void rk_watch_end_step(RkWatch *watch, const char *id)
{
    ask_all(watch, json_pack("{s:s, s:s}", "type", "end-step", "job", id), NULL, NULL);
}

void rk_watch_resume(RkWatch *watch, const RkNews *news)
{
    if (json_is_true(json_object_get(news->message, "held"))) {
        rk_agents_tell(watch->agents, news->node, rk_message_new("resume"));
    }
}

RkJobHistory *rk_watch_find_job(const RkWatch *watch, const char *id)
{
    RK_FOREACH (RkJobHistory, job, watch->jobs) {
        if (g_strcmp0(job->id, id) == 0) {
            return job;
        }
    }
    return NULL;
}

void rk_watch_note_vacated(RkWatch *watch, const RkNews *news)
{
    RkJobHistory *job = rk_watch_find_job(watch, rk_message_text(news->message, "job"));
    if (job) {
        g_hash_table_remove(job->placement, news->node);
    }
}

static bool read_ledger(const json_t *json, void *ledgers, GError **error G_GNUC_UNUSED)
{
    RkRankLedger *ledger = rk_rank_ledger_from_json(json, NULL);
    if (ledger) {
        g_ptr_array_add(ledgers, ledger);
    }
    return true;
}

static void tally_free(gpointer tally)
{
    g_ptr_array_unref(((Tally *)tally)->ledgers);
    g_free(tally);
}

static Tally *find_tally(const Round *round, RkJobHistory *job)
{
    Tally *tally = g_hash_table_lookup(round->tallies, job);
    if (!tally) {
        tally = g_memdup2(&(Tally){rk_rank_ledgers_new()}, sizeof *tally);
        g_hash_table_insert(round->tallies, job, tally);
    }
    return tally;
}

static void take_part(const Round *round, RkNode *node, const json_t *json)
{
    const char *id = rk_message_text(json, "job");
    RkJobHistory *job = rk_watch_find_job(round->watch, id);
    if (!job) {
        job = g_new(RkJobHistory, 1);
        *job = (RkJobHistory){rk_text_intern(id), rk_node_ranks_new(), .hang = rk_hang_watch_new(),
                              .aftermath = rk_hang_watch_new(), .io = -1};
        g_ptr_array_add(round->watch->jobs, job);
    }
    rk_node_ranks_set(job->placement, node, rk_message_text(json, "ranks"));
    if (!job->is_launcher_from_home) {
        job->launcher = (RkJobLauncher){0};
        rk_fields_from_json(rk_job_launcher_fields, json_object_get(json, "launcher"),
                            &job->launcher, NULL);
        job->is_launcher_from_home = node == round->watch->agents->home;
    }
    Tally *tally = find_tally(round, job);
    tally->is_parallel |= json_is_true(json_object_get(json, "parallel"));
    tally->has_failed |= json_is_true(json_object_get(json, "failed"));
    tally->in_mpi |= json_is_true(json_object_get(json, "in_mpi"));
    tally->io += rk_message_number(json, "io");
    rk_json_read_list(json, "ledgers", read_ledger, tally->ledgers, NULL);
}

static void take_parts(RkNode *node, json_t *answer, void *data)
{
    const Round *round = data;
    RK_FOREACH (RkJobHistory, job, round->watch->jobs) {
        g_hash_table_remove(job->placement, node);
    }
    round->watch->is_lent |= json_is_true(json_object_get(answer, "lent"));
    const json_t *list = json_object_get(answer, "jobs");
    for (size_t i = 0; i < json_array_size(list); i++) {
        take_part(round, node, json_array_get(list, i));
    }
}

static bool has_lost_node(const RkJobHistory *job, const char *causes)
{
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, job->placement);
    for (gpointer node; g_hash_table_iter_next(&nodes, &node, NULL);) {
        if (rk_text_matches(((RkNode *)node)->cause, causes)) {
            return true;
        }
    }
    return false;
}

static void update_job(RkJobHistory *job, const Tally *tally, int64_t now_us)
{
    job->is_parallel |= tally->is_parallel;
    job->has_failed = tally->has_failed;
    job->has_lost_node = has_lost_node(job, "lost-*");
    job->in_mpi = tally->in_mpi;
    if (job->io != tally->io) {
        job->io = tally->io;
        job->io_changed_us = now_us;
    }
    // Ranks that are held at their end would hide who was waiting for whom before.
    rk_hang_watch_add_round(job->has_failed ? job->aftermath : job->hang, tally->ledgers, now_us);
    job->quiet_us = MIN(now_us - job->io_changed_us,
                        job->in_mpi ? rk_hang_watch_quiet_us(job->hang) : INT64_MAX);
}

void rk_watch_take_round(RkWatch *watch, bool whole)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, tally_free);
    Round round = {watch, tallies};
    watch->is_lent = false;
    ask_all(watch, json_pack("{s:s, s:b}", "type", "round", "whole", whole), take_parts, &round);
    for (size_t i = watch->jobs->len; i-- > 0;) {
        RkJobHistory *job = watch->jobs->pdata[i];
        if (g_hash_table_contains(tallies, job) || has_lost_node(job, "lost-node")) {
            update_job(job, find_tally(&round, job), g_get_monotonic_time());
        } else {
            g_ptr_array_remove_index(watch->jobs, i);
        }
    }
}

RkReport *rk_watch_look(RkWatch *watch, const char *id, const RkStacksRequest *request,
                        GError **error)
{
    json_t *question = rk_stacks_request_to_json(request);
    json_object_set_new(question, "job", json_string(id));
    json_object_set_new(question, "is_part", json_true());
    const RkJobHistory *job = rk_watch_find_job(watch, id);
    RkReportGather gather = {watch->agents, job ? job->placement : NULL};
    ask_all(watch, question, rk_report_gather_take, &gather);
    RkReport *report = rk_report_gather_finish(&gather, 0, request->ranks, RK_UNSEEN_REASON, error);
    if (!report) {
        return NULL;
    }
    rk_report_conclude(report);
    rk_watch_take_round(watch, true);
    job = rk_watch_find_job(watch, id);
    job =
        report->failures->len > 0 ? NULL : job; // A GPU's fault says more than the waits after it.
    RkVerdict *verdict = job && job->in_mpi ? rk_hang_watch_judge(job->hang, report) : NULL;
    bool is_paused = watch->is_steering && job && job->in_mpi &&
                     !(verdict && g_str_equal(verdict->certainty, "proven"));
    if (is_paused) {
        rk_verdict_free(verdict);
        verdict = rk_hang_watch_judge_paused(job->hang, report);
    }
    if (verdict) {
        rk_verdict_free(report->verdict);
        report->verdict = verdict = rk_verdict_deepen(verdict, report);
        bool hangs = g_str_equal(verdict->certainty, "proven") || job->quiet_us >= TELLING_QUIET_US;
        report->outcome = rk_text_intern(hangs ? "hang" : "running");
    }
    if (job && !is_paused) {
        rk_hang_watch_list_waits(job->hang, report);
    }
    return report;
}

// That is known only of a job that had stood still.
RkVerdict *rk_watch_judge_waits(const RkJobHistory *job, RkReport *report)
{
    if (!job || job->quiet_us < TELLING_QUIET_US) {
        return NULL;
    }
    g_autoptr(RkVerdict) verdict = job->in_mpi ? rk_hang_watch_judge(job->hang, report) : NULL;
    verdict = rk_verdict_deepen(verdict ? verdict : rk_verdict_from_stacks(report), report);
    if (!verdict || verdict->culprits->len == 0) {
        return NULL;
    }
    rk_hang_watch_list_waits(job->hang, report);
    return g_steal_pointer(&verdict);
}
