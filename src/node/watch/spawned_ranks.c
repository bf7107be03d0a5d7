#include "node/watch/spawned_ranks.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/family.h"
#include "node/launchers/rank_choice.h"

#define LONGEST_GAP_US (5 * G_TIME_SPAN_SECOND)

enum {
    AGE_PER_GAP = 8, // A process is looked at again when it has become this fraction older.
};

typedef struct {
    RkRelative relative;
    pid_t
        starter; // The watched process that it runs under, or 0 if it is watched in its own right.
    uint64_t start_ticks, fallback;
    uint32_t hinted_size;
    int64_t since_us, due_us;
} Member;

struct RkSpawnedRanks {
    RkProcessTable *table;
    RkClaimReader *reader; // NULL until there is a member.
    GPtrArray *members;    // Member, oldest first.
};

RkSpawnedRanks *rk_spawned_ranks_new(RkProcessTable *table)
{
    RkSpawnedRanks spawned = {table, .members = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&spawned, sizeof spawned);
}

void rk_spawned_ranks_free(RkSpawnedRanks *spawned)
{
    g_clear_pointer(&spawned->reader, rk_claim_reader_free);
    g_ptr_array_unref(spawned->members);
    g_free(spawned);
}

static Member *find_member(const RkSpawnedRanks *spawned, pid_t pid)
{
    RK_FOREACH (Member, member, spawned->members) {
        if (member->relative.pid == pid && member->start_ticks == rk_proc_start_ticks(pid)) {
            return member;
        }
    }
    return NULL;
}

static int compare_ages(gconstpointer a, gconstpointer b)
{
    const Member *x = *(Member *const *)a, *y = *(Member *const *)b;
    return x->start_ticks == y->start_ticks  ? x->relative.pid - y->relative.pid
           : x->start_ticks < y->start_ticks ? -1
                                             : 1;
}

static Member *add_member(RkSpawnedRanks *spawned, RkRelative relative, pid_t starter)
{
    Member *member = g_new(Member, 1);
    *member = (Member){relative, starter, rk_proc_start_ticks(relative.pid),
                       .since_us = g_get_monotonic_time()};
    g_ptr_array_add(spawned->members, member);
    g_ptr_array_sort(spawned->members, compare_ages);
    spawned->reader = spawned->reader ? spawned->reader : rk_claim_reader_new();
    return member;
}

static Member *obtain_starter(RkSpawnedRanks *spawned, pid_t pid)
{
    Member *member = find_member(spawned, pid);
    return member ? member : add_member(spawned, (RkRelative){pid}, 0);
}

// What a spawned rank starts in turn is its child, as is all that a rank of MPI starts.
static bool may_start_ranks(const RkWatched *process)
{
    return !process->ledger &&
           (!process->job->family || process->job->launcher_pid == process->pid);
}

static bool has_variable(pid_t pid, const char *name)
{
    RkProcess process = {.pid = pid};
    rk_proc_stat(pid, &process.stat);
    g_autoptr(GBytes) environment = rk_process_environment(&process);
    return rk_environment_get(environment, name) != NULL;
}

// Returns NULL for a process that cannot be such a rank.
static Member *enrol(RkSpawnedRanks *spawned, pid_t pid, bool needs_variables)
{
    const RkWatched *watched = rk_process_table_find(spawned->table, pid);
    if (watched) {
        // One that a launcher has numbered matters only once it has started others.
        bool may_be_rank = !needs_variables && may_start_ranks(watched) &&
                           watched->job->identity.size < 2 &&
                           !rk_process_is_python_launcher(&(RkProcess){pid});
        return may_be_rank ? obtain_starter(spawned, pid) : NULL;
    }
    if (needs_variables && !has_variable(pid, "NODE_RANK")) {
        return NULL;
    }
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(pid);
    RkProcess *process = rk_process_tree_find(tree, pid);
    const RkWatched *starter = NULL;
    for (const RkProcess *above = process; above && !starter; above = above->parent) {
        starter = rk_process_table_find(spawned->table, above->pid);
    }
    // The ranks of a launcher in between have variables of their own.
    if (!starter || !may_start_ranks(starter) || rk_process_is_python_launcher(process) ||
        (needs_variables && rk_process_own_identity(process))) {
        return NULL;
    }
    RkRelative relative = {pid};
    rk_relative_read_variables(&relative, rk_process_environment(process),
                               rk_process_environment(process->parent));
    if (needs_variables && !relative.is_rerun) {
        return NULL;
    }
    obtain_starter(spawned, starter->pid);
    return add_member(spawned, relative, starter->pid);
}

static void look_at(RkSpawnedRanks *spawned, Member *member)
{
    if (member->relative.claim.size < 2) {
        rk_claim_reader_read(spawned->reader, member->relative.pid, &member->relative.claim);
    }
    int64_t now_us = g_get_monotonic_time();
    member->due_us = now_us + MIN((now_us - member->since_us) / AGE_PER_GAP, LONGEST_GAP_US);
}

// A debugger can take a process only while that waits in a call, and cannot renumber it.
static void admit(RkSpawnedRanks *spawned, const Member *member, RkFamily family, pid_t caller)
{
    RkProcessTable *table = spawned->table;
    pid_t pid = member->relative.pid;
    const RkWatched *known = rk_process_table_find(table, pid);
    if (!member->relative.is_rank ||
        (known ? !table->tracer && known->job->family : !table->tracer && pid != caller) ||
        (!known && g_hash_table_contains(table->leavers, GINT_TO_POINTER(pid)))) {
        return;
    }
    RkWatched *process = rk_process_table_add_spawned(table, &family, pid, member->relative.rank);
    if (process && !known) {
        process->is_preloaded = true;
        if (table->tracer) {
            rk_tracer_set_fallback(table->tracer, pid, member->fallback);
        }
    }
}

static bool is_live(const Member *member)
{
    RkProcStat stat;
    return rk_proc_stat(member->relative.pid, &stat) && stat.start_ticks == member->start_ticks &&
           stat.state != 'Z';
}

static void number_family(RkSpawnedRanks *spawned, Member *head, pid_t caller)
{
    RkWatched *starter = rk_process_table_find(spawned->table, head->relative.pid);
    if (!starter || !may_start_ranks(starter)) {
        return;
    }
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    uint32_t expected = head->relative.claim.n_children;
    RK_FOREACH (Member, member, spawned->members) {
        if (member->starter == starter->pid && is_live(member)) {
            g_ptr_array_add(children, member); // It begins with its RkRelative.
            expected = MAX(expected, member->hinted_size);
        }
    }
    bool is_alone = starter->job->identity.size < 2;
    uint32_t size = rk_family_number(&head->relative, children, is_alone);
    RkFamily family = {starter, size ? size : expected};
    bool has_ranks = false;
    RK_FOREACH (const Member, child, children) {
        has_ranks |= child->relative.is_rank;
        admit(spawned, child, family, caller);
    }
    if (has_ranks || (is_alone && spawned->table->tracer)) {
        admit(spawned, head, family, caller);
    }
}

// Unless @is_thorough, only the starter is looked at anew.
static void review(RkSpawnedRanks *spawned, const Member *member, pid_t caller, bool is_thorough)
{
    pid_t starter = member->starter ? member->starter : member->relative.pid;
    RK_FOREACH (Member, other, spawned->members) {
        if (other->relative.pid == starter || (is_thorough && other->starter == starter)) {
            look_at(spawned, other);
        }
    }
    Member *head = find_member(spawned, starter);
    if (head) {
        number_family(spawned, head, caller);
    }
}

RkWatched *rk_spawned_ranks_take_call(RkSpawnedRanks *spawned, const RkLinkCall *call)
{
    const RkLinkMessage *message = &call->message;
    bool is_hello = message->kind == RK_LINK_HELLO;
    if (is_hello && !message->python_hook) {
        return NULL;
    }
    Member *member = find_member(spawned, call->pid);
    member = member ? member : enrol(spawned, call->pid, is_hello);
    if (!member) {
        return NULL;
    }
    member->fallback = message->fallback;
    if (!is_hello && (uint32_t)message->hint.index < RK_MAX_RANKS) {
        member->relative.claim.has_index = true;
        member->relative.claim.index = message->hint.index;
        member->hinted_size = message->hint.size < RK_MAX_RANKS ? message->hint.size : 0;
    }
    if (message->status || member->relative.claim.has_index) {
        review(spawned, member, call->pid, message->status);
    }
    RkWatched *process = rk_process_table_find(spawned->table, call->pid);
    return process && member->starter ? process : NULL;
}

void rk_spawned_ranks_review(RkSpawnedRanks *spawned, pid_t pid)
{
    const Member *member = find_member(spawned, pid);
    if (member) {
        review(spawned, member, 0, true);
    }
}

void rk_spawned_ranks_poll(RkSpawnedRanks *spawned)
{
    g_autoptr(GHashTable) heads = g_hash_table_new(NULL, NULL);
    for (size_t i = spawned->members->len; i-- > 0;) {
        Member *member = spawned->members->pdata[i];
        if (member->due_us > g_get_monotonic_time()) {
            continue;
        }
        if (!is_live(member)) {
            g_ptr_array_remove_index(spawned->members, i);
            continue;
        }
        if (member->relative.claim.size < 2) {
            pid_t head = member->starter ? member->starter : member->relative.pid;
            g_hash_table_add(heads, GINT_TO_POINTER(head));
        }
        look_at(spawned, member);
    }
    RK_FOREACH (Member, member, spawned->members) {
        if (g_hash_table_contains(heads, GINT_TO_POINTER(member->relative.pid))) {
            number_family(spawned, member, 0);
        }
    }
}
