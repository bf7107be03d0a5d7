#include "front_end/stacks/stacks.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "front_end/agents/report_gather.h"
#include "front_end/storage/report_names.h"
#include "front_end/verdict/from_hosts.h"
#include "front_end/verdict/verdict.h"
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
    const char *type;
    RkFoundJob *job; // Set if it spans hosts.
    GError *detour;  // Why the other hosts that the job may have were not reached.
} Errand;

static void errand_clear(Errand *errand)
{
    rk_found_job_free(errand->job);
    g_clear_error(&errand->detour);
    g_clear_pointer(&errand->agents, rk_agents_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Errand, errand_clear)

static int64_t find_patience_us(const RkStacksRequest *request)
{
    return 2 * request->timeout_us + request->interval_us +
           (request->debuginfod ? DOWNLOAD_PATIENCE_US : LOADING_PATIENCE_US);
}

static json_t *make_question(const Errand *errand)
{
    json_t *message = rk_stacks_request_to_json(errand->request);
    json_object_set_new(message, "type", json_string(errand->type));
    return message;
}

static json_t *ask(const Errand *errand, RkNode *node, GError **error)
{
    return rk_agents_call(errand->agents, node, make_question(errand),
                          find_patience_us(errand->request), error);
}

// Returns this host's answer. With neither that nor an error, the job was found on several hosts.
static json_t *ask_at_home(Errand *errand, GError **error)
{
    RkStacksRequest *request = errand->request;
    RkAgents *agents = errand->agents;
    request->wants_leads = true;
    g_autoptr(json_t) answer =
        rk_agents_add_home(agents, error) ? ask(errand, agents->home, error) : NULL;
    request->wants_leads = false;
    if (!rk_message_is(answer, "leads")) {
        return g_steal_pointer(&answer);
    }
    bool has_ranks = json_object_get(answer, "key") != NULL;
    if (has_ranks || request->pids->len == 0 || rk_message_number(answer, "launcher")) {
        errand->job = rk_search_job(agents, NULL, answer, request->program, &errand->detour);
    }
    if (errand->job) {
        return NULL;
    }
    bool is_specific = rk_message_number(answer, "srun") || agents->nodes->len > 1 ||
                       g_error_matches(errand->detour, RK_ERROR, RK_ERROR_USAGE);
    if (!has_ranks && errand->detour && is_specific) {
        g_propagate_error(error, g_steal_pointer(&errand->detour));
        return NULL;
    }
    if (!json_object_get(answer, "slurm_job") && !agents->hub) {
        g_clear_error(&errand->detour);
    }
    return ask(errand, agents->home, error);
}

// Returns the answer if one agent can give it; else leaves the job's nodes to be asked, or fails.
static json_t *run_errand(Errand *errand, const RkWhere *where, GError **error)
{
    RkStacksRequest *request = errand->request;
    errand->agents->silence_us = MAX(request->timeout_us, LEAST_SILENCE_US);
    json_t *answer = NULL;
    if (where->job || where->hosts) {
        errand->job = rk_search_job(errand->agents, where, NULL, request->program, error);
    } else {
        answer = ask_at_home(errand, error);
    }
    const RkFoundJob *job = errand->job;
    if (!job) {
        return answer;
    }
    request->key = job->key;
    g_array_set_size(request->pids, 0);
    g_array_append_vals(request->pids, &job->script, job->script != 0);
    request->is_part =
        job->key && g_str_equal(errand->type, "stacks") && (!job->held_at || request->no_pause);
    return request->is_part
               ? NULL
               : ask(errand, job->held_at ? job->held_at : job->nodes->pdata[0], error);
}

static RkReport *ask_all(const Errand *errand, GError **error)
{
    const RkFoundJob *job = errand->job;
    RkReportGather gather = {errand->agents, job->placement};
    rk_agents_gather(errand->agents, job->nodes, make_question(errand),
                     find_patience_us(errand->request), rk_report_gather_take, &gather);
    RkReport *report =
        rk_report_gather_finish(&gather, job->size, errand->request->ranks,
                                "no process on the hosts that were asked; it has ended, "
                                "has yet to start, or runs on another host",
                                error);
    g_autofree char *lost = rk_agents_describe_strangers(errand->agents);
    g_autoptr(RkRankSet) none = rk_rank_set_new();
    if (report && lost && report->unreached->items->len == 0) {
        rk_labels_add(report->notes, none, NULL, lost);
    }
    return report;
}

RkReport *rk_stacks_collect(RkStacksRequest *request, const RkWhere *where, RkProgress progress,
                            GError **error)
{
    g_auto(Errand) errand = {rk_agents_new(progress), request, "stacks"};
    g_autoptr(json_t) answer = run_errand(&errand, where, error);
    RkReport *report = errand.job && request->is_part ? ask_all(&errand, error)
                                                      : rk_message_to_report(answer, error);
    if (report && errand.detour) {
        g_autoptr(RkRankSet) absent = rk_labels_ranks(report->unreached, "absent");
        rk_labels_add(
            report->notes, absent, NULL,
            rk_text_intern_printf("not looked for on other hosts: %s", errand.detour->message));
    }
    // A run that holds the job has concluded already, from more than the stacks.
    if (report && !report->outcome) {
        rk_report_conclude(report);
        rk_report_suspect_hosts(report);
    }
    return report;
}

RkAgents *rk_stacks_find(RkStacksRequest *request, const RkWhere *where, RkProgress progress,
                         GPtrArray *nodes, GError **error)
{
    g_auto(Errand) errand = {rk_agents_new(progress), request, "find"};
    g_autoptr(json_t) answer = request->cores->len ? NULL : run_errand(&errand, where, error);
    if (request->cores->len ? !rk_agents_add_home(errand.agents, error) : !answer) {
        return NULL;
    }
    if (errand.job) {
        g_ptr_array_extend(nodes, errand.job->nodes, NULL, NULL);
    } else {
        g_ptr_array_add(nodes, errand.agents->home);
    }
    return g_steal_pointer(&errand.agents);
}

bool rk_stacks_release(RkStacksRequest *request, const RkWhere *where, RkProgress progress,
                       GError **error)
{
    g_auto(Errand) errand = {rk_agents_new(progress), request, "release"};
    g_autoptr(json_t) answer = run_errand(&errand, where, error);
    return answer != NULL;
}
