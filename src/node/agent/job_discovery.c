#include "node/agent/job_discovery.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/agent/run_client.h"
#include "node/launchers/launcher_sockets.h"
#include "node/launchers/rank_groups.h"
#include "node/launchers/shell_step.h"
#include "node/launchers/slurm.h"

#include <string.h>

static RkTcpLink *add_link(const RkTcpSocket *socket, GPtrArray **links)
{
    const RkTcpEnd *near = &socket->near, *far = &socket->far;
    RkTcpLink *link = rk_schema_list_add(&rk_tcp_link_schema, links);
    *link = (RkTcpLink){rk_text_intern(near->address), rk_text_intern(far->address),
                        rk_text_intern_printf("%s %u", near->address, near->port),
                        rk_text_intern_printf("%s %u", far->address, far->port)};
    return link;
}

// Adds the TCP connections of @launcher, which may be NULL, to other hosts.
static void add_links(const RkProcessTree *tree, RkProcess *launcher, GPtrArray **links)
{
    g_autoptr(GArray) sockets = launcher ? rk_launcher_list_sockets(tree, launcher) : NULL;
    for (size_t i = 0; sockets && i < sockets->len; i++) {
        add_link(&g_array_index(sockets, RkTcpSocket, i), links);
    }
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

static bool is_batch_script(RkProcess *process)
{
    return process->parent && g_str_equal(process->parent->stat.name, "slurmstepd") &&
           get_variable(process, "SLURM_JOB_ID") && !get_variable(process, "SLURM_STEP_ID");
}

// A process that has come by ssh, or that salloc's command has started, is in no step.
static const char *find_step(RkProcess *process)
{
    const char *id = get_variable(process, "SLURM_STEP_ID");
    while (!id && process && !is_batch_script(process)) {
        process = process->parent;
    }
    return process ? rk_slurm_step_name(id) : NULL;
}

static void add_group(const RkProcessTree *tree, const RkRankGroup *group, const char *program,
                      RkJobList *list)
{
    g_autoptr(RkJob) job = rk_job_from_group(group, program);
    if (job->members->len == 0) {
        return;
    }
    RkProcess *root = group->roots->pdata[0];
    const RkMember *member = job->members->pdata[0];
    RkJobPart *part = rk_schema_list_add(&rk_job_part_schema, &list->parts);
    *part = (RkJobPart){
        .key = rk_text_intern(job->key),
        .launcher = rk_text_intern(job->launcher),
        .command = get_command(rk_rank_group_program(group)),
        .program = rk_process_program((RkProcess *)rk_rank_group_program(group)),
        .slurm_job = get_variable(root, "SLURM_JOB_ID"),
        .slurm_step = find_step(root),
        .use = rk_group_step_use(group),
        .pid = group->launcher ? group->launcher->pid : root->pid,
        .size = job->size,
        .ranks = rk_rank_set_copy(group->ranks),
        .is_held = rk_run_client_is_held(member->pid),
    };
    add_links(tree, group->launcher, &part->links);
    RkTcpSocket login;
    if (group->launcher && rk_launcher_find_ssh_socket(group->launcher, &login)) {
        // Its far end may as well be the user's own computer.
        add_link(&login, &part->links)->far_address = NULL;
    }
}

RkMessage *rk_discover_jobs(const char *program)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    g_ptr_array_unref(rk_process_tree_find_locked(tree));
    g_autoptr(GPtrArray) own = rk_process_tree_list_own(tree);
    g_autoptr(GPtrArray) groups = rk_rank_groups_find(own);
    RkJobList list = {0};
    RK_FOREACH (const RkRankGroup, group, groups) {
        add_group(tree, group, program, &list);
    }
    RK_FOREACH (RkProcess, process, own) {
        if (is_batch_script(process)) {
            RkJobPart *part = rk_schema_list_add(&rk_job_part_schema, &list.parts);
            *part = (RkJobPart){.slurm_job = get_variable(process, "SLURM_JOB_ID"),
                                .slurm_step = find_step(process),
                                .use = rk_shell_step_use(process),
                                .script = process->pid};
        }
    }
    return rk_message_pack_and_clear(&rk_job_list_schema, &list);
}

// Adds the outermost launchers from @process down.
static void collect_launchers(RkProcess *process, GPtrArray *launchers)
{
    if (rk_process_runs_agent(process)) {
        return;
    }
    bool is_command = rk_program_is_command(process->stat.name) && rk_process_is_launcher(process);
    size_t before = launchers->len;
    if (!is_command || rk_program_is_shell(rk_process_program(process))) {
        RK_FOREACH (RkProcess, child, process->children) {
            collect_launchers(child, launchers);
        }
    }
    // A script with a launcher's name stands for the launcher in it, unless it runs several.
    if (is_command && launchers->len - before < 2) {
        g_ptr_array_set_size(launchers, (int)before);
        g_ptr_array_add(launchers, process);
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

static void drop_shell_starters(GPtrArray *launchers)
{
    for (size_t i = launchers->len; i-- > 0 && launchers->len > 1;) {
        if (rk_launcher_starts_shell(launchers->pdata[i])) {
            g_ptr_array_remove_index(launchers, i);
        }
    }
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

RkMessage *rk_discover_hints(const GArray *pids, const RkJob *job, GError **error)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    g_ptr_array_unref(rk_process_tree_find_locked(tree));
    RkJobHints hints = {0};
    if (job) {
        RkProcess *rank = rk_process_tree_find(tree, ((RkMember *)job->members->pdata[0])->pid);
        hints.key = rk_text_intern(job->key);
        hints.slurm_job = rank ? get_variable(rank, "SLURM_JOB_ID") : NULL;
        add_links(tree, rk_process_tree_find(tree, job->launcher_pid), &hints.links);
        return rk_message_pack_and_clear(&rk_job_hints_schema, &hints);
    }
    g_autoptr(GPtrArray) launchers = list_launchers(tree, pids);
    drop_shell_starters(launchers);
    if (!check_is_one(launchers, error)) {
        return NULL;
    }
    if (launchers->len > 0) {
        RkProcess *launcher = launchers->pdata[0];
        hints.launcher = launcher->pid;
        hints.srun = find_srun(launcher);
        add_links(tree, launcher, &hints.links);
    }
    return rk_message_pack_and_clear(&rk_job_hints_schema, &hints);
}
