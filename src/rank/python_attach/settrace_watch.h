/* settrace_watch.h: tells the helper when an attached program calls sys.settrace(), which displaces
 * the trace function that stops at breakpoints. The caller holds the GIL.
 *
 * An audit hook would tell, but could never be removed. So the C function behind sys.settrace is
 * replaced, which also reaches code that has kept a reference to it. */
#pragma once

void rk_settrace_watch(void);

/** Gives sys.settrace its own function again, if it has not got it. */
void rk_settrace_unwatch(void);
