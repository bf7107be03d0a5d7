#include "rank/preload/failure_stops.h"

#include "rank/preload/link.h"
#include "rank/preload/recorder.h"

#include <dlfcn.h>
#include <stdlib.h>

static bool is_armed;
static int (*flush_as_at_exit)(void);

bool rk_failure_stops_are_on(void)
{
    return __atomic_load_n(&is_armed, __ATOMIC_RELAXED);
}

// A rank stops once: MPI_Abort ends in the code for fatal errors, and that ends in exit().
static bool take_turn(void)
{
    return !(rk_recorder.page && rk_recorder.page->header.aborted) &&
           __atomic_exchange_n(&is_armed, false, __ATOMIC_RELAXED);
}

void rk_failure_stops_offer_mpi_error(void)
{
    if (take_turn()) {
        rk_link_announce_failure(0);
    }
}

// The name is exported so that Rankle can leave this frame out of the stacks that it shows.
__attribute__((visibility("protected"))) void rk_failure_stops_offer_exit(int status, void *unused);

// After MPI_Finalize the other ranks may still have work to do, and do not need this one.
void rk_failure_stops_offer_exit(int status, void *unused)
{
    (void)unused;
    if ((uint8_t)status != 0 && rk_recorder.page &&
        rk_recorder.page->header.phase == RK_PHASE_RUNNING && take_turn()) {
        // The session may end while the rank is held, and its last output must not be lost.
        flush_as_at_exit();
        rk_link_announce_failure(status);
        __asm__ volatile(""); // As a jump, that call would leave no frame with this name.
    }
}

// The exit handler runs after the program's, and after all destructors, such as the one that closes
// Fortran's units. glibc's fcloseall() is what exit() does next: it flushes, and closes nothing.
void rk_failure_stops_prepare(void)
{
    is_armed = true;
    flush_as_at_exit = rk_libc_is_glibc() ? (int (*)(void))dlsym(RTLD_NEXT, "fcloseall") : NULL;
    if (flush_as_at_exit) {
        on_exit(rk_failure_stops_offer_exit, NULL);
    }
}
