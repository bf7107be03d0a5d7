/* history.h: remembers collectives and sends after they have completed. All needs an open change.
 */
#pragma once

#include "rank/preload/recorder.h"

#pragma GCC visibility push(hidden)

/** Numbers the collective @op on its communicator, and remembers it. */
void rk_history_add_collective(RkLedgerOp *op);

/** Numbers the send @op in its channel, and remembers it. */
void rk_history_add_send(RkLedgerOp *op);

#pragma GCC visibility pop
