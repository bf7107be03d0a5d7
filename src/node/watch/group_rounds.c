#include "node/watch/group_rounds.h"

#include "common/base/scoped.h"

#include <stdlib.h>

enum {
    MUCH_BYTES_PER_RANK = 64 << 10, // In one round.
    MAX_CHILD_DEPTH = 8,
};

static void share_table(GArray **table, GArray *from)
{
    g_array_unref(*table);
    *table = g_array_ref(from);
}

static void take_groups(RkRankLedger *ledger, const RkRankLedger *groups)
{
    ledger->progress += groups->progress;
    ledger->whole &= groups->whole;
    share_table(&ledger->groups, groups->groups);
    share_table(&ledger->group_members, groups->group_members);
    RK_FOREACH_VALUE (const RkGroupOp, op, groups->group_ops) {
        RkGroupOp copy = *op;
        copy.site = 0;
        g_array_append_vals(ledger->group_ops, &copy, op->state == RK_GROUP_OP_PENDING);
    }
}

bool rk_group_round_read(RkTorchReader *reader, const RkWatched *process, RkCopyDepth depth,
                         RkRankLedger **ledger)
{
    g_autoptr(RkRankLedger) groups = rk_torch_reader_last_record(reader, process->pid);
    if (!groups && !process->has_ended) {
        groups = rk_torch_reader_poll(reader, process->pid, depth == RK_COPY_WHOLE);
    }
    uint32_t size = *ledger ? (*ledger)->size : MAX(process->job->identity.size, 1);
    if (!groups || groups->rank != (*ledger ? (*ledger)->rank : process->rank) ||
        (groups->size != size && !(groups->gone && groups->size < size))) {
        return false;
    }
    if (!*ledger) {
        *ledger = rk_rank_ledger_new();
        (*ledger)->rank = groups->rank;
        (*ledger)->size = size;
        (*ledger)->whole = groups->whole;
        (*ledger)->gone = groups->gone;
        rk_rank_ledger_add_process_facts(*ledger, process->pid);
    }
    take_groups(*ledger, groups);
    return true;
}

static uint64_t count_bytes(pid_t pid, const char *name)
{
    g_autofree char *text = rk_proc_read(pid, name, NULL);
    g_autofree char *lines = g_strconcat("\n", text, NULL);
    return rk_proc_status_field(lines, "rchar", 10) + rk_proc_status_field(lines, "wchar", 10);
}

static uint64_t count_family_bytes(pid_t pid, unsigned depth)
{
    uint64_t bytes = count_bytes(pid, "io");
    g_autofree char *name = g_strdup_printf("task/%d/children", pid);
    g_autofree char *children = depth < MAX_CHILD_DEPTH ? rk_proc_read(pid, name, NULL) : NULL;
    for (char *next = children; next && (pid = (pid_t)strtol(next, &next, 10)) > 0;) {
        bytes += count_family_bytes(pid, depth + 1);
    }
    return bytes;
}

static bool is_in_mpi_call(const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        if (caller->call || caller->polled) {
            return true;
        }
    }
    return ledger->phase == RK_PHASE_FINALIZING;
}

// A main thread that does input or output while its own operation is pending does not wait for it.
void rk_group_round_add_rank(RkGroupIo *io, const RkWatched *process, const RkRankLedger *ledger,
                             RkJobProgress *progress)
{
    g_autofree char *name = g_strdup_printf("task/%d/io", process->pid);
    uint32_t main_bytes = (uint32_t)count_bytes(process->pid, name);
    bool has_pending = ledger->group_ops->len > 0;
    *(has_pending ? &progress->io_hash : &progress->unawaited_io_hash) += main_bytes;
    progress->has_groups = true;
    progress->has_pending |= has_pending || is_in_mpi_call(ledger);
    progress->in_mpi |= is_in_mpi_call(ledger);
    io->bytes += count_family_bytes(process->pid, 0);
    io->n_ranks++;
}

void rk_group_round_finish(RkGroupIo *io, RkJobProgress *progress)
{
    bool is_much = io->bytes > io->last_bytes + (uint64_t)io->n_ranks * MUCH_BYTES_PER_RANK;
    *io = (RkGroupIo){.last_bytes = io->bytes, .n_transfers = io->n_transfers + is_much};
    progress->io_hash += io->n_transfers;
}
