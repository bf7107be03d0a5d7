/* runtime_messages.h: keeps in the call log what the Fortran and C++ runtimes say as they end the
 * process. They keep no copy of their own, and asking them again would mean running their code.
 * Each hook ends in a call that compiles to a jump, and leaves no frame in the stack. */
#pragma once

#pragma GCC visibility push(hidden)

/** Looks up the C library's functions. Call it before main(), as rk_fatal_errors_prepare(). */
void rk_runtime_messages_prepare(void);

#pragma GCC visibility pop
