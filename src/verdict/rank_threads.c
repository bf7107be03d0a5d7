#include "verdict/rank_threads.h"

#include "base/scoped.h"

// A reduction operator or a callback with no debug information, which is told by its module.
static bool runs_program_inside_mpi(const RkStack *stack, const RkFrame *mpi)
{
    bool in_program = false;
    for (const RkFrame *frame = mpi; frame < rk_frames_at(stack->frames, stack->frames->len);
         frame++) {
        in_program |=
            frame->module && frame->module == stack->program && !rk_frame_is_runtime(frame);
    }
    return in_program;
}

static bool is_all_runtime(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (!rk_frame_is_runtime(frame)) {
            return false;
        }
    }
    return true;
}

static bool is_recorded(const RkRankLedger *ledger, RkMpiCall call)
{
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        if (caller->call == call.name) {
            return true;
        }
    }
    return call.kind == RK_MPI_FINALIZE && ledger->phase == RK_PHASE_FINALIZING;
}

static bool has_caller_outside_mpi(const RkRankLedger *ledger)
{
    guint outside = 0;
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        outside += !caller->call;
    }
    return outside > (ledger->phase == RK_PHASE_FINALIZING);
}

static void add_stack(RkRankThreads *threads, const RkMpiWaits *waits, const RkStack *stack)
{
    RkActivity activity = rk_stack_activity(stack);
    bool idle = rk_stack_is_idle_library_thread(stack), all_runtime = is_all_runtime(stack);
    bool in_mpi = activity.mpi && !runs_program_inside_mpi(stack, activity.mpi);
    RK_FOREACH_RANK (rank, stack->ranks) {
        const RkRankLedger *ledger = rank < waits->size ? waits->ranks[rank].ledger : NULL;
        if (rank >= waits->size) {
            break;
        }
        RkRankThreads *entry = &threads[rank];
        if (idle) {
            // A thread in a library that we do not know passes for idle, but not once one has been
            // seen to call MPI.
            entry->has_other |= !all_runtime && ledger && has_caller_outside_mpi(ledger);
            continue;
        }
        bool recorded = in_mpi && ledger && is_recorded(ledger, activity.mpi_call);
        bool is_preferred = rk_stack_is_main(stack) ? activity.place || !entry->activity.place
                                                    : !entry->activity.place;
        if (recorded == entry->confirmed ? is_preferred : recorded) {
            entry->activity = activity;
        }
        entry->confirmed |= recorded;
        entry->has_other |= !recorded;
    }
}

RkRankThreads *rk_rank_threads_survey(const RkMpiWaits *waits, const RkReport *report)
{
    RkRankThreads *threads = g_new0(RkRankThreads, waits->size);
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!stack->child) {
            add_stack(threads, waits, stack);
        }
    }
    // The threads of a rank that could not be read in full may be doing anything.
    g_autoptr(RkRankSet) unreached = rk_labels_ranks(report->unreached, NULL);
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        threads[rank].confirmed &= !rk_rank_set_contains(unreached, rank);
    }
    return threads;
}
