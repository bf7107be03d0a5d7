#include "node/launchers/rank_groups.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/family_search.h"
#include "node/launchers/rank_choice.h"

static void group_free(gpointer data)
{
    RkRankGroup *group = data;
    rk_rank_set_free(group->ranks);
    g_ptr_array_unref(group->roots);
    g_ptr_array_unref(group->strays);
    g_free(group);
}

// Returns the launcher's process that has started @daemon, perhaps through wrappers; or NULL.
static RkProcess *find_daemons_starter(const RkProcess *daemon, const RkLauncher *kind)
{
    RkProcess *above = daemon->parent;
    if (!above || rk_program_is_launcher(above->stat.name)) {
        return above;
    }
    while (above && !rk_program_is_launcher(above->stat.name) && rk_process_is_wrapper(above)) {
        above = above->parent;
    }
    return above && (rk_text_matches(above->stat.name, kind->commands) ||
                     rk_text_matches(above->stat.name, kind->daemons))
               ? above
               : NULL;
}

static RkProcess *find_launcher(const RkProcess *root, const RkLauncher *kind)
{
    RkProcess *launcher = root->starter ? root->starter : root->parent;
    RkProcess *starter;
    while (launcher && !kind->is_remote && rk_text_matches(launcher->stat.name, kind->daemons) &&
           (starter = find_daemons_starter(launcher, kind))) {
        launcher = starter;
    }
    return launcher;
}

static bool is_fork_of_rank(const RkRankGroup *group, RkProcess *process)
{
    RK_FOREACH (RkProcess, root, group->roots) {
        if (root->stat.first_stack == process->stat.first_stack &&
            root->parent != process->parent &&
            rk_identity_equal(rk_process_own_identity(root), rk_process_own_identity(process))) {
            return true;
        }
    }
    return false;
}

static void place_root(GPtrArray *groups, RkProcess *root, const RkIdentity *identity)
{
    RkProcess *launcher = find_launcher(root, identity->launcher);
    RkRankGroup *home = NULL;
    RK_FOREACH (RkRankGroup, group, groups) {
        if (group->identity.launcher != identity->launcher ||
            group->identity.job_id != identity->job_id || group->identity.size != identity->size) {
            continue;
        }
        bool is_taken = rk_rank_set_contains(group->ranks, identity->rank);
        if (is_taken && is_fork_of_rank(group, root)) {
            g_ptr_array_add(group->strays, root);
            return;
        }
        // Two runs can share an id, such as torchrun's default port, so the launcher comes first.
        if (!is_taken && (group->launcher == launcher || (identity->job_id && !home))) {
            home = group;
        }
    }
    if (!home) {
        home = g_new(RkRankGroup, 1);
        *home = (RkRankGroup){*identity, launcher, rk_rank_set_new(), g_ptr_array_new(),
                              g_ptr_array_new()};
        g_ptr_array_add(groups, home);
    }
    rk_rank_set_add(home->ranks, identity->rank);
    g_ptr_array_add(home->roots, root);
}

static bool only_launches(const RkRankGroup *group, GHashTable *outer_roots)
{
    RK_FOREACH (RkProcess, root, group->roots) {
        if (!g_hash_table_contains(outer_roots, root) && !rk_process_is_launcher(root)) {
            return false;
        }
    }
    return true;
}

GPtrArray *rk_rank_groups_find(const GPtrArray *processes)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) outer_roots = g_hash_table_new(NULL, NULL);
    rk_families_mark(processes);
    RK_FOREACH (RkProcess, process, processes) {
        const RkIdentity *identity = rk_process_own_identity(process);
        if (identity && !rk_process_runs_agent(process)) {
            place_root(groups, process, identity);
            RkProcess *outer = rk_process_find_rank_root(process->parent);
            g_hash_table_add(outer_roots, outer && !outer->spawned.launcher ? outer : NULL);
        }
    }
    for (size_t i = groups->len; i-- > 0;) {
        if (only_launches(groups->pdata[i], outer_roots)) {
            g_ptr_array_remove_index(groups, i);
        }
    }
    return groups;
}

RkProcess *rk_choose_program(const GPtrArray *subtree, const char *program)
{
    RkProcess *first = NULL;
    RK_FOREACH (RkProcess, process, subtree) {
        if (rk_rank_choice_may_be_rank((RkRankChoice){program}, process)) {
            // A wrapper that we do not know, such as a Python script, comes first but has no MPI.
            if (program || (subtree->len > 1 && rk_process_has_mpi(process))) {
                return process;
            }
            first = first ? first : process;
        }
    }
    return first ? first : program ? NULL : subtree->pdata[0];
}

const RkProcess *rk_rank_group_program(const RkRankGroup *group)
{
    g_autoptr(GPtrArray) subtree = rk_process_list_subtree(group->roots->pdata[0]);
    return rk_choose_program(subtree, NULL);
}

const char *rk_rank_group_key(const RkRankGroup *group)
{
    return rk_identity_job_key(&group->identity,
                               ((RkProcess *)group->roots->pdata[0])->stat.parent);
}
