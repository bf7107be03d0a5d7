#include "node/launchers/family_search.h"

#include "common/base/scoped.h"
#include "node/launchers/family.h"

#include <string.h>

typedef struct {
    RkClaimReader *reader;
    GHashTable *scope;
} Search;

// torchrun and DeepSpeed number each rank themselves.
static bool may_have_family(RkProcess *process)
{
    return !process->is_locked && rk_program_is_python(rk_process_program(process)) &&
           !rk_environment_get(rk_process_environment(process), "TORCHELASTIC_RUN_ID") &&
           !rk_environment_get(rk_process_environment(process), "CROSS_RANK");
}

static RkRelative *read_relative(const Search *search, RkProcess *process)
{
    RkRelative *relative = g_memdup2(&(RkRelative){process->pid}, sizeof *relative);
    if (process->parent) {
        rk_relative_read_variables(relative, rk_process_environment(process),
                                   rk_process_environment(process->parent));
    }
    rk_claim_reader_read(search->reader, process->pid, &relative->claim);
    return relative;
}

static bool has_server_command(const RkProcess *process)
{
    g_autofree char *line = process->is_locked ? NULL : rk_proc_command_line(process->pid);
    return line && strstr(line, "from multiprocessing.forkserver ");
}

// A fork server's children are those of the program that started it.
static void list_children(const Search *search, const RkProcess *parent, GPtrArray *children)
{
    RK_FOREACH (RkProcess, child, parent->children) {
        if (!g_hash_table_contains(search->scope, child) || !may_have_family(child)) {
            continue;
        }
        if (child->stat.first_stack != parent->stat.first_stack && has_server_command(child)) {
            list_children(search, child, children);
        } else {
            g_ptr_array_add(children, child);
        }
    }
}

static void mark(RkProcess *process, const RkRelative *relative, RkIdentity identity,
                 RkProcess *starter)
{
    if (relative->is_rank) {
        process->spawned = identity;
        process->spawned.rank = relative->rank;
        process->starter = starter;
    }
}

static void mark_family(const Search *search, RkProcess *starter, const GPtrArray *children)
{
    g_autofree RkRelative *own = read_relative(search, starter);
    g_autoptr(GPtrArray) relatives = g_ptr_array_new_with_free_func(g_free);
    RK_FOREACH (RkProcess, child, children) {
        g_ptr_array_add(relatives, read_relative(search, child));
    }
    RkProcess *root = rk_process_find_rank_root(starter);
    const RkIdentity *outer = root ? rk_process_own_identity(root) : &(RkIdentity){0};
    RkIdentity identity = {rk_family_launcher(), .job_id = outer->size > 1 ? outer->job_id : NULL};
    identity.size = rk_family_number(own, relatives, outer->size < 2);
    identity.size = identity.size ? identity.size : own->claim.n_children;
    bool has_ranks = false;
    for (size_t i = 0; i < children->len; i++) {
        const RkRelative *relative = relatives->pdata[i];
        const RkIdentity *given = rk_process_own_identity(children->pdata[i]);
        has_ranks |= relative->is_rank;
        if (relative->is_rank && given && given->rank == relative->rank &&
            given->size == identity.size) {
            identity = *given;
        }
    }
    for (size_t i = 0; i < children->len; i++) {
        mark(children->pdata[i], relatives->pdata[i], identity, starter);
    }
    // A shell may have started it beside its peers, each with its rank as an argument.
    if (has_ranks || outer->size < 2) {
        mark(starter, own, identity, has_ranks ? starter : starter->parent);
    }
}

static bool is_within_spawned(const RkProcess *process)
{
    while (process && !process->spawned.launcher) {
        process = process->parent;
    }
    return process != NULL;
}

void rk_families_mark(const GPtrArray *processes)
{
    g_autoptr(RkClaimReader) reader = NULL;
    g_autoptr(GHashTable) scope = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkProcess, process, processes) {
        g_hash_table_add(scope, process);
    }
    RK_FOREACH (RkProcess, process, processes) {
        if (!may_have_family(process) || is_within_spawned(process) ||
            has_server_command(process)) {
            continue;
        }
        g_autoptr(GPtrArray) children = g_ptr_array_new();
        list_children(&(Search){.scope = scope}, process, children);
        if (children->len > 0 || !rk_process_find_rank_root(process)) {
            reader = reader ? reader : rk_claim_reader_new();
            mark_family(&(Search){reader, scope}, process, children);
        }
    }
}
