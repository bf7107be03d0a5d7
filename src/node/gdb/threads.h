/* threads.h: the user's `thread` and `info threads`. Lists are of stopped RkInferior. */
#pragma once

#include "node/gdb/gdb_pool.h"

/** Selects the thread @number, counted from 1 in the order of rk_threads_list(). */
void rk_threads_select(RkGdbPool *pool, const GPtrArray *inferiors, uint32_t number,
                       RkAnswers *answers);

void rk_threads_list(const GPtrArray *inferiors, RkAnswers *answers);
