#include "node/watch/job_clues.h"

#include "common/base/text.h"
#include "node/runtimes/mpi_buffers.h"
#include "node/stacks/clue_reader.h"
#include "node/stacks/mapped_file.h"
#include "node/stacks/site_reader.h"

enum {
    MANY_REQUESTS = 10000, // No MPI runs out with fewer.
    MAX_BUFFERS = 4,
};

// A derived datatype may have gaps, and need not begin at the buffer's address. Its bytes then say
// only how much memory the buffer spans at least, if it is not MPI_BOTTOM.
static bool has_plain_buffer(const RkMpiOperation *op)
{
    return rk_operation_is_message(op) && op->kind != RK_OP_PROBE && op->bytes > 0 &&
           (op->buffer || rk_text_matches(op->datatype, "MPI_*"));
}

static void add_buffers(const RkClueReader *reader, const RkRankLedger *ledger,
                        const RkFailure *failure)
{
    size_t n_added = 0;
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        if (!has_plain_buffer(op) || n_added == MAX_BUFFERS) {
            continue;
        }
        g_auto(RkClue) found = {.kind = RK_CAUSE_BAD_BUFFER,
                                .facts = {reader->rank, .call = op->call,
                                          .argument = rk_text_intern("buf"), .buffer = op->buffer,
                                          op->bytes}};
        rk_mpi_buffer_measure(&reader->view, &found.facts);
        if (found.facts.flaw || (failure && failure->has_address &&
                                 failure->address - op->buffer < (uint64_t)op->bytes)) {
            found.facts.place = rk_clue_reader_place(reader, op->site);
            rk_clue_add(reader->clues, &found);
            n_added++;
        }
    }
}

static void add_requests(const RkClueReader *reader, const RkRankLedger *ledger)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        gpointer site = GUINT_TO_POINTER(op->site);
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, site));
        g_hash_table_insert(counts, site, GINT_TO_POINTER(count + 1));
    }
    rk_clue_reader_add_handles(reader, RK_HANDLE_REQUEST, ledger->live_requests, counts);
}

void rk_job_clues_add(RkStackReader *stack_reader, const RkWatched *process,
                      const RkExitCause *cause, RkReport *report)
{
    if (process->has_ended) {
        return;
    }
    g_autoptr(RkRankLedger) ledger =
        process->ledger ? rk_ledger_reader_copy(process->ledger, RK_COPY_WHOLE) : NULL;
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(process->pid);
    if (cause) {
        rk_mapped_file_examine(snapshot, &cause->failure, report->clues);
    }
    if (!ledger || snapshot->maps->mappings->len == 0) {
        return;
    }
    RkClueReader reader;
    RkSubject subject = {process->rank, .ledger = process->ledger,
                         .find_site = rk_stack_reader_find_site};
    rk_clue_reader_init(&reader, stack_reader, rk_stack_reader_modules(stack_reader), snapshot,
                        &subject, report);
    add_buffers(&reader, ledger, cause ? &cause->failure : NULL);
    if (cause && ledger->live_requests >= MANY_REQUESTS) {
        add_requests(&reader, ledger);
    }
}
