/* python_hook.h: the memory through which an agent controls the Python interpreter in a rank.
 * Plain C, since the preload library includes it.
 * rank/preload/python_helper.py describes the texts.
 *
 * The agent only reads and writes this structure, so it can do so while the rank runs. To stop,
 * the hook calls RK_PYTHON_STOP, which does nothing unless gdb has a breakpoint there. */
#pragma once

#include <stdint.h>

#define RK_PYTHON_STOP "rankle_python_stop"

/** Answers the request at once. gdb calls it in a thread that is stopped in native code. */
#define RK_PYTHON_SERVE "rankle_python_serve"

/** The hook for a job that was attached to: an extension module that no import finds by itself. */
#define RK_PYTHON_LIBRARY "librankle-python.so"
#define RK_PYTHON_MODULE "rankle_python"
#define RK_PYTHON_HOOK_SYMBOL "rankle_python_hook"

/** What that library asks of the helper if the debugger is gone. */
#define RK_PYTHON_LEAVE_REQUEST "leave\0370\037\0370\0370"

/** That library's report if it leaves the program's own trace function in place. */
#define RK_PYTHON_OWN_TRACE "own-trace"

#define RK_PYTHON_TEXT_BYTES 16384

typedef struct {
    /* The breakpoints are in orders[generation % 2]. */
    uint32_t generation;
    char orders[2][RK_PYTHON_TEXT_BYTES];

    /* The thread with this id, or with -1 any, takes the request and sets this to 0. */
    int32_t addressee;
    char request[RK_PYTHON_TEXT_BYTES];

    /* Only for RK_PYTHON_LIBRARY, which leaves once this is no longer the process's TracerPid.
     * It is 0 if no debugger wants the hook, and -1 if the rank cannot see its tracer. */
    int32_t tracer;

    uint64_t report; /* The address of the last stop's or answer's text. */
    uint64_t report_bytes;

    /* The process's own id while a debugger has its breakpoint at RK_PYTHON_STOP. A forked child
     * inherits its parent's. */
    int32_t debugged_pid;
    int32_t awaits_debugger; /* The process has an uncaught exception, and waits or is stopped. */
    uint64_t tracebacks;     /* The address of all that it has sent with RK_LINK_RAISE. */
    uint64_t traceback_bytes;
} RkPythonHook;
