#include "node/launchers/process_tree.h"

#include "common/base/file_prober.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/environment.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/maps.h"
#include "node/target/memory_lock.h"

#include <string.h>
#include <sys/stat.h>

enum {
    KERNEL_NAME_BYTES = 15,
};

struct RkProcessTree {
    GPtrArray *processes; // Oldest first.
    GHashTable *by_pid;
    pid_t our_parent;
};

static void process_free(gpointer data)
{
    RkProcess *process = data;
    g_ptr_array_unref(process->children);
    g_bytes_unref(process->environment);
    g_free(process);
}

static int compare_ages(gconstpointer a, gconstpointer b)
{
    const RkProcess *x = *(RkProcess *const *)a, *y = *(RkProcess *const *)b;
    return x->stat.start_ticks == y->stat.start_ticks  ? x->pid - y->pid
           : x->stat.start_ticks < y->stat.start_ticks ? -1
                                                       : 1;
}

static RkProcessTree *tree_new(void)
{
    RkProcessTree *tree = g_new(RkProcessTree, 1);
    *tree = (RkProcessTree){g_ptr_array_new_with_free_func(process_free),
                            g_hash_table_new(NULL, NULL), getppid()};
    return tree;
}

static void add_process(RkProcessTree *tree, const RkProcess *process)
{
    RkProcess *kept = g_memdup2(process, sizeof *process);
    kept->children = g_ptr_array_new();
    g_ptr_array_add(tree->processes, kept);
    g_hash_table_insert(tree->by_pid, GINT_TO_POINTER(kept->pid), kept);
}

static RkProcessTree *link_processes(RkProcessTree *tree)
{
    g_ptr_array_sort(tree->processes, compare_ages);
    RK_FOREACH (RkProcess, process, tree->processes) {
        RkProcess *parent =
            g_hash_table_lookup(tree->by_pid, GINT_TO_POINTER(process->stat.parent));
        // A pid that was reused while the tree was read could make a process its own ancestor.
        if (parent && !rk_process_is_within(parent, process)) {
            process->parent = parent;
            g_ptr_array_add(parent->children, process);
        }
    }
    return tree;
}

RkProcessTree *rk_process_tree_read(void)
{
    RkProcessTree *tree = tree_new();
    g_autofree char *ours = rk_proc_read_link(getpid(), "exe");
    g_autofree char *parents = rk_proc_read_link(getppid(), "exe");
    pid_t front_end = g_strcmp0(ours, parents) == 0 ? getppid() : 0;

    g_autoptr(GArray) pids = rk_proc_list_processes();
    for (size_t i = 0; i < pids->len; i++) {
        RkProcess process = {.pid = g_array_index(pids, pid_t, i)};
        if (process.pid == getpid() || !rk_proc_stat(process.pid, &process.stat) ||
            g_str_equal(process.stat.name, RK_FILE_PROBER_NAME)) {
            continue;
        }
        if (process.pid == front_end) {
            tree->our_parent = process.stat.parent;
            continue;
        }
        add_process(tree, &process);
    }
    return link_processes(tree);
}

RkProcessTree *rk_process_tree_read_lineage(pid_t pid)
{
    RkProcessTree *tree = tree_new();
    for (RkProcess process = {.pid = pid};
         !g_hash_table_contains(tree->by_pid, GINT_TO_POINTER(process.pid)) &&
         rk_proc_stat(process.pid, &process.stat);
         process.pid = process.stat.parent) {
        add_process(tree, &process);
    }
    return link_processes(tree);
}

void rk_process_tree_free(RkProcessTree *tree)
{
    if (tree) {
        g_hash_table_unref(tree->by_pid);
        g_ptr_array_unref(tree->processes);
        g_free(tree);
    }
}

GPtrArray *rk_process_tree_find_locked(RkProcessTree *tree)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    RK_FOREACH (const RkProcess, process, tree->processes) {
        // The kernel shows the stack's address only to those who may read the environment too.
        if (process->stat.first_stack || process->stat.state == 'Z') {
            g_array_append_val(pids, process->pid);
        }
    }
    g_autoptr(GHashTable) ids = rk_find_locked_processes(pids);
    GPtrArray *locked = g_ptr_array_new();
    RK_FOREACH (RkProcess, process, tree->processes) {
        process->is_locked = g_hash_table_contains(ids, GINT_TO_POINTER(process->pid));
        if (process->is_locked) {
            g_ptr_array_add(locked, process);
        }
    }
    return locked;
}

RkProcess *rk_process_tree_find(const RkProcessTree *tree, pid_t id)
{
    return g_hash_table_lookup(tree->by_pid, GINT_TO_POINTER(rk_proc_status_number(id, "Tgid")));
}

GPtrArray *rk_process_tree_list_own(const RkProcessTree *tree)
{
    GPtrArray *own = g_ptr_array_new();
    RK_FOREACH (RkProcess, process, tree->processes) {
        g_autofree char *path = g_strdup_printf("/proc/%d", process->pid);
        struct stat folder;
        if (!process->stat.kernel_thread && stat(path, &folder) == 0 &&
            folder.st_uid == geteuid()) {
            g_ptr_array_add(own, process);
        }
    }
    return own;
}

bool rk_process_tree_holds_us(const RkProcessTree *tree, const RkProcess *process)
{
    return rk_process_is_within(
        g_hash_table_lookup(tree->by_pid, GINT_TO_POINTER(tree->our_parent)), process);
}

GPtrArray *rk_process_list_subtree(RkProcess *process)
{
    GPtrArray *subtree = g_ptr_array_new();
    g_ptr_array_add(subtree, process);
    RK_FOREACH (const RkProcess, member, subtree) {
        g_ptr_array_extend(subtree, member->children, NULL, NULL);
    }
    return subtree;
}

bool rk_process_is_within(const RkProcess *process, const RkProcess *ancestor)
{
    while (process && process != ancestor) {
        process = process->parent;
    }
    return process != NULL;
}

bool rk_process_is_container_parent(const RkProcess *process)
{
    if (rk_text_matches(process->stat.name, "appinit sinit")) {
        return process->parent && rk_process_is_container_parent(process->parent);
    }
    g_autofree char *line =
        !process->is_locked && rk_text_matches(process->stat.name, "starter starter-suid")
            ? rk_proc_command_line(process->pid)
            : NULL;
    // These are Apptainer's and Singularity's own words.
    return line && strstr(line, " runtime parent");
}

// Apptainer replaces the environment of the process that the launcher has started, and gives the
// launcher's variables to a child. The parent is given that child's, like any other wrapper.
static RkProcess *find_contained(const RkProcess *process)
{
    if (rk_process_is_container_parent(process)) {
        RK_FOREACH (RkProcess, child, process->children) {
            if (!rk_program_is_image_helper(child->stat.name) && child->stat.state != 'Z') {
                return child;
            }
        }
    }
    return NULL;
}

GBytes *rk_process_environment(RkProcess *process)
{
    RkProcess *contained = process->environment ? NULL : find_contained(process);
    if (contained) {
        process->environment = g_bytes_ref(rk_process_environment(contained));
        rk_identities_read(process->environment, process->identities);
    }
    if (!process->environment) {
        pid_t tid = rk_proc_live_thread(process->pid, &process->stat);
        process->environment = process->is_locked ? g_bytes_new(NULL, 0) : rk_environment_read(tid);
        rk_identities_read(process->environment, process->identities);
    }
    return process->environment;
}

const char *rk_process_program(RkProcess *process)
{
    if (!process->program) {
        g_autofree char *path =
            rk_proc_read_link(rk_proc_live_thread(process->pid, &process->stat), "exe");
        if (path) {
            rk_path_strip_deleted(path);
        }
        process->program = rk_text_intern(path ? rk_text_basename(path) : process->stat.name);
    }
    return process->program;
}

bool rk_process_is_named(RkProcess *process, const char *program)
{
    program = rk_text_basename(program);
    // A script has only the kernel's name for the process, which is cut short.
    return g_str_equal(rk_process_program(process), program) ||
           strncmp(process->stat.name, program, KERNEL_NAME_BYTES) == 0;
}

bool rk_process_has_mpi(const RkProcess *process)
{
    pid_t tid = rk_proc_live_thread(process->pid, &process->stat);
    g_autoptr(RkMaps) maps = process->is_locked ? rk_maps_new() : rk_maps_read(tid);
    for (size_t i = 0; i < maps->mappings->len; i++) {
        const char *path = g_array_index(maps->mappings, RkMapping, i).path;
        if (path && rk_module_is_mpi_interface(rk_text_basename(path))) {
            return true;
        }
    }
    return false;
}

// Users also call their programs "flux" or "sort". Such a program is recognised by having MPI
// loaded, unless MPI came with a preloaded profiler, which shows in its parent or child having MPI
// too.
// A Python program may have taken such a name as its title.
static bool is_users_namesake(RkProcess *process)
{
    if (rk_program_is_python(rk_process_program(process)) &&
        rk_environment_is_overwritten(rk_process_environment(process))) {
        return true;
    }
    const RkProcess *child = process->children->len ? process->children->pdata[0] : NULL;
    return rk_process_has_mpi(process) && !(child && rk_process_has_mpi(child)) &&
           !(process->parent && rk_process_has_mpi(process->parent));
}

bool rk_process_is_launcher(RkProcess *process)
{
    return rk_program_is_launcher(process->stat.name) && !is_users_namesake(process);
}

bool rk_process_runs_agent(const RkProcess *process)
{
    g_autofree char *line =
        !process->is_locked && (g_str_has_prefix(process->stat.name, "rankle") ||
                                rk_program_is_command(process->stat.name))
            ? rk_proc_command_line(process->pid)
            : NULL;
    return line && strstr(line, " agent --dial ");
}

bool rk_process_is_wrapper(RkProcess *process)
{
    return (rk_program_is_wrapper(rk_process_program(process)) ||
            rk_program_is_launcher(process->stat.name)) &&
           !is_users_namesake(process);
}

// A wrapper script often copies its rank into another launcher's variables.
static bool repeats_parent(const RkIdentity *identity, const RkProcess *parent)
{
    for (size_t i = 0; identity->size > 1 && i < RK_N_LAUNCHERS; i++) {
        const RkIdentity *outer = &parent->identities[i];
        if (outer->launcher && outer->rank == identity->rank && outer->size == identity->size &&
            !rk_program_is_launcher(parent->stat.name)) {
            return true;
        }
    }
    return false;
}

const RkIdentity *rk_process_own_identity(RkProcess *process)
{
    rk_process_environment(process);
    if (process->spawned.launcher) {
        return &process->spawned;
    }
    const RkProcess *parent = process->parent;
    if (parent && parent->is_locked && !rk_program_is_launcher(parent->stat.name)) {
        // The parent's environment is unreadable, so this may only be a rank's child.
        return NULL;
    }
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        const RkIdentity *identity = &process->identities[i];
        if (!identity->launcher) {
            continue;
        }
        if (!process->parent) {
            return identity;
        }
        rk_process_environment(process->parent);
        if (!rk_identity_equal(identity, &process->parent->identities[i])) {
            return repeats_parent(identity, process->parent) ? NULL : identity;
        }
    }
    return NULL;
}

RkProcess *rk_process_find_rank_root(RkProcess *process)
{
    while (process && !rk_process_own_identity(process)) {
        process = process->parent;
    }
    return process;
}
