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

/**
 * Returns the line of @text that says most about an error, or NULL. An indented line is passed over
 * if @skips_indented. Only a kernel's fault, which no program recovers from, counts before the last
 * @n_last_lines.
 */
char *rk_gpu_error_find_line(const char *text, size_t n_last_lines, bool skips_indented);
