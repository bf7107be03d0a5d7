#include "node/launchers/job.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/shell_step.h"
#include "node/runtimes/environment.h"
#include "node/target/obstacle.h"
#include "node/target/tcp.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    RkProcessTree *tree;
    GPtrArray *targets; // RkProcess: those that the user named.
    GPtrArray *scope;   // RkProcess: those and their descendants.
    const char *program, *key;
} Search;

static void member_free(gpointer member)
{
    g_array_unref(((RkMember *)member)->children);
    g_free(member);
}

RkJob *rk_job_new(const RkLauncher *launcher, uint32_t size)
{
    RkJob *job = g_new(RkJob, 1);
    *job = (RkJob){launcher ? rk_text_intern(launcher->name) : NULL, size,
                   g_ptr_array_new_with_free_func(member_free), rk_labels_new()};
    return job;
}

void rk_job_free(RkJob *job)
{
    if (job) {
        g_ptr_array_unref(job->members);
        rk_labels_free(job->missing);
        g_free(job);
    }
}

RkMember *rk_job_add_member(RkJob *job, uint32_t rank, pid_t pid)
{
    RkMember *member = g_new(RkMember, 1);
    *member = (RkMember){rank, pid, g_array_new(false, false, sizeof(pid_t))};
    g_ptr_array_add(job->members, member);
    job->size = MAX(job->size, rank + 1);
    return member;
}

// Lightning's rank 0 is the parent of the other ranks, and those are no part of it.
static GPtrArray *list_own_processes(RkProcess *root)
{
    GPtrArray *subtree = rk_process_list_subtree(root);
    for (size_t i = subtree->len; root->spawned.launcher && i-- > 0;) {
        if (rk_process_find_rank_root(subtree->pdata[i]) != root) {
            g_ptr_array_remove_index(subtree, i);
        }
    }
    return subtree;
}

static RkMember *add_member(RkJob *job, uint32_t rank, RkProcess *root, const char *program)
{
    g_autoptr(GPtrArray) subtree = list_own_processes(root);
    RkProcess *chosen = rk_choose_program(subtree, program);
    job->size = MAX(job->size, rank + 1);
    if (!chosen) {
        g_autofree char *reason =
            g_strdup_printf("no process of it is %s; check --program", program);
        rk_labels_add_rank_cause(job->missing, rank, RK_UNREACHED_ABSENT, reason);
        return NULL;
    }
    RkMember *member = rk_job_add_member(job, rank, chosen->pid);
    RK_FOREACH (RkProcess, process, subtree) {
        if (!rk_process_is_within(chosen, process) && process->stat.state != 'Z' &&
            (rk_process_is_within(process, chosen) || !rk_process_is_wrapper(process))) {
            g_array_append_val(member->children, process->pid);
        }
    }
    return member;
}

// A rank's number is in its environment, which cannot be read if the rank has exited, has its
// memory locked, or is another user's.
static void explain_missing(RkJob *job, const RkRankGroup *group)
{
    g_autoptr(RkRankSet) missing = rk_rank_set_new();
    rk_rank_set_add_range(missing, 0, job->size - 1);
    rk_rank_set_remove_all(missing, group->ranks);
    if (rk_rank_set_is_empty(missing)) {
        return;
    }
    const RkProcess *parent = ((RkProcess *)group->roots->pdata[0])->parent;
    g_autoptr(GPtrArray) opaque = g_ptr_array_new();
    for (size_t i = 0; parent && parent->parent && i < parent->children->len; i++) {
        if (g_bytes_get_size(rk_process_environment(parent->children->pdata[i])) == 0) {
            g_ptr_array_add(opaque, parent->children->pdata[i]);
        }
    }
    if (opaque->len == rk_rank_set_count(missing)) {
        const RkProcess *first = opaque->pdata[0];
        RkObstacle obstacle = first->is_locked ? rk_obstacle_from_lock(first->pid)
                                               : rk_obstacle_from_refusal(first->pid);
        rk_labels_add_cause(job->missing, missing, obstacle.cause, obstacle.reason);
    } else {
        job->is_part = true;
        rk_labels_add_cause(
            job->missing, missing, RK_UNREACHED_ABSENT,
            "no process on this host; it has ended, has yet to start, or runs on another "
            "host, which --hosts or --job would reach");
    }
}

// Programs assign to RANK themselves, unlike to an MPI launcher's variables.
static bool may_have_changed_rank(RkProcess *root)
{
    return !root->spawned.launcher &&
           g_str_equal(rk_process_own_identity(root)->launcher->rank, "RANK") &&
           rk_environment_is_overwritten(rk_process_environment(root));
}

RkJob *rk_job_from_group(const RkRankGroup *group, const char *program)
{
    RkJob *job = rk_job_new(group->identity.launcher, group->identity.size);
    job->key = rk_rank_group_key(group);
    job->launcher_pid = group->launcher ? group->launcher->pid : 0;
    RK_FOREACH (RkProcess, root, group->roots) {
        uint32_t rank = rk_process_own_identity(root)->rank;
        RkMember *member = add_member(job, rank, root, program);
        if (may_have_changed_rank(root)) {
            job->note = rk_text_intern("numbered by the present value of RANK, since a process "
                                       "title has overwritten the launcher's");
        }
        RK_FOREACH (RkProcess, stray, group->strays) {
            if (member && rk_process_own_identity(stray)->rank == rank) {
                g_array_append_val(member->children, stray->pid);
            }
        }
    }
    return job;
}

static RkJob *job_from_group(const Search *search, const RkRankGroup *group)
{
    RkJob *job = rk_job_from_group(group, search->program);
    bool is_whole = true;
    RK_FOREACH (RkProcess, root, group->roots) {
        is_whole = is_whole && !g_ptr_array_find(search->targets, root, NULL);
    }
    if (is_whole) {
        explain_missing(job, group);
    }
    return job;
}

// Tests whether naming its launcher would select @group alone. The ranks of a launcher that has
// gone are init's, and MPI_Comm_spawn gives one launcher two jobs.
static bool has_own_launcher(const RkRankGroup *group, const GPtrArray *groups)
{
    if (!group->launcher || !group->launcher->parent) {
        return false;
    }
    RK_FOREACH (const RkRankGroup, other, groups) {
        if (other != group && rk_process_is_within(other->roots->pdata[0], group->launcher)) {
            return false;
        }
    }
    return true;
}

static RkJob *choose_group(const Search *search, const GPtrArray *groups, GError **error)
{
    if (groups->len == 1) {
        return job_from_group(search, groups->pdata[0]);
    }
    g_autoptr(GString) list = g_string_new(NULL);
    RK_FOREACH (const RkRankGroup, group, groups) {
        g_autoptr(GString) ids = g_string_new(NULL);
        bool has_launcher = has_own_launcher(group, groups);
        for (size_t i = 0; i < (has_launcher ? 1 : group->roots->len); i++) {
            const RkProcess *named = has_launcher ? group->launcher : group->roots->pdata[i];
            g_string_append_printf(ids, " %d", named->pid);
        }
        const RkProcess *program = rk_rank_group_program(group);
        g_autofree char *command =
            program->is_locked ? g_strdup(program->stat.name) : rk_proc_command_line(program->pid);
        g_autofree char *shown = rk_text_printable(command ? command : "");
        g_string_append_printf(list, "\n %s  %s, %u rank%s: %.100s", ids->str,
                               group->identity.launcher->name, group->roots->len,
                               group->roots->len == 1 ? "" : "s", shown);
    }
    g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                "there are %u jobs; name one by the process ids before it:%s", groups->len,
                list->str);
    return NULL;
}

// A shell that runs a program is kept if there is no other job.
static void drop_shell_steps(GPtrArray *groups)
{
    bool has_job = false;
    RK_FOREACH (const RkRankGroup, group, groups) {
        has_job = has_job || rk_group_step_use(group) == RK_STEP_JOB;
    }
    for (size_t i = groups->len; i-- > 0;) {
        if (rk_group_step_use(groups->pdata[i]) >
            (has_job ? RK_STEP_JOB : RK_STEP_SHELL_WITH_PROGRAM)) {
            g_ptr_array_remove_index(groups, i);
        }
    }
}

// Drops the shell of an interactive allocation that Rankle itself was started from, and other
// shells unless the job is named by its key.
static GPtrArray *find_groups(const Search *search, const GPtrArray *processes)
{
    GPtrArray *groups = rk_rank_groups_find(processes);
    for (size_t i = groups->len; i-- > 0;) {
        const RkRankGroup *group = groups->pdata[i];
        if (group->roots->len == 1 &&
            rk_process_tree_holds_us(search->tree, group->roots->pdata[0])) {
            g_ptr_array_remove_index(groups, i);
        }
    }
    if (!search->key) {
        drop_shell_steps(groups);
    }
    return groups;
}

static GPtrArray *find_own_groups(const Search *search)
{
    g_autoptr(GPtrArray) own = rk_process_tree_list_own(search->tree);
    return find_groups(search, own);
}

// Tests whether @command, such as srun, is in charge of a job whose ranks a daemon started.
static bool commands_group(const RkProcess *command, const RkRankGroup *group, bool *is_certain)
{
    RkProcess *root = group->roots->pdata[0];
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        const RkLauncher *kind = root->identities[i].launcher;
        if (kind && kind->is_remote && rk_text_matches(command->stat.name, kind->commands)) {
            const char *port =
                kind->port ? rk_environment_get(root->environment, kind->port) : NULL;
            *is_certain = port != NULL;
            return !port || rk_tcp_has_port(command->pid, strtoul(port, NULL, 10));
        }
    }
    return false;
}

static RkJob *find_commanded_job(const Search *search, const RkProcess *command, GError **error)
{
    g_autoptr(GPtrArray) groups = find_own_groups(search);
    g_autoptr(GPtrArray) commanded = g_ptr_array_new();
    bool is_certain = false;
    RK_FOREACH (RkRankGroup, group, groups) {
        RK_FOREACH (const RkProcess, process, search->scope) {
            if (commands_group(process, group, &is_certain)) {
                g_ptr_array_add(commanded, group);
                break;
            }
        }
    }
    if (commanded->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_ABSENT,
                    "%s (process %d) has no ranks on this host; if they run on others, name those "
                    "with --hosts or --job",
                    command->stat.name, command->pid);
        return NULL;
    }
    RkJob *job = choose_group(search, commanded, error);
    if (job && !is_certain) {
        job->note =
            rk_text_intern_printf("taken to be the job of process %d, since it is your only "
                                  "%s job on this host",
                                  command->pid, job->launcher);
    }
    return job;
}

// Adds the programs under @process, past any shells, to @programs.
static void collect_programs(RkProcess *process, const char *program, GPtrArray *programs)
{
    if (program ? rk_process_is_named(process, program) : !rk_process_is_wrapper(process)) {
        g_ptr_array_add(programs, process);
        return;
    }
    RK_FOREACH (RkProcess, child, process->children) {
        collect_programs(child, program, programs);
    }
}

// Processes inside ranks keep those ranks' numbers. Any others are numbered in order.
static RkJob *job_from_plain_tree(const Search *search)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    RK_FOREACH (RkProcess, target, search->targets) {
        size_t before = programs->len;
        collect_programs(target, search->program, programs);
        if (programs->len == before) {
            g_ptr_array_add(programs, target);
        }
    }
    g_autoptr(RkRankSet) inherited = rk_rank_set_new();
    g_autoptr(GPtrArray) identities = g_ptr_array_new();
    RK_FOREACH (RkProcess, process, programs) {
        RkProcess *root = rk_process_find_rank_root(process);
        if (root && !rk_process_tree_holds_us(search->tree, root)) {
            g_ptr_array_add(identities, (gpointer)rk_process_own_identity(root));
            rk_rank_set_add(inherited, rk_process_own_identity(root)->rank);
        }
    }
    const RkIdentity **known = rk_rank_set_count(inherited) == programs->len
                                   ? (const RkIdentity **)identities->pdata
                                   : NULL;
    RkJob *job = known ? rk_job_new(known[0]->launcher, known[0]->size) : rk_job_new(NULL, 0);
    for (size_t i = 0; i < programs->len; i++) {
        add_member(job, known ? known[i]->rank : i, programs->pdata[i], search->program);
    }
    return job;
}

static bool is_under_launcher(const Search *search, const RkProcess *process)
{
    for (RkProcess *above = process->parent; g_ptr_array_find(search->scope, above, NULL);
         above = above->parent) {
        if (rk_process_is_launcher(above)) {
            return true;
        }
    }
    return false;
}

// Under --cleanenv, Apptainer keeps the launcher's variables in none of its processes. The order of
// the processes is no guide: a rank may have ended, and other ranks may run on other hosts.
static bool check_for_unnumbered_ranks(const Search *search, GError **error)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    RK_FOREACH (RkProcess, process, search->scope) {
        if (rk_process_is_container_parent(process) && is_under_launcher(search, process) &&
            !rk_process_is_container_parent(process->parent)) {
            g_autoptr(GPtrArray) subtree = rk_process_list_subtree(process);
            RkProcess *chosen = rk_choose_program(subtree, search->program);
            g_ptr_array_add(programs, chosen ? chosen : process);
        }
    }
    g_autoptr(GString) ids = g_string_new(NULL);
    RK_FOREACH (const RkProcess, program, programs) {
        g_string_append_printf(ids, " %d", program->pid);
    }
    return programs->len == 0 ||
           rk_fail(error, RK_ERROR_TARGET,
                   "the ranks' numbers are unknown, since their containers have none of the "
                   "launcher's variables, as under --cleanenv. Start the job with `rankle run` or "
                   "`rankle debug`, which pass the numbers in. Or name these processes, which are "
                   "then numbered in the order that you give:%s",
                   ids->str);
}

static RkJob *find_from_targets(const Search *search, GError **error)
{
    g_autoptr(GPtrArray) groups = find_groups(search, search->scope);
    if (groups->len > 0) {
        return choose_group(search, groups, error);
    }
    if (!check_for_unnumbered_ranks(search, error)) {
        return NULL;
    }
    RK_FOREACH (RkProcess, process, search->scope) {
        bool is_readable = g_bytes_get_size(rk_process_environment(process)) > 0;
        if (is_readable && rk_process_is_launcher(process)) {
            return find_commanded_job(search, process, error);
        }
    }
    return job_from_plain_tree(search);
}

static RkJob *find_only_job(const Search *search, GError **error)
{
    g_autoptr(GPtrArray) groups = find_own_groups(search);
    for (size_t i = groups->len; search->key && i-- > 0;) {
        if (rk_rank_group_key(groups->pdata[i]) != search->key) {
            g_ptr_array_remove_index(groups, i);
        }
    }
    if (groups->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_ABSENT,
                    "no parallel job of yours runs on this host; name --job, --hosts, a process id "
                    "or core files");
        return NULL;
    }
    return choose_group(search, groups, error);
}

static bool add_targets(Search *search, const GArray *pids, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        RkProcess *target = rk_process_tree_find(search->tree, pid);
        if (!target) {
            return rk_fail(error, RK_ERROR_TARGET,
                           "there is no process %d on this host; with no argument Rankle looks "
                           "for your job",
                           pid);
        }
        if (!g_hash_table_contains(seen, target)) {
            g_ptr_array_add(search->targets, target);
        }
        g_autoptr(GPtrArray) subtree = rk_process_list_subtree(target);
        RK_FOREACH (RkProcess, process, subtree) {
            if (g_hash_table_add(seen, process)) {
                g_ptr_array_add(search->scope, process);
            }
        }
    }
    return true;
}

static int compare_members(gconstpointer a, gconstpointer b)
{
    return (int)(*(RkMember *const *)a)->rank - (int)(*(RkMember *const *)b)->rank;
}

// A hung file system may leave every rank's memory locked. Then no process can be recognised as a
// rank.
static void mention_locked(const Search *search, const GPtrArray *locked, GError **error)
{
    RK_FOREACH (RkProcess, process, locked) {
        if (search->scope->len == 0 || g_ptr_array_find(search->scope, process, NULL)) {
            g_prefix_error(error, "%s. Among the processes that can be read, ",
                           rk_obstacle_from_lock(process->pid).reason);
            return;
        }
    }
}

RkJob *rk_job_find(const GArray *pids, const char *key, const char *program, GError **error)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    g_autoptr(GPtrArray) scope = g_ptr_array_new();
    Search search = {tree, targets, scope, program, key};
    if (!add_targets(&search, pids, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) locked = rk_process_tree_find_locked(tree);
    RkJob *job = pids->len ? find_from_targets(&search, error) : find_only_job(&search, error);
    if (job) {
        g_ptr_array_sort(job->members, compare_members);
    } else {
        mention_locked(&search, locked, error);
    }
    return job;
}
