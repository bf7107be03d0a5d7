/* raw_signal_calls.h: finds code that sets signal handlers or masks with a `syscall` instruction of
 * its own, as Go's runtime does. No wrapper sees such a call, and a trap after it can be fatal. */
#pragma once

#include <stdbool.h>

/** Searches the loaded object that holds @address, or all objects if that is NULL. */
bool rk_has_raw_signal_calls(const void *address);
