#include "front_end/render/cause_text.h"

// clang-format off
static const RkCauseWording wordings[] = {
    // Inside a rank.

    // Locks on windows.

    // Collectives and messages.

    // Failures.

    {NULL},
};
// clang-format on

void rk_cause_word(const RkCause *cause, RkCauseWords *words)
{
    for (const RkCauseWording *wording = wordings; wording->schema; wording++) {
        if (wording->schema == cause->schema) {
            wording->word(cause, words);
        }
    }
}
