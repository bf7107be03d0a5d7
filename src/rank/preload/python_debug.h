/* python_debug.h: Python's breakpoints and steps, in a process that `rankle debug` has launched.
 *
 * A trace function sees each line, and passes the few that may matter to python_helper.py. */
#pragma once

#include "common/rank_interface/python_hook.h"
#include "rank/preload/python_api.h"

#include <stdbool.h>

/** Defines the text @name, which is the file @file of this folder. */
#define RK_PYTHON_SOURCE(name, file)                                                               \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" RK_PYTHON_FOLDER "/" file "\"\n"         \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char(name)[] __attribute__((visibility("hidden")))

extern RkPythonHook rk_python_hook;

/** If set, it sees each trace event first, and returns false for one that is to be ignored. */
typedef bool (*RkPythonGate)(PyObject *frame, int event);
extern RkPythonGate rk_python_debug_gate;

/** Tests whether the helper has started, and has not been told to leave. */
bool rk_python_debug_is_active(void);

/** Runs such a text in the dictionary @globals. Returns false, and no error, if it raises one. */
bool rk_python_run_source(const char *source, PyObject *globals);

/** Tests whether the helper is active, and in the calling thread's interpreter. */
bool rk_python_debug_has_helper(void);

/** Stops for the debugger. Takes @arguments, a tuple for take_uncaught() in python_stops.py. */
void rk_python_debug_stop_uncaught(PyObject *arguments);

/** Is to be given each of Python's audit events. Starts tracing just before the script runs. */
void rk_python_debug_audit(const char *event, PyObject *arguments);

/** Starts the helper anew in a running interpreter, which a debugger has just taken as a rank. */
void rk_python_debug_restart(void);
