/* tally.h: merges defects into findings. It keeps one of each, however many it is given. */
#pragma once

#include "common/model/report.h"
#include "node/checkers/defect.h"

typedef struct RkTally RkTally;

RkTally *rk_tally_new(void);
void rk_tally_free(RkTally *tally);

/**
 * Counts @defect for @rank, from a log that was written at @written_us. Returns the number of its
 * finding, for rk_tally_repeat().
 */
guint rk_tally_add(RkTally *tally, const RkDefect *defect, uint32_t rank, int64_t written_us);
void rk_tally_repeat(RkTally *tally, guint finding, int64_t count);

/** Moves the findings and the noise into @report, in order. @suppressions is as read there. */
void rk_tally_finish(RkTally *tally, const GPtrArray *suppressions, RkReport *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTally, rk_tally_free)
