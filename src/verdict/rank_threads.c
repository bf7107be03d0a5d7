#include "verdict/rank_threads.h"

#include "base/scoped.h"
#include "base/text.h"

// Libraries whose own threads only compute or serve a device, and never call MPI.
static const char pool_modules[] =
    "libopenblas* libscipy_openblas* libblis* libmkl_* libtbb* libjemalloc* libcuda.* libamdhip* "
    "libhsa-runtime*";

// Without lines, a thread's function may be inlined into a frame that bears the name of a template.
static bool may_be_users(const RkFrame *frame)
{
    return !rk_frame_is_runtime(frame) || (!rk_module_is_runtime(frame->module) && !frame->line &&
                                           rk_text_matches(frame->function, "std::*"));
}

// Tests that the thread, which entered MPI at @mpi, now runs MPI's own code: not a callback that
// has no lines, nor the wrapper of another PMPI tool.
static bool is_held_by_mpi(const RkStack *stack, const RkFrame *mpi, bool finalizes)
{
    bool held = true, follows_preload = false;
    for (const RkFrame *frame = mpi; frame < rk_frames_at(stack->frames, stack->frames->len);
         frame++) {
        bool is_preload = rk_text_matches(frame->module, "librankle-preload.*");
        // A library that we do not know may be a transport. But MPI_Finalize also runs callbacks
        // of libraries, which may take long and then communicate.
        bool is_foreign = follows_preload || finalizes
                              ? !rk_module_is_runtime(frame->module)
                              : rk_frame_is_python(frame) ||
                                    (frame->module == stack->program && may_be_users(frame));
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

/** Whose a thread is that has no frame which is surely the user's. A later value is less safe. */
typedef enum {
    OWNER_RUNTIME,
    OWNER_UNKNOWN,
    OWNER_PROGRAM,
} Owner;

static Owner find_owner(const RkStack *stack)
{
    Owner owner = stack->note ? OWNER_UNKNOWN : OWNER_RUNTIME;
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (may_be_users(frame) && !rk_text_matches(frame->module, pool_modules)) {
            owner = MAX(owner, frame->module == stack->program ? OWNER_PROGRAM : OWNER_UNKNOWN);
        }
    }
    return owner;
}

// A thread in a library that we do not know passes for idle only if the rank gives no sign that
// such a thread could call MPI.
static bool may_act(Owner owner, const RkRankLedger *ledger)
{
    return owner == OWNER_PROGRAM || (owner == OWNER_UNKNOWN && ledger &&
                                      (ledger->threaded || has_caller_outside_mpi(ledger)));
}

static void add_stack(RkRankThreads *threads, const RkMpiWaits *waits, const RkStack *stack)
{
    RkActivity activity = rk_stack_activity(stack);
    bool idle = rk_stack_is_idle_library_thread(stack);
    Owner owner = find_owner(stack);
    bool in_mpi = activity.mpi &&
                  is_held_by_mpi(stack, activity.mpi, activity.mpi_call.kind == RK_MPI_FINALIZE);
    RK_FOREACH_RANK (rank, stack->ranks) {
        if (rank >= waits->size) {
            break;
        }
        const RkRankLedger *ledger = waits->ranks[rank].ledger;
        RkRankThreads *entry = &threads[rank];
        if (idle) {
            entry->has_other |= may_act(owner, ledger);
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
        if (!stack->child && !stack->exception && !stack->gpu.kernel) {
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
