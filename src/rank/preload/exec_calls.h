/* exec_calls.h: stands before the calls that execute a program, and gives each program an
 * LD_PRELOAD that it can load. See own_libraries.h. */
#pragma once

#include <stdbool.h>

/** Is told that the process itself is about to execute @file. */
typedef void RkExecListener(const char *file, bool searches_path);

/** Call this before the program can vfork(). @listener may be NULL. */
void rk_exec_calls_prepare(RkExecListener *listener);
