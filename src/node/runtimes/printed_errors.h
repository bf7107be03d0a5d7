/* printed_errors.h: finds an error of CUDA or HIP in what a process has printed last. */
#pragma once

#include "common/model/clue.h"
#include "node/runtimes/process_view.h"

/** Returns what the process has printed last, or NULL. */
char *rk_printed_text_read(const RkProcessView *view);

/**
 * Adds a clue with the error's line. Unless the process @has_failed just after it, only a kernel's
 * fault counts, from which no program recovers.
 */
void rk_printed_errors_read(const RkProcessView *view, uint32_t rank, bool has_failed,
                            GPtrArray *clues);
