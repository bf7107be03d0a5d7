/* python_hook.h: the memory through which an agent controls the Python interpreter in a rank
 * that it has launched. Plain C, since the preload library includes it.
 * rank/preload/python_helper.py describes the texts.
 *
 * The agent only reads and writes this structure, so it can do so while the rank runs. To stop,
 * the hook calls RK_PYTHON_STOP, which does nothing unless gdb has a breakpoint there. */
#pragma once

#include <stdint.h>

#define RK_PYTHON_STOP "rankle_python_stop"

/** Answers the request at once. gdb calls it in a thread that is stopped in native code. */
#define RK_PYTHON_SERVE "rankle_python_serve"

#define RK_PYTHON_TEXT_BYTES 16384
#define RK_PYTHON_MAX_RANGES 64

typedef struct {
    /* The breakpoints are in orders[generation % 2]. */
    uint32_t generation;
    char orders[2][RK_PYTHON_TEXT_BYTES];

    /* The thread with this id, or with -1 any, takes the request and sets this to 0. */
    int32_t addressee;
    char request[RK_PYTHON_TEXT_BYTES];

    /* The code that a step may enter: pairs of start and end, up to the first 0. */
    uint64_t ranges[RK_PYTHON_MAX_RANGES][2];

    uint64_t report; /* The address of the last stop's or answer's text. */
    uint64_t report_bytes;
} RkPythonHook;
