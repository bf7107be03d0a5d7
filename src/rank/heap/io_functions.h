/* io_functions.h: the C library's functions that give a buffer to the kernel. */
#pragma once

#pragma GCC visibility push(hidden)

/** Looks them up now, since that cannot be done in a signal handler. */
void rk_heap_io_functions_open(void);

#pragma GCC visibility pop
