/* exec_calls.h: stands before the calls that execute a program, and gives each program an
 * LD_PRELOAD that it can load. See own_libraries.h. */
#pragma once

#include <stdbool.h>

typedef struct {
    /** Is told that the process itself is about to execute @file. */
    bool (*begin)(const char *file, bool searches_path);
    /** Is called if @begin has returned true, and the call then fails. It must keep errno. */
    void (*undo)(void);
} RkExecListener;

/** Call this before the program can vfork(). @listener may be NULL. */
void rk_exec_calls_prepare(const RkExecListener *listener);
