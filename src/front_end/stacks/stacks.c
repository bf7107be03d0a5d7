#include "front_end/stacks/stacks.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/text.h"
#include "common/protocol/report_message.h"
#include "front_end/agents/report_gather.h"
#include "front_end/render/conclusion.h"
#include "front_end/storage/report_names.h"
#include "front_end/verdict/culprit_variables.h"
#include "node/target/core_file.h"

#include <string.h>

// What one process's debug files may take to load, or to download.
#define LOADING_PATIENCE_US G_TIME_SPAN_MINUTE
#define DOWNLOAD_PATIENCE_US (10 * G_TIME_SPAN_MINUTE)

// A node is asked every second whether it is there.
#define LEAST_SILENCE_US (2 * G_TIME_SPAN_SECOND)

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add_folder(RkStacksRequest *request, const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    if (!dir) {
        return false;
    }
    GPtrArray *cores = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && rk_core_is_core_file(path)) {
            g_ptr_array_add(cores, g_steal_pointer(&path));
        }
    }
    rk_report_keep_newest_cores(folder, cores);
    bool has_cores = cores->len > 0;
    g_ptr_array_extend_and_steal(request->cores, cores);
    g_ptr_array_sort(request->cores, compare_paths);
    return has_cores ||
           rk_fail(error, RK_ERROR_TARGET,
                   "there is no core file that you can read in %s; unpack compressed ones first",
                   folder);
}

bool rk_stacks_add_target(RkStacksRequest *request, const char *target, GError **error)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT32, &number, NULL)) {
        pid_t pid = (pid_t)number;
        g_array_append_val(request->pids, pid);
    } else if (!rk_file_check_answers(target, error)) {
        return false;
    } else if (g_file_test(target, G_FILE_TEST_IS_DIR)) {
        if (!add_folder(request, target, error)) {
            return false;
        }
    } else if (g_file_test(target, G_FILE_TEST_IS_REGULAR)) {
        g_ptr_array_add(request->cores, g_strdup(target));
    } else {
        return rk_fail(error, RK_ERROR_USAGE,
                       "'%s' is neither a process id, a core file nor a folder of them", target);
    }
    return !request->pids->len || !request->cores->len ||
           rk_fail(error, RK_ERROR_USAGE, "name either processes or core files, not both");
}

typedef struct {
    RkAgents *agents;
    RkStacksRequest *request;
    RkJobAction action;
    RkFoundJob *job;      // Set if it spans hosts.
    GError *search_error; // Why the other hosts that the job may have were not reached.
} Query;

static void query_clear(Query *query)
{
    rk_found_job_free(query->job);
    g_clear_error(&query->search_error);
    g_clear_pointer(&query->agents, rk_agents_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

static int64_t find_patience_us(const RkStacksRequest *request)
{
    return 2 * request->timeout_us + request->interval_us +
           (request->debuginfod ? DOWNLOAD_PATIENCE_US : LOADING_PATIENCE_US);
}

static RkMessage *ask(const Query *query, RkNode *node, GError **error)
{
    g_autoptr(json_t) options = rk_stacks_request_to_json(query->request);
    return rk_agents_call(query->agents, node, &rk_job_request_schema,
                          &(RkJobRequest){query->action, options}, find_patience_us(query->request),
                          error);
}

// Returns this host's reply. With neither that nor an error, the job was found on several hosts.
static RkMessage *ask_local_agent(Query *query, GError **error)
{
    RkStacksRequest *request = query->request;
    RkAgents *agents = query->agents;
    request->wants_hints = true;
    g_autoptr(RkMessage) reply =
        rk_agents_start_local(agents, error) ? ask(query, agents->local_node, error) : NULL;
    request->wants_hints = false;
    const RkJobHints *hints = rk_message_as(reply, &rk_job_hints_schema);
    if (!hints) {
        return g_steal_pointer(&reply);
    }
    bool has_ranks = hints->key != NULL;
    if (has_ranks || request->pids->len == 0 || hints->launcher) {
        query->job = rk_search_job(agents, NULL, hints, request->program, &query->search_error);
    }
    if (query->job) {
        return NULL;
    }
    bool is_specific = hints->srun || agents->nodes->len > 1 ||
                       g_error_matches(query->search_error, RK_ERROR, RK_ERROR_USAGE);
    if (!has_ranks && query->search_error && is_specific) {
        g_propagate_error(error, g_steal_pointer(&query->search_error));
        return NULL;
    }
    if (!hints->slurm_job && !agents->hub) {
        g_clear_error(&query->search_error);
    }
    return ask(query, agents->local_node, error);
}

// Returns the reply if one agent can give it; else leaves the job's nodes to be asked, or fails.
static RkMessage *find_and_ask(Query *query, const RkJobLocation *where, GError **error)
{
    RkStacksRequest *request = query->request;
    query->agents->silence_us = MAX(request->timeout_us, LEAST_SILENCE_US);
    RkMessage *reply = NULL;
    if (where->job || where->hosts) {
        query->job = rk_search_job(query->agents, where, NULL, request->program, error);
    } else {
        reply = ask_local_agent(query, error);
    }
    const RkFoundJob *job = query->job;
    if (!job) {
        return reply;
    }
    request->key = job->key;
    g_array_set_size(request->pids, 0);
    g_array_append_vals(request->pids, &job->script, job->script != 0);
    request->is_part =
        job->key && query->action == RK_JOB_READ_STACKS && (!job->held_at || request->no_pause);
    return request->is_part ? NULL
                            : ask(query, job->held_at ? job->held_at : job->nodes->pdata[0], error);
}

static RkReport *ask_all(const Query *query, GError **error)
{
    const RkFoundJob *job = query->job;
    RkReportGather gather = {query->agents, job->placement};
    g_autoptr(json_t) options = rk_stacks_request_to_json(query->request);
    rk_agents_request(query->agents,
                      &(RkAgentRequest){&rk_job_request_schema,
                                        &(RkJobRequest){query->action, options},
                                        find_patience_us(query->request), rk_report_gather_merge,
                                        &gather, job->nodes});
    RkReport *report =
        rk_report_gather_finish(&gather, job->size, query->request->ranks,
                                "no process on the hosts that were asked; it has ended, "
                                "has yet to start, or runs on another host",
                                error);
    g_autofree char *lost = rk_agents_describe_unreached(query->agents);
    g_autoptr(RkRankSet) none = rk_rank_set_new();
    if (report && lost && report->unreached->items->len == 0) {
        rk_labels_add(report->notes, none, NULL, lost);
    }
    return report;
}

static void merge_variables(RkNode *node G_GNUC_UNUSED, RkMessage *reply, void *report)
{
    g_autoptr(RkReport) sample = rk_message_to_report(reply, NULL);
    rk_culprit_variables_add(report, sample);
}

// Asks for the culprits again, in the way that gave @report.
static void add_variables(Query query, RkReport *report)
{
    RkStacksRequest request = *query.request;
    g_autoptr(RkRankSet) culprits = rk_culprit_variables_prepare(report, &request);
    if (!culprits) {
        return;
    }
    query.request = &request;
    const RkFoundJob *job = query.job;
    if (job && request.is_part) {
        g_autoptr(json_t) options = rk_stacks_request_to_json(&request);
        rk_agents_request(query.agents,
                          &(RkAgentRequest){&rk_job_request_schema,
                                            &(RkJobRequest){query.action, options},
                                            find_patience_us(&request), merge_variables, report,
                                            job->nodes, culprits, job->placement});
        return;
    }
    RkNode *node = !job           ? query.agents->local_node
                   : job->held_at ? job->held_at
                                  : job->nodes->pdata[0];
    g_autoptr(RkMessage) reply = ask(&query, node, NULL);
    merge_variables(node, reply, report);
}

RkReport *rk_stacks_collect(RkStacksRequest *request, const RkJobLocation *where,
                            RkProgress progress, GError **error)
{
    g_auto(Query) query = {rk_agents_new(progress), request, RK_JOB_READ_STACKS};
    g_autoptr(RkMessage) reply = find_and_ask(&query, where, error);
    RkReport *report =
        query.job && request->is_part ? ask_all(&query, error) : rk_message_to_report(reply, error);
    if (report && query.search_error) {
        g_autoptr(RkRankSet) absent =
            rk_labels_ranks_with(report->unreached, RK_CAUSES(RK_UNREACHED_ABSENT));
        rk_labels_add(report->notes, absent, NULL,
                      rk_text_intern_printf("not looked for on other hosts: %s",
                                            query.search_error->message));
    }
    // A run that holds the job has concluded already, from more than the stacks.
    if (report && !report->outcome) {
        rk_report_conclude(report, NULL);
    }
    if (report) {
        report->origin.date = rk_report_date_now();
        add_variables(query, report);
    }
    return report;
}

RkAgents *rk_stacks_find(RkStacksRequest *request, const RkJobLocation *where, RkProgress progress,
                         GPtrArray *nodes, GError **error)
{
    g_auto(Query) query = {rk_agents_new(progress), request, RK_JOB_FIND};
    g_autoptr(RkMessage) reply = request->cores->len ? NULL : find_and_ask(&query, where, error);
    if (request->cores->len ? !rk_agents_start_local(query.agents, error) : !reply) {
        return NULL;
    }
    if (query.job) {
        g_ptr_array_extend(nodes, query.job->nodes, NULL, NULL);
    } else {
        g_ptr_array_add(nodes, query.agents->local_node);
    }
    return g_steal_pointer(&query.agents);
}

bool rk_stacks_release(RkStacksRequest *request, const RkJobLocation *where, RkProgress progress,
                       GError **error)
{
    g_auto(Query) query = {rk_agents_new(progress), request, RK_JOB_RELEASE};
    g_autoptr(RkMessage) reply = find_and_ask(&query, where, error);
    return reply != NULL;
}
