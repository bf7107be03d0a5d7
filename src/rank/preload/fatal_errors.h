/* fatal_errors.h: calls the agent back when MPI is about to end the job for a fatal error.
 *
 * MPI asks the launcher to end the job, and waits. The launcher may answer with SIGKILL, which no
 * fallback handler can catch, so the thread must be traced again before MPI asks. Replacing MPI's
 * error handler would change what the program sees, so these hooks only watch. Each ends in a call
 * that compiles to a jump, and leaves no frame in the stack. */
#pragma once

#pragma GCC visibility push(hidden)

/**
 * Looks up the C library's fflush(). Call it before main(): later, dlsym() could clear an error
 * that the program has yet to read with dlerror().
 */
void rk_fatal_errors_prepare(void);

#pragma GCC visibility pop
