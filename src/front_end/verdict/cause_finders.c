#include "front_end/verdict/cause_finders.h"

#include "front_end/verdict/collective_causes.h"
#include "front_end/verdict/message_causes.h"
#include "front_end/verdict/window_causes.h"

// clang-format off
// A mistake that leads to others comes before them.
static const RkCauseFinder finders[] = {
    // Inside a rank.

    // Locks on windows.
    rk_find_window_lock,
    rk_find_unmatched_epoch,
    rk_find_unready_partitions,

    // Collectives and messages.
    rk_find_parting,
    rk_find_wrong_envelope,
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
