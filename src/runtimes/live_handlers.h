/* live_handlers.h: finds a signal handler of the program's that may yet run while a rank waits in
 * MPI. Such a handler can send a message, or jump out of the call. */
#pragma once

#include "base/ledger.h"

#include <sys/types.h>

/**
 * Returns the number of a signal that may come to process @pid and run such a handler; or
 * RK_TIMER_SIGNAL if a timer may start a thread; or 0. @handlers is the ledger's table.
 * @is_main_in_mpi says that the first thread waits in MPI, and so can run no handler in Python.
 */
int rk_find_live_handler(pid_t pid, const uint64_t handlers[RK_LEDGER_SIGNALS],
                         bool is_main_in_mpi);
