/* fallback_stubs.h: the code that the agent sends a stopped thread to. */
#pragma once

#pragma GCC visibility push(hidden)

/** Lets the agent use the fallback, with those stubs that this processor and thread can run. */
void rk_fallback_offer(void);

#pragma GCC visibility pop
