/* group_context.h: adds to a rank's record of its process groups what only its threads and its
 * environment show. */
#pragma once

#include "common/model/rank_ledger.h"
#include "node/runtimes/python_threads.h"
#include "node/symbols/source_text.h"

/** Sets @record's time of reading and recovery, and the root of a collective in which a thread of
 * @python stands. @python may be NULL, and @pid is 0 for a core. */
void rk_group_context_add(RkRankLedger *record, const RkPython *python, RkSourceCache *sources,
                          pid_t pid);
