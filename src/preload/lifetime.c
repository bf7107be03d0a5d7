/* The beginning and end of MPI in a rank. Under another PMPI tool each of these calls arrives
 * twice, by its MPI_ and its PMPI_ name. */
#include "preload/comms.h"
#include "preload/families.h"
#include "preload/link.h"

static void leave_init(RkVisit *visit, bool succeeded)
{
    (void)visit;
    const RkAbi *abi = &rk_recorder.abi;
    RkLedgerHeader *header = &rk_recorder.page->header;
    if (!succeeded || header->phase != RK_PHASE_INITIALIZING) {
        return;
    }
    int rank = 0, size = 0, level = 0;
    RkWord parent = 0;
    abi->comm_rank(abi->comm_world, &rank);
    abi->comm_size(abi->comm_world, &size);
    abi->comm_get_parent(&parent);
    abi->query_thread(&level);
    rk_recorder.threaded = level == abi->thread_multiple;

    rk_change_begin();
    header->rank = rank;
    header->size = size;
    header->threaded = rk_recorder.threaded;
    header->phase = RK_PHASE_RUNNING;
    header->gaps |= parent == abi->comm_null ? 0 : RK_GAP_SPAWNED;
    if (size <= 1 << RK_PEER_BITS) {
        rk_comms_add_predefined(rank, size);
    }
    rk_change_end();
    rk_recorder.recording = true;
}

void rk_enter_init(RkVisit *visit)
{
    if (!rk_recorder.page && rk_abi_detect(&rk_recorder.abi, visit->caller)) {
        rk_recorder_open();
    }
    visit->leave = rk_recorder.page ? leave_init : NULL;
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

static void leave_finalize(RkVisit *visit, bool succeeded)
{
    (void)visit;
    if (succeeded) {
        set_phase(RK_PHASE_FINALIZED);
        rk_recorder.recording = false;
    }
}

void rk_enter_finalize(RkVisit *visit)
{
    set_phase(RK_PHASE_FINALIZING);
    visit->leave = leave_finalize;
}

// A signal handler may abort while its thread holds the lock, so this opens no change.
void rk_enter_abort(RkVisit *visit)
{
    RkLedgerHeader *header = &rk_recorder.page->header;
    if (!header->aborted) {
        header->abort_code = rk_int_arg(visit, 2);
        __atomic_store_n(&header->aborted, true, __ATOMIC_RELEASE);
        rk_link_announce_abort();
    }
}

// The handle may come back as a type of another size.
void rk_enter_type_free(RkVisit *visit)
{
    (void)visit;
    __atomic_add_fetch(&rk_recorder.types_freed, 1, __ATOMIC_RELAXED);
}
