#include "front_end/verdict/from_clues.h"

#include "common/base/text.h"
#include "front_end/verdict/failure_causes.h"
#include "front_end/verdict/from_gpu_errors.h"
#include "front_end/verdict/truncation.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

enum {
    PAGE_BYTES = 4096,
};

static const RkClue *find(const RkReport *report, uint32_t rank, RkCauseKind kind)
{
    RK_FOREACH (const RkClue, clue, report->clues) {
        if (clue->kind == kind && clue->facts.rank == rank && !clue->facts.returned) {
            return clue;
        }
    }
    return NULL;
}

static RkCause *adopt(const RkClue *clue, RkCertainty certainty)
{
    return clue ? rk_cause_new(clue->kind, certainty, &rk_failure_facts_schema, &clue->facts)
                : NULL;
}

// Returns the cause from the first of @kinds, which end with 0, that @rank has a clue to.
static RkCause *adopt_first(const RkReport *report, uint32_t rank, const RkCauseKind *kinds)
{
    while (*kinds && !find(report, rank, *kinds)) {
        kinds++;
    }
    return *kinds ? adopt(find(report, rank, *kinds), RK_CERTAINTY_PROVEN) : NULL;
}

// MPI says only that something went wrong inside it, so the count of handles is a guess at why.
static RkCause *blame_handles(const RkReport *report, uint32_t rank, const RkFailureFacts *error)
{
    RkCause *cause = adopt(find(report, rank, RK_CAUSE_HANDLES_EXHAUSTED), RK_CERTAINTY_LIKELY);
    if (cause && error) {
        RkFailureFacts *facts = cause->facts;
        facts->call = error->call;
        facts->error_class = error->error_class;
        facts->message = error->message;
        facts->returned = error->returned;
        facts->place = rk_place_copy(error->place);
    }
    return cause;
}

static bool may_be_truncation(const RkClue *clue)
{
    return clue->kind == RK_CAUSE_TRUNCATED_MESSAGE ||
           g_strcmp0(clue->facts.error_class, "MPI_ERR_IN_STATUS") == 0;
}

static bool is_error_in_collective(const RkClue *clue)
{
    RkMpiCall call;
    return clue->kind == RK_CAUSE_MPI_ERROR &&
           rk_mpi_call_from_function(clue->facts.call, true, &call) &&
           call.kind == RK_MPI_COLLECTIVE;
}

bool rk_clues_need_ledgers(const RkReport *report)
{
    RK_FOREACH (const RkClue, clue, report->clues) {
        if (may_be_truncation(clue) || is_error_in_collective(clue)) {
            return true;
        }
    }
    return report->failures->len > 0 &&
           g_array_index(report->failures, RkFailure, 0).kind == RK_VERDICT_MPI_ABORT;
}

// The ledger has no site for a blocking call that is in progress.
static void place_by_stack(RkTransfer *transfer, const RkReport *report)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (transfer->place.function || !rk_rank_set_contains(stack->ranks, transfer->rank)) {
            continue;
        }
        RkActivity activity = rk_stack_activity(stack);
        if (activity.mpi && activity.place && activity.mpi_call.name == transfer->call) {
            transfer->place = *activity.place;
        }
    }
}

RkCause *rk_clues_explain_error(const RkReport *report, const RkClue *error, uint32_t rank,
                                const RkRankState *ranks, uint32_t size)
{
    bool may_lack_handles = !error->facts.flaw && !may_be_truncation(error) &&
                            (!error->facts.returned || error->is_latest);
    RkCause *cause = may_lack_handles ? blame_handles(report, rank, &error->facts) : NULL;
    if (cause) {
        return cause;
    }
    cause = adopt(error, RK_CERTAINTY_PROVEN);
    RkFailureFacts *facts = cause->facts;
    facts->rank = rank;
    if (may_be_truncation(error) && ranks) {
        rk_truncation_find_send(cause, &error->filter, ranks, size);
    }
    if (facts->send) {
        place_by_stack(facts->send, report);
    }
    return cause;
}

static RkCause *blame_faulting_buffer(const RkReport *report, const RkFailure *failure)
{
    const RkClue *best = NULL;
    RK_FOREACH (const RkClue, clue, report->clues) {
        const RkFailureFacts *facts = &clue->facts;
        if (clue->kind == RK_CAUSE_BAD_BUFFER && facts->rank == failure->rank &&
            failure->address - facts->buffer < (uint64_t)facts->bytes &&
            (!best || (facts->flaw && !best->facts.flaw))) {
            best = clue;
        }
    }
    RkCause *cause = failure->has_address ? adopt(best, RK_CERTAINTY_PROVEN) : NULL;
    RkFailureFacts *facts = cause ? cause->facts : NULL;
    // A guard page or a constant is mapped, but is no part of the buffer.
    if (facts && failure->ending.fault == RK_FAULT_NO_PERMISSION) {
        uint64_t page = MAX(failure->address / PAGE_BYTES * PAGE_BYTES, facts->buffer);
        facts->mapped_bytes = MIN(facts->mapped_bytes, (int64_t)(page - facts->buffer));
        facts->flaw = RK_FLAW_INACCESSIBLE;
    } else if (facts && !facts->flaw) {
        facts->flaw = facts->buffer ? RK_FLAW_UNMAPPED : RK_FLAW_NULL;
    }
    return cause;
}

// A rank copies a large message straight from its peer, so the peer's buffer can fail it too.
static RkCause *blame_unmapped_buffer(const RkReport *report, uint32_t rank)
{
    const RkClue *best = NULL;
    RK_FOREACH (const RkClue, clue, report->clues) {
        if (clue->kind == RK_CAUSE_BAD_BUFFER && clue->facts.flaw &&
            (!best || (clue->facts.rank == rank && best->facts.rank != rank))) {
            best = clue;
        }
    }
    RkCause *cause = adopt(best, RK_CERTAINTY_LIKELY);
    if (cause && best->facts.rank != rank) {
        cause->culprits = rk_rank_set_new_single(best->facts.rank);
    }
    return cause;
}

static bool has_failed_in_mpi(const RkReport *report, uint32_t rank)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->failed && rk_rank_set_contains(stack->ranks, rank)) {
            return rk_stack_activity(stack).mpi;
        }
    }
    return false;
}

static RkCause *explain_mpi_failure(const RkReport *report, const RkFailure *failure,
                                    const RkRankState *ranks, uint32_t size)
{
    uint32_t rank = failure->rank;
    const RkClue *argument = find(report, rank, RK_CAUSE_BAD_ARGUMENT);
    const RkClue *error = find(report, rank, RK_CAUSE_TRUNCATED_MESSAGE);
    if (error || (argument && argument->facts.error_class)) {
        return rk_clues_explain_error(report, error ? error : argument, rank, ranks, size);
    }
    error = find(report, rank, RK_CAUSE_MPI_ERROR);
    // MPI_Abort is the program's own decision, unless an error handler has called it.
    if (failure->kind == RK_VERDICT_MPI_ABORT) {
        return adopt(argument, RK_CERTAINTY_LIKELY);
    }
    RkCause *cause = blame_faulting_buffer(report, failure);
    cause = cause ? cause : adopt(argument, RK_CERTAINTY_LIKELY);
    cause = cause ? cause : blame_unmapped_buffer(report, rank);
    if (cause) {
        return cause;
    }
    return error ? rk_clues_explain_error(report, error, rank, ranks, size)
                 : blame_handles(report, rank, NULL);
}

// mpi4py turns each error that a call returns into an exception.
static RkCause *explain_mpi4py(const RkReport *report, uint32_t rank, const RkRankState *ranks,
                               uint32_t size)
{
    bool has_raised = false;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        const GArray *frames = stack->frames;
        const char *file = frames->len ? rk_frames_at(frames, frames->len - 1)->file : NULL;
        has_raised |= stack->failed && rk_rank_set_contains(stack->ranks, rank) &&
                      rk_text_matches(stack->exception, "Exception:*") && file &&
                      strstr(file, "mpi4py/");
    }
    RK_FOREACH (const RkClue, clue, report->clues) {
        if (has_raised && clue->is_latest && rk_rank_set_contains(clue->ranks, rank)) {
            return rk_clues_explain_error(report, clue, rank, ranks, size);
        }
    }
    return NULL;
}

static RkCause *explain_on_host(const RkReport *report, const RkFailure *failure,
                                const RkRankState *ranks, uint32_t size)
{
    static const RkCauseKind untimely[] = {RK_CAUSE_BEFORE_INIT, RK_CAUSE_SECOND_INIT,
                                           RK_CAUSE_AFTER_FINALIZE, 0};
    static const RkCauseKind outside_mpi[] = {RK_CAUSE_FILE_SYSTEM_FULL,
                                              RK_CAUSE_FILE_TOO_SHORT,
                                              RK_CAUSE_MAPPED_FILE,
                                              RK_CAUSE_CXX_EXCEPTION,
                                              RK_CAUSE_FORTRAN_ERROR,
                                              RK_CAUSE_LIBC_ABORT,
                                              0};
    uint32_t rank = failure->rank;
    if (failure->kind == RK_VERDICT_EXCEPTION && !failure->signal) {
        return explain_mpi4py(report, rank, ranks, size);
    }
    RkCause *cause = adopt_first(report, rank, untimely);
    cause = cause ? cause : adopt_first(report, rank, outside_mpi);
    return cause || !has_failed_in_mpi(report, rank)
               ? cause
               : explain_mpi_failure(report, failure, ranks, size);
}

// A program may react to a GPU's error with an assertion or a STOP, whose words say nothing of it.
RkCause *rk_clues_find_cause(const RkReport *report, const RkFailure *failure,
                             const RkRankState *ranks, uint32_t size)
{
    if (rk_failure_is_kill(failure) || failure->kind == RK_VERDICT_GPU_FAULT ||
        failure->kind == RK_VERDICT_STACK_OVERFLOW) {
        return NULL;
    }
    g_autoptr(RkCause) gpus = rk_find_gpu_error(report, failure->rank);
    g_autoptr(RkCause) hosts = explain_on_host(report, failure, ranks, size);
    bool is_crash = failure->ending.fault && failure->ending.fault != RK_FAULT_ABORT;
    bool is_reaction = hosts ? failure->ending.sign == RK_SIGN_ASSERTION ||
                                   failure->ending.sign == RK_SIGN_STOP ||
                                   failure->ending.sign == RK_SIGN_ERROR_STOP
                             : failure->kind != RK_VERDICT_EXCEPTION && !is_crash;
    bool prefers_gpu = gpus && (is_reaction || gpus->certainty == RK_CERTAINTY_PROVEN ||
                                gpus->kind == RK_CAUSE_GPU_FAULT);
    return prefers_gpu ? g_steal_pointer(&gpus) : g_steal_pointer(&hosts);
}

// A program that deletes a file before it makes a new one expects that to fail.
static int weigh_returned(const RkClue *clue, const RkRankSet *culprits)
{
    bool is_expected = g_strcmp0(clue->facts.call, "MPI_File_delete") == 0;
    return 1 + 2 * !is_expected + rk_rank_set_intersects(clue->ranks, culprits);
}

const RkClue *rk_clues_find_returned(const RkReport *report, const RkRankSet *culprits)
{
    const RkClue *best = NULL;
    RK_FOREACH (const RkClue, clue, report->clues) {
        if (clue->facts.returned &&
            (!best || weigh_returned(clue, culprits) > weigh_returned(best, culprits))) {
            best = clue;
        }
    }
    return best;
}
