/* live_handlers.h: finds a signal handler of the program's that may yet run while a rank waits in
 * MPI. Such a handler can send a message, or jump out of the call. */
#pragma once

#include "common/model/rank_ledger.h"

#include <sys/types.h>

/**
 * Sets @ledger's live_signal and outside_signal for its process @pid. @page is the rank's own
 * ledger.
 */
void rk_find_live_handlers(pid_t pid, const RkLedgerPage *page, RkRankLedger *ledger);
