#include "front_end/render/cause_text.h"

#include "front_end/render/window_text.h"

// clang-format off
static const RkCauseWording wordings[] = {
    // Inside a rank.

    // Locks on windows.
    {&rk_window_lock_schema, rk_word_window_lock},
    {&rk_unmatched_epoch_schema, rk_word_unmatched_epoch},
    {&rk_unready_partitions_schema, rk_word_unready_partitions},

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
