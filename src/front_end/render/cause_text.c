#include "front_end/render/cause_text.h"
#include "front_end/render/failure_facts_text.h"

#include "front_end/render/chain_text.h"
#include "front_end/render/group_cause_text.h"
#include "front_end/render/mpi_cause_text.h"
#include "front_end/render/window_text.h"
#include "front_end/verdict/chain_causes.h"

// clang-format off
static const RkCauseWording wordings[] = {
    // Inside a rank.
    {&rk_held_lock_cause_schema, rk_word_held_lock},

    // Locks on windows.
    {&rk_window_lock_schema, rk_word_window_lock},
    {&rk_unmatched_epoch_schema, rk_word_unmatched_epoch},
    {&rk_unready_partitions_schema, rk_word_unready_partitions},

    // Collectives and messages.
    {&rk_parting_facts_schema, rk_word_parting},
    {&rk_missing_facts_schema, rk_word_missing_collective},
    {&rk_envelope_facts_schema, rk_word_wrong_envelope},
    {&rk_send_facts_schema, rk_word_send_before_receive},

    // Process groups.
    {&rk_group_facts_schema, rk_word_group_cause},
    {&rk_straggler_facts_schema, rk_word_straggler},

    // Failures.
    {&rk_failure_facts_schema, rk_failure_facts_word},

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
