#include "node/agent/job_discovery.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/agent/run_client.h"
#include "node/launchers/rank_groups.h"
#include "node/target/tcp.h"

#include <string.h>

static json_t *list_links(const RkProcess *process)
{
    json_t *links = json_array();
    g_autoptr(GArray) sockets = process ? rk_tcp_list(process->pid) : NULL;
    for (size_t i = 0; sockets && i < sockets->len; i++) {
        const RkTcpSocket *socket = &g_array_index(sockets, RkTcpSocket, i);
        const RkTcpEnd *near = &socket->near, *far = &socket->far;
        if (far->port && !g_str_equal(near->address, far->address)) {
            json_array_append_new(links,
                                  json_pack("{s:o, s:o, s:s, s:s}", "near",
                                            json_sprintf("%s %u", near->address, near->port), "far",
                                            json_sprintf("%s %u", far->address, far->port), "own",
                                            near->address, "peer", far->address));
        }
    }
    return links;
}

static const char *get_variable(RkProcess *process, const char *name)
{
    return rk_text_intern(rk_environment_get(rk_process_environment(process), name));
}

static const char *get_command(const RkProcess *process)
{
    g_autofree char *line = process->is_locked ? NULL : rk_proc_command_line(process->pid);
    g_autofree char *shown = rk_text_printable(line ? line : process->stat.name);
    return rk_text_intern_printf("%.100s", shown);
}

static json_t *describe_group(const RkRankGroup *group, const char *program)
{
    g_autoptr(RkJob) job = rk_job_from_group(group, program);
    if (job->members->len == 0) {
        return NULL;
    }
    RkProcess *root = group->roots->pdata[0];
    const RkMember *member = job->members->pdata[0];
    return json_pack("{s:s, s:s, s:i, s:o, s:s, s:s*, s:s*, s:b, s:o}", "key", job->key, "launcher",
                     job->launcher, "size", job->size, "ranks", rk_json_from_ranks(group->ranks),
                     "command", get_command(rk_rank_group_program(group)), "slurm_job",
                     get_variable(root, "SLURM_JOB_ID"), "slurm_step",
                     get_variable(root, "SLURM_STEP_ID"), "held",
                     rk_run_client_is_held(member->pid), "links", list_links(group->launcher));
}

static bool is_batch_script(RkProcess *process)
{
    return process->parent && g_str_equal(process->parent->stat.name, "slurmstepd") &&
           get_variable(process, "SLURM_JOB_ID") && !get_variable(process, "SLURM_STEP_ID");
}

json_t *rk_discover_jobs(const char *program)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    g_ptr_array_unref(rk_process_tree_find_locked(tree));
    g_autoptr(GPtrArray) own = rk_process_tree_list_own(tree);
    g_autoptr(GPtrArray) groups = rk_rank_groups_find(own);
    json_t *jobs = json_array();
    RK_FOREACH (const RkRankGroup, group, groups) {
        json_array_append_new(jobs, describe_group(group, program));
    }
    RK_FOREACH (RkProcess, process, own) {
        if (is_batch_script(process)) {
            json_array_append_new(jobs, json_pack("{s:s, s:s, s:i}", "slurm_job",
                                                  get_variable(process, "SLURM_JOB_ID"),
                                                  "slurm_step", "batch", "pid", process->pid));
        }
    }
    return json_pack("{s:s, s:o}", "type", "jobs", "jobs", jobs);
}

// Adds the outermost launchers from @process down.
static void collect_launchers(RkProcess *process, GPtrArray *launchers)
{
    if (rk_process_runs_agent(process)) {
        return;
    }
    if (rk_program_is_command(process->stat.name) && rk_process_is_launcher(process)) {
        g_ptr_array_add(launchers, process);
        return;
    }
    RK_FOREACH (RkProcess, child, process->children) {
        collect_launchers(child, launchers);
    }
}

static GPtrArray *list_launchers(const RkProcessTree *tree, const GArray *pids)
{
    GPtrArray *launchers = g_ptr_array_new();
    RK_FOREACH_VALUE (const pid_t, pid, pids) {
        RkProcess *target = rk_process_tree_find(tree, *pid);
        if (target) {
            collect_launchers(target, launchers);
        }
    }
    g_autoptr(GPtrArray) own = pids->len ? g_ptr_array_new() : rk_process_tree_list_own(tree);
    RK_FOREACH (RkProcess, process, own) {
        if (!g_ptr_array_find(own, process->parent, NULL)) {
            collect_launchers(process, launchers);
        }
    }
    return launchers;
}

static bool check_is_one(const GPtrArray *launchers, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    RK_FOREACH (const RkProcess, launcher, launchers) {
        g_string_append_printf(list, "\n  %d  %s", launcher->pid, get_command(launcher));
    }
    return launchers->len <= 1 ||
           rk_fail(error, RK_ERROR_TARGET,
                   "there are %u jobs; name one by the process id before it:%s", launchers->len,
                   list->str);
}

// In an allocation, mpirun too starts its daemons through srun.
static pid_t find_srun(RkProcess *launcher)
{
    g_autoptr(GPtrArray) subtree = rk_process_list_subtree(launcher);
    RK_FOREACH (const RkProcess, process, subtree) {
        if (g_str_equal(process->stat.name, "srun")) {
            return process->pid;
        }
    }
    return 0;
}

json_t *rk_discover_leads(const GArray *pids, const RkJob *job, GError **error)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    g_ptr_array_unref(rk_process_tree_find_locked(tree));
    if (job) {
        RkProcess *rank = rk_process_tree_find(tree, ((RkMember *)job->members->pdata[0])->pid);
        return json_pack("{s:s, s:s, s:s*, s:o}", "type", "leads", "key", job->key, "slurm_job",
                         rank ? get_variable(rank, "SLURM_JOB_ID") : NULL, "links",
                         list_links(rk_process_tree_find(tree, job->launcher_pid)));
    }
    g_autoptr(GPtrArray) launchers = list_launchers(tree, pids);
    if (!check_is_one(launchers, error)) {
        return NULL;
    }
    RkProcess *launcher = launchers->len ? launchers->pdata[0] : NULL;
    return json_pack("{s:s, s:i, s:i, s:o}", "type", "leads", "launcher",
                     launcher ? launcher->pid : 0, "srun", launcher ? find_srun(launcher) : 0,
                     "links", list_links(launcher));
}
