/* last_words.h: what a language's runtime or the C library says of why it ends the process. */
#pragma once

#include "common/model/clue.h"
#include "common/model/stack.h"
#include "node/runtimes/process_view.h"

/** Adds to @clues what is said of the failed @thread of @rank, which has @stack. */
void rk_last_words_read(const RkProcessView *view, const RkThread *thread, const RkStack *stack,
                        uint32_t rank, GPtrArray *clues);
