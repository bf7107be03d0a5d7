/* cuda_log_totals.h: what compute-sanitizer says of its own run, held against what its log has. */
#pragma once

#include "node/checkers/log.h"

/** Of all the runs that one writer's lines have. It starts as zeros. */
typedef struct {
    uint64_t n_read; /* The entries that were understood. */
    uint64_t n_counted, n_unprinted, n_skipped;
    uint64_t n_running, most_running; /* Processes that have printed a banner and no summary. */
    bool has_summary;
    bool is_mixed;        /* The lines of several entries are mixed. */
    const char *words[8]; /* The tool's first different messages. Interned. */
    uint64_t n_more_words;
} RkCudaTotals;

/** Returns the regular expressions that rk_cuda_totals_read() needs. */
GPtrArray *rk_cuda_totals_patterns_new(void);

/** Takes in @heading if it is a banner, a summary or of no account, and returns whether it was. */
bool rk_cuda_totals_read(RkCudaTotals *totals, const GPtrArray *patterns, const char *heading);

/** Keeps a @message in which the tool speaks of itself, such as a warning. */
void rk_cuda_totals_add_message(RkCudaTotals *totals, const char *message);

/** Says in @part why the log does not show everything, if so. */
void rk_cuda_totals_judge(const RkCudaTotals *totals, RkLogPart *part);
