#include "front_end/verdict/cause_finders.h"

#include "front_end/verdict/chain_causes.h"
#include "front_end/verdict/collective_causes.h"
#include "front_end/verdict/message_causes.h"
#include "front_end/verdict/window_causes.h"

// clang-format off
// A mistake that leads to others comes before them.
static const RkCauseFinder finders[] = {
    // Inside a rank.
    rk_find_dead_worker,
    rk_find_held_file_lock,

    // Locks on windows.
    rk_find_window_lock,
    rk_find_unmatched_epoch,
    rk_find_unready_partitions,

    // Collectives and messages.
    rk_find_parting,
    rk_find_wrong_envelope,
    rk_find_lock_held_in_mpi, // After those, since a lock around MPI calls is often harmless.
    rk_find_missing_collective,
    rk_find_send_before_receive,

    NULL,
};
// clang-format on

RkCause *rk_find_cause(const RkCauseSearch *search)
{
    RkCause *cause = NULL;
    for (const RkCauseFinder *find = finders; *find && !cause; find++) {
        cause = (*find)(search);
    }
    return cause;
}
