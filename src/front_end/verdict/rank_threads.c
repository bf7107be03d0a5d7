#include "front_end/verdict/rank_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/thread_owners.h"

// Tests that the thread, which entered MPI at @mpi, now runs MPI's own code: not a callback that
// has no lines, nor the wrapper of another PMPI tool.
static bool is_held_by_mpi(const RkStack *stack, const RkFrame *mpi, bool finalizes)
{
    bool held = true, follows_preload = false;
    const char *library = NULL; // The library to which Rankle's wrapper passed the call.
    for (const RkFrame *frame = mpi; frame < rk_frames_at(stack->frames, stack->frames->len);
         frame++) {
        bool is_preload = rk_text_matches(frame->module, "librankle-preload.*");
        // A library that we do not know may be a transport. But MPI_Finalize also runs callbacks
        // of libraries, which may take long and then communicate.
        bool is_foreign = follows_preload || finalizes
                              ? !rk_module_is_runtime(frame->module)
                              : rk_frame_is_python(frame) || (frame->module == stack->program &&
                                                              rk_frame_may_be_users(frame));
        // MPI does not call a second library with an MPI-like name, so such a library may be the
        // program's.
        library = follows_preload ? frame->module : library;
        is_foreign |= finalizes && library && frame->module != library &&
                      rk_module_is_mpi_interface(frame->module);
        held = is_preload || (held && !is_foreign);
        follows_preload = is_preload;
    }
    return held;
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

/** What a rank's threads are doing, apart from those that wait in recorded calls. */
typedef struct {
    bool is_free;       // One is neither parked nor MPI's own, and so may go on by itself.
    bool is_in_mpi;     // One is in an MPI call that the ledger does not have.
    bool is_of_program; // One has frames that are, or may be, the program's.
} Others;

static Others describe_other(const RkStack *stack, const RkActivity *activity)
{
    if (rk_stack_works_only_for_mpi(stack)) {
        return (Others){0};
    }
    // A thread that is parked inside MPI is woken by the ones that wait there.
    return (Others){
        .is_free = !stack->parked || activity->mpi,
        .is_in_mpi = activity->mpi && !rk_stack_is_idle_library_thread(stack),
        .is_of_program =
            !rk_stack_is_idle_library_thread(stack) || rk_stack_has_frame_of_program(stack),
    };
}

// Below MPI_THREAD_MULTIPLE no thread may call MPI while another waits in it. That is relied on
// only while the rank gives no sign that it ignores its level, or never declared its threads.
static bool level_bars_others(const RkRankLedger *ledger, Others others)
{
    if (!ledger || has_caller_outside_mpi(ledger) || others.is_in_mpi) {
        return false;
    }
    return ledger->thread_level == RK_LEVEL_SERIALIZED ||
           (ledger->thread_level == RK_LEVEL_SINGLE && !others.is_of_program);
}

// A service may wait for SIGTERM, whose handler wakes the thread that tells the ranks to stop.
static bool may_act(const RkRankLedger *ledger, Others others)
{
    bool may_be_woken = ledger && ledger->outside_signal && others.is_of_program;
    return (others.is_free || may_be_woken) && !level_bars_others(ledger, others);
}

static void add_stack(RkRankThreads *threads, Others *others, const RkMpiWaits *waits,
                      const RkStack *stack)
{
    RkActivity activity = rk_stack_activity(stack);
    Others other = describe_other(stack, &activity);
    bool is_shown = !rk_stack_is_idle_library_thread(stack);
    bool in_mpi = activity.mpi &&
                  is_held_by_mpi(stack, activity.mpi, activity.mpi_call.kind == RK_MPI_FINALIZE);
    RK_FOREACH_RANK (rank, stack->ranks) {
        if (rank >= waits->size) {
            break;
        }
        const RkRankLedger *ledger = waits->ranks[rank].ledger;
        RkRankThreads *entry = &threads[rank];
        bool recorded = in_mpi && ledger && is_recorded(ledger, activity.mpi_call);
        bool is_preferred = rk_stack_is_main(stack) ? activity.place || !entry->activity.place
                                                    : !entry->activity.place;
        if (is_shown && (recorded == entry->confirmed ? is_preferred : recorded)) {
            entry->activity = activity;
            entry->stack = stack;
        }
        entry->confirmed |= recorded;
        if (!recorded) {
            others[rank].is_free |= other.is_free;
            others[rank].is_in_mpi |= other.is_in_mpi;
            others[rank].is_of_program |= other.is_of_program;
        }
    }
}

RkRankThreads *rk_rank_threads_survey(const RkMpiWaits *waits, const RkReport *report)
{
    RkRankThreads *threads = g_new0(RkRankThreads, waits->size);
    g_autofree Others *others = g_new0(Others, waits->size);
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!stack->child && !stack->exception && !stack->gpu.kernel) {
            add_stack(threads, others, waits, stack);
        }
    }
    // The threads of a rank that could not be read in full may be doing anything.
    g_autoptr(RkRankSet) unreached = rk_labels_ranks(report->unreached);
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        threads[rank].confirmed &= !rk_rank_set_contains(unreached, rank);
        threads[rank].has_other = may_act(waits->ranks[rank].ledger, others[rank]);
    }
    return threads;
}
