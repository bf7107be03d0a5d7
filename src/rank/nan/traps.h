/* traps.h: the handlers of SIGFPE and SIGTRAP.
 *
 * A trap leaves its instruction undone. Its faulty lanes are counted, and it is then single-stepped
 * with our exceptions masked, which gives the result and the flags that the program would have had.
 * If it traps again, that is for an exception of the program's own. */
#pragma once

#include <stdbool.h>

void rk_traps_install(void);

/** Tests whether this thread may be in the program's own handler, where exceptions are masked. */
bool rk_traps_is_in_handler(void);
