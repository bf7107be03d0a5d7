/* signal_handlers.h: keeps the ledger's table of signal handlers. The kernel shows another process
 * which signals are caught, but not by whose code. */
#pragma once

#pragma GCC visibility push(hidden)

/** Records the handlers that the program had installed before the ledger was made. */
void rk_signal_handlers_record_all(void);

#pragma GCC visibility pop
