#include "node/watch/process_table.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/family.h"
#include "node/launchers/rank_choice.h"

#include <errno.h>

static void watched_free(gpointer data)
{
    RkWatched *process = data;
    g_clear_pointer(&process->ledger, rk_ledger_reader_free);
    g_clear_pointer(&process->tracebacks, g_ptr_array_unref);
    g_free(process);
}

static void job_free(gpointer data)
{
    RkWatchedJob *job = data;
    g_ptr_array_unref(job->processes);
    g_free(job->id);
    g_free(job);
}

RkProcessTable *rk_process_table_new(const char *program, pid_t front_end, bool traces)
{
    RkProcessTable *table = g_new(RkProcessTable, 1);
    *table = (RkProcessTable){traces ? rk_tracer_new() : NULL,
                              g_strdup(program),
                              front_end,
                              g_ptr_array_new_with_free_func(job_free),
                              g_hash_table_new(NULL, NULL),
                              g_hash_table_new(NULL, NULL),
                              .leavers = g_hash_table_new(NULL, NULL)};
    return table;
}

void rk_process_table_free(RkProcessTable *table)
{
    g_clear_pointer(&table->tracer, rk_tracer_free);
    g_free(table->program);
    g_ptr_array_unref(table->jobs);
    g_hash_table_unref(table->by_pid);
    g_hash_table_unref(table->key_counts);
    g_hash_table_unref(table->leavers);
    g_free(table);
}

RkWatched *rk_process_table_find(const RkProcessTable *table, pid_t pid)
{
    return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

RkWatchedJob *rk_process_table_find_job(const RkProcessTable *table, const char *id)
{
    RK_FOREACH (RkWatchedJob, job, table->jobs) {
        if (g_strcmp0(job->id, id) == 0) {
            return job;
        }
    }
    return NULL;
}

bool rk_watched_job_is_live(const RkWatchedJob *job)
{
    RK_FOREACH (const RkWatched, process, job->processes) {
        if (!process->has_ended) {
            return true;
        }
    }
    return false;
}

bool rk_watched_job_is_parallel(const RkWatchedJob *job)
{
    return !job->has_spawned && (job->identity.launcher || job->identity.size > 1);
}

// A launcher that starts a rank anew, as torchrun does after a failure, has begun another job.
static bool has_room(const RkWatchedJob *job, uint32_t rank, pid_t root)
{
    RK_FOREACH (const RkWatched, process, job->processes) {
        if (process->rank == rank && process->root != root) {
            return false;
        }
    }
    return true;
}

// All hosts make the same id, because they see the jobs that share a key, such as restarts, in the
// same order.
static char *make_id(RkProcessTable *table, const RkIdentity *identity, pid_t launcher_pid)
{
    const char *key = identity->launcher || identity->size > 1
                          ? rk_identity_job_key(identity, launcher_pid)
                          : rk_text_intern(g_get_host_name());
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(table->key_counts, key)) + 1;
    g_hash_table_insert(table->key_counts, (gpointer)key, GUINT_TO_POINTER(count));
    return g_strdup_printf("%s #%u", key, count);
}

// @root is the process at which a launcher gave @identity, or NULL if none that we know did.
static void place(RkProcessTable *table, RkWatched *process, const RkIdentity *identity,
                  pid_t launcher_pid, RkProcess *root)
{
    process->job = NULL;
    process->rank = identity->rank;
    RK_FOREACH (RkWatchedJob, job, table->jobs) {
        const RkIdentity *known = &job->identity;
        // Under srun each of a host's nodes or steps has a parent of its own, but they share an id.
        bool is_remote = identity->launcher && identity->launcher->is_remote && identity->job_id;
        if ((identity->launcher || identity->size > 1) && !job->family &&
            known->launcher == identity->launcher && known->job_id == identity->job_id &&
            known->size == identity->size && (job->launcher_pid == launcher_pid || is_remote) &&
            has_room(job, process->rank, process->root)) {
            process->job = job;
        }
    }
    if (!process->job) {
        process->job = g_new(RkWatchedJob, 1);
        *process->job = (RkWatchedJob){make_id(table, identity, launcher_pid), *identity,
                                       launcher_pid, g_ptr_array_new_with_free_func(watched_free),
                                       .since_us = process->since_us};
        process->job->launcher = root ? rk_job_launcher_find(root)
                                      : (RkJobLauncher){identity->size > 1 ? 0 : process->pid};
        g_ptr_array_add(table->jobs, process->job);
    }
    g_ptr_array_add(process->job->processes, process);
    table->largest_size = MAX(table->largest_size, MAX(identity->size, identity->rank + 1));
}

static void take_from_job(RkWatched *process)
{
    guint at = 0;
    g_ptr_array_find(process->job->processes, process, &at);
    g_ptr_array_steal_index(process->job->processes, at);
}

static void move(RkProcessTable *table, RkWatched *process, const RkIdentity *identity,
                 pid_t launcher_pid, RkProcess *root)
{
    take_from_job(process);
    place(table, process, identity, launcher_pid, root);
}

static RkRankChoice make_choice(const RkProcessTable *table, const RkProcessTree *tree)
{
    return (RkRankChoice){table->program, rk_process_tree_find(tree, table->front_end)};
}

static bool is_child_of_rank(const RkProcessTable *table, const RkProcess *process,
                             const RkProcess *root)
{
    while (process != root && (process = process->parent)) {
        if (rk_process_table_find(table, process->pid)) {
            return true;
        }
    }
    return false;
}

static RkWatched *admit(RkProcessTable *table, RkProcess *process, RkProcess *root)
{
    // Without a launcher, the shell that runs a program decides what its failure means.
    const RkProcess *top = root ? root : process;
    bool is_launch = process->stat.parent == table->front_end;
    RkWatched *watched = g_new(RkWatched, 1);
    *watched = (RkWatched){
        .pid = process->pid,
        .root = root || is_launch ? top->pid : top->stat.parent,
        .since_us = g_get_monotonic_time(),
        .is_traced = table->tracer && rk_tracer_add(table->tracer, process->pid),
    };
    place(table, watched, root ? rk_process_own_identity(root) : &(RkIdentity){.size = 1},
          top->stat.parent, root);
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(watched->pid), watched);
    return watched;
}

bool rk_process_table_is_users_program(RkProcessTable *table, pid_t pid)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(pid);
    RkProcess *process = rk_process_tree_find(tree, pid);
    return process && rk_rank_choice_is_users_program(make_choice(table, tree), process);
}

RkWatched *rk_process_table_admit(RkProcessTable *table, pid_t pid, RkAdmission admission)
{
    RkWatched *known = rk_process_table_find(table, pid);
    if (known && admission == RK_ADMIT_ALWAYS) {
        return known;
    }
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(pid);
    RkProcess *process = rk_process_tree_find(tree, pid);
    if (!process || (admission == RK_ADMIT_IF_RANK &&
                     !rk_rank_choice_may_be_rank(make_choice(table, tree), process))) {
        if (known) {
            rk_process_table_dismiss(table, known); // It has become a shell or a launcher.
        }
        return NULL;
    }
    RkProcess *root = rk_rank_choice_find_root(make_choice(table, tree), process);
    if (known) {
        known->faults = (RkFaultLog){0};
        // A scan may have met it between a launcher's fork and the exec that makes it a rank.
        if (root && !rk_watched_job_is_parallel(known->job)) {
            known->root = root->pid;
            move(table, known, rk_process_own_identity(root), root->stat.parent, root);
        }
        return known;
    }
    if (process->stat.has_no_program && process->stat.state != 'Z') {
        return NULL;
    }
    return admission == RK_ADMIT_ALWAYS || !is_child_of_rank(table, process, root)
               ? admit(table, process, root)
               : NULL;
}

// The starter may have given its children a launcher's variables, and be a rank itself.
static RkWatchedJob *find_family_job(const RkProcessTable *table, const RkFamily *family,
                                     const char *name, const RkWatched *process)
{
    RkWatchedJob *found = NULL;
    RK_FOREACH (RkWatchedJob, job, table->jobs) {
        bool is_of_children = job->identity.launcher && job->launcher_pid == process->pid &&
                              job->identity.size == family->size;
        if ((job->family == name || is_of_children) &&
            has_room(job, process->rank, process->root)) {
            found = job;
        }
    }
    return found;
}

// The size may not be known yet, so it is no part of the id.
static RkWatchedJob *obtain_family_job(RkProcessTable *table, const RkFamily *family,
                                       const RkWatched *process)
{
    RkWatchedJob *outer = family->starter->job;
    // A starter that has started no rank may have peers, which its own parent has started.
    bool is_peer = process == family->starter && !outer->has_spawned;
    const char *name = outer->family ? outer->family
                       : is_peer     ? rk_text_intern_printf("%d", outer->launcher_pid)
                                     : rk_text_intern(outer->id);
    outer->has_spawned = !outer->family;
    RkWatchedJob *job = find_family_job(table, family, name, process);
    if (!job) {
        RkIdentity identity = {rk_family_launcher(), .job_id = outer->identity.job_id};
        job = g_new(RkWatchedJob, 1);
        *job = (RkWatchedJob){make_id(table, &identity, 0),
                              identity,
                              family->starter->pid,
                              g_ptr_array_new_with_free_func(watched_free),
                              .family = name,
                              .launcher = outer->launcher,
                              .since_us = g_get_monotonic_time()};
        g_ptr_array_add(table->jobs, job);
    }
    return job;
}

RkWatched *rk_process_table_add_spawned(RkProcessTable *table, const RkFamily *family, pid_t pid,
                                        uint32_t rank)
{
    RkWatched *process = rk_process_table_find(table, pid);
    if (!process) {
        process = g_new(RkWatched, 1);
        *process = (RkWatched){.pid = pid,
                               .since_us = g_get_monotonic_time(),
                               .is_traced = table->tracer && rk_tracer_add(table->tracer, pid)};
        g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), process);
    }
    bool is_placed =
        process->job && (process->job->family ||
                         (process->rank == rank && process->job->identity.size == family->size));
    process->rank = rank;
    process->root = pid;
    if (!is_placed) {
        RkWatchedJob *job = obtain_family_job(table, family, process);
        if (process->job) {
            take_from_job(process);
        }
        process->job = job;
        g_ptr_array_add(job->processes, process);
    }
    RkIdentity *identity = &process->job->identity;
    identity->size = MAX(family->size ? family->size : identity->size, rank + 1);
    table->largest_size = MAX(table->largest_size, identity->size);
    return process;
}

RkWatchedJob *rk_process_table_add_job(RkProcessTable *table, const RkJob *found, const char *id)
{
    RkWatchedJob job = {g_strdup(id),
                        {.size = found->size},
                        found->launcher_pid,
                        g_ptr_array_new_with_free_func(watched_free)};
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        if (g_strcmp0(rk_launchers[i].name, found->launcher) == 0) {
            job.identity.launcher = &rk_launchers[i];
        }
    }
    g_ptr_array_add(table->jobs, g_memdup2(&job, sizeof job));
    return table->jobs->pdata[table->jobs->len - 1];
}

RkWatched *rk_process_table_adopt(RkProcessTable *table, RkWatchedJob *job, const RkMember *member)
{
    RkWatched *process =
        g_memdup2(&(RkWatched){job, member->rank, member->pid, member->pid}, sizeof *process);
    g_ptr_array_add(job->processes, process);
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(process->pid), process);
    return process;
}

static bool has_left(const RkProcessTable *table, pid_t pid)
{
    size_t ticks = GPOINTER_TO_SIZE(g_hash_table_lookup(table->leavers, GINT_TO_POINTER(pid)));
    return ticks && ticks == rk_proc_start_ticks(pid);
}

// Another `rankle run`, `debug` or `check` in the launch needs its ranks for itself.
static bool is_under_other_rankle(const RkProcess *process, const RkProcess *top)
{
    while (process != top && (process = process->parent)) {
        if (g_str_equal(process->stat.name, "rankle")) {
            return true;
        }
    }
    return false;
}

// A process that has asked to be detached is running LeakSanitizer, which fails under ptrace. So
// neither it nor its child is traced again.
void rk_process_table_scan(RkProcessTable *table, pid_t launch)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    RkProcess *top = rk_process_tree_find(tree, launch);
    g_autoptr(GPtrArray) subtree = top ? rk_process_list_subtree(top) : g_ptr_array_new();
    RK_FOREACH (RkProcess, process, subtree) {
        if (!rk_process_table_find(table, process->pid) && !process->stat.exiting &&
            !has_left(table, process->pid) && !has_left(table, process->stat.parent) &&
            !is_under_other_rankle(process, top) &&
            rk_proc_status_number(process->pid, "TracerPid") == 0 &&
            rk_rank_choice_may_be_rank(make_choice(table, tree), process)) {
            rk_process_table_admit(table, process->pid, RK_ADMIT_IF_RANK);
        }
    }
}

void rk_process_table_dismiss(RkProcessTable *table, RkWatched *process)
{
    if (table->tracer) {
        rk_tracer_remove(table->tracer, process->pid);
    }
    g_hash_table_remove(table->by_pid, GINT_TO_POINTER(process->pid));
    process->has_ended = true;
}

// Returns the serial jobs that @pid runs under.
static GPtrArray *list_drivers(const RkProcessTable *table, pid_t pid)
{
    GPtrArray *drivers = g_ptr_array_new();
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(pid);
    for (const RkProcess *above = rk_process_tree_find(tree, pid); above; above = above->parent) {
        const RkWatched *driver = rk_process_table_find(table, above->pid);
        if (driver && !rk_watched_job_is_parallel(driver->job)) {
            g_ptr_array_add(drivers, driver->job);
        }
    }
    return drivers;
}

void rk_process_table_mark_failed(RkProcessTable *table, RkWatchedJob *job)
{
    job->has_failed = true;
    g_autoptr(GPtrArray) drivers = list_drivers(table, job->launcher_pid);
    RK_FOREACH (RkWatchedJob, driver, drivers) {
        driver->has_failed = true;
    }
    // Under `srun torchrun` the launchers are themselves the ranks of a job.
    const RkWatched *launcher = rk_process_table_find(table, job->launcher_pid);
    if (launcher && !launcher->ledger && job->identity.launcher &&
        rk_watched_job_is_parallel(job)) {
        launcher->job->has_failed = true;
    }
}

void rk_process_table_note_remote_launch(RkProcessTable *table, pid_t pid)
{
    g_autoptr(GPtrArray) drivers = list_drivers(table, pid);
    RK_FOREACH (RkWatchedJob, driver, drivers) {
        driver->has_remote_launch = true;
    }
}

void rk_process_table_mark_failed_elsewhere(RkProcessTable *table, const char *id)
{
    RK_FOREACH (RkWatchedJob, job, table->jobs) {
        job->has_failed |= job->has_remote_launch;
        if (g_strcmp0(job->id, id) == 0) {
            rk_process_table_mark_failed(table, job);
        }
    }
}

static void renumber(RkProcessTable *table, RkWatchedJob *job)
{
    RkWatched *process = job->processes->len == 1 ? job->processes->pdata[0] : NULL;
    if (rk_watched_job_is_parallel(job) || !process || !process->ledger) {
        return;
    }
    g_autoptr(RkRankLedger) ledger = rk_ledger_reader_copy(process->ledger, RK_COPY_IF_STILL);
    if (ledger->size > 1) {
        move(table, process, &(RkIdentity){.rank = ledger->rank, .size = ledger->size}, 0, NULL);
    }
}

// Another user's process, such as root's slurmstepd, refuses the probe and is there all the same.
static bool is_gone(pid_t pid)
{
    return kill(pid, 0) != 0 && errno == ESRCH;
}

void rk_process_table_tidy(RkProcessTable *table)
{
    for (size_t i = table->jobs->len; i-- > 0;) {
        RkWatchedJob *job = table->jobs->pdata[i];
        renumber(table, job);
        g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(job);
        for (size_t j = job->processes->len; j-- > 0;) {
            RkWatched *process = job->processes->pdata[j];
            if (!process->has_ended && !process->is_traced && is_gone(process->pid)) {
                rk_process_table_dismiss(table, process);
            }
            // The others may still wait for a rank that has ended.
            if (process->has_ended && !g_ptr_array_find(ranks, process, NULL)) {
                g_ptr_array_remove_index(job->processes, j);
            }
        }
        // A job has no live process while a rank's wrapper script is between two programs.
        if (!rk_watched_job_is_live(job) &&
            (!job->identity.launcher || is_gone(job->launcher_pid))) {
            g_ptr_array_remove_index(table->jobs, i);
        }
    }
}

static int rate(const RkWatched *process)
{
    return 2 * !process->has_ended + (process->ledger != NULL);
}

GPtrArray *rk_watched_job_list_ranks(const RkWatchedJob *job)
{
    GPtrArray *ranks = g_ptr_array_new();
    g_autoptr(GHashTable) best = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkWatched, process, job->processes) {
        const RkWatched *rival = g_hash_table_lookup(best, GUINT_TO_POINTER(process->rank));
        if (!rival || rate(process) >= rate(rival)) {
            g_hash_table_insert(best, GUINT_TO_POINTER(process->rank), process);
        }
    }
    RK_FOREACH (RkWatched, process, job->processes) {
        if (g_hash_table_lookup(best, GUINT_TO_POINTER(process->rank)) == process) {
            g_ptr_array_add(ranks, process);
        }
    }
    return ranks;
}
