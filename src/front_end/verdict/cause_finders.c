#include "front_end/verdict/cause_finders.h"

// clang-format off
// A mistake that leads to others comes before them.
static const RkCauseFinder finders[] = {
    // Inside a rank.

    // Locks on windows.

    // Collectives and messages.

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
