/* The beginning and end of MPI in a rank. Under another PMPI tool each of these calls arrives
 * twice, by its MPI_ and its PMPI_ name. */
#include "rank/preload/comms.h"
#include "rank/preload/families.h"
#include "rank/preload/link.h"
#include "rank/preload/signal_handlers.h"
#include "rank/preload/threads.h"

static int open_sessions;
static bool has_had_session;

// A session has a thread level of its own, which is taken to be the highest.
static void set_thread_level(int level)
{
    rk_recorder.threaded = has_had_session || level == rk_recorder.abi.thread_multiple;
    rk_last_message.peers = 0;
    rk_recorder.page->header.thread_level = rk_recorder.threaded ? RK_LEVEL_MULTIPLE
                                            : level              ? RK_LEVEL_SERIALIZED
                                                                 : RK_LEVEL_SINGLE;
}

static void leave_init(RkCallContext *context, bool succeeded)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkLedgerHeader *header = &rk_recorder.page->header;
    if (rk_abi_owns(abi, context->next)) {
        rk_threads_leave_mpi_init();
    }
    if (!succeeded || header->phase != RK_PHASE_INITIALIZING) {
        return;
    }
    int rank = 0, size = 0, level = 0;
    RkWord parent = 0;
    abi->comm_rank(abi->comm_world, &rank);
    abi->comm_size(abi->comm_world, &size);
    abi->comm_get_parent(&parent);
    abi->query_thread(&level);
    set_thread_level(level);

    rk_change_begin();
    header->rank = rank;
    header->size = size;
    header->phase = RK_PHASE_RUNNING;
    header->gaps |= parent == abi->comm_null ? 0 : RK_GAP_SPAWNED;
    if (size <= 1 << RK_PEER_BITS) {
        rk_comms_add_predefined(rank, size);
    }
    rk_change_end();
    rk_recorder.recording = true;
}

void rk_enter_init(RkCallContext *context)
{
    if (!rk_recorder.page && rk_abi_detect(&rk_recorder.abi, context->caller)) {
        rk_recorder_open(context->call -
                         context->call->id); // A call's id is its index in the table.
        rk_signal_handlers_record_all();
    }
    if (!rk_recorder.page) {
        return;
    }
    // Only threads that MPI's own MPI_Init starts are MPI's. Those that a PMPI tool starts in its
    // wrapper may go on to call MPI.
    if (rk_abi_owns(&rk_recorder.abi, context->next)) {
        rk_threads_enter_mpi_init();
    }
    context->leave = leave_init;
}

void rk_enter_session_init(RkCallContext *context)
{
    (void)context;
    __atomic_add_fetch(&open_sessions, 1, __ATOMIC_RELAXED);
    has_had_session = true;
    if (rk_recorder.recording) {
        set_thread_level(rk_recorder.abi.thread_multiple);
    }
}

void rk_enter_session_finalize(RkCallContext *context)
{
    (void)context;
    __atomic_sub_fetch(&open_sessions, 1, __ATOMIC_RELAXED);
}

static void set_phase(RkMpiPhase phase)
{
    rk_change_begin();
    rk_recorder.page->header.phase = phase;
    if (rk_thread.slot) {
        rk_show_return();
    }
    rk_change_end();
}

static void leave_finalize(RkCallContext *context, bool succeeded)
{
    (void)context;
    if (succeeded) {
        set_phase(RK_PHASE_FINALIZED);
        rk_recorder.recording = false;
        rk_last_message.peers = 0;
    }
}

void rk_enter_finalize(RkCallContext *context)
{
    if (__atomic_load_n(&open_sessions, __ATOMIC_RELAXED) != 0) {
        rk_recorder_add_gap(RK_GAP_SESSION);
    }
    set_phase(RK_PHASE_FINALIZING);
    context->leave = leave_finalize;
}

// A signal handler may call MPI_Abort while its thread holds the lock, so this must not call
// rk_change_begin().
void rk_enter_abort(RkCallContext *context)
{
    RkLedgerHeader *header = &rk_recorder.page->header;
    if (!header->aborted) {
        header->abort_code = rk_int_arg(context, 2);
        __atomic_store_n(&header->aborted, true, __ATOMIC_RELEASE);
        rk_link_announce_abort();
    }
}
