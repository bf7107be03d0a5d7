/* gpu_errors.h: recognises an error of CUDA or HIP in the words of a runtime or framework. */
#pragma once

#include "common/model/clue.h"

/**
 * Looks for an error in @line, which may be NULL. Fills in its facts, except the rank.
 *
 * Returns: RK_CAUSE_GPU_FAULT for what a kernel has done, RK_CAUSE_GPU_OUT_OF_MEMORY,
 * RK_CAUSE_GPU_ERROR for any other error, or RK_CAUSE_UNKNOWN if there is none.
 */
RkCauseKind rk_gpu_error_parse(const char *line, RkFailureFacts *facts);

typedef enum {
    RK_SEARCH_EXCEPTION, /* Any error, but not in the indented lines of a quoted traceback. */
    /* A kernel's fault; or another error, if the program has printed nothing else since. */
    RK_SEARCH_LAST_WORDS,
    RK_SEARCH_FAULTS,
} RkErrorSearch;

/** Returns the line of @text that says most about an error, or NULL. */
char *rk_gpu_error_find_line(const char *text, RkErrorSearch search);
