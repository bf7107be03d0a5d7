/* heap_log.h: reads the two logs of each process under the heap checker: its errors, and its
 * memory. */
#pragma once

#include "node/checkers/log.h"

extern const RkLogFormat rk_log_heap;
