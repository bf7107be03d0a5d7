/* python_obstacle.h: why Rankle cannot run its helper in a rank's Python. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_PYTHON_OBSTACLE_NONE,
    RK_PYTHON_OBSTACLE_ATTACHED,     /* The interpreter has yet to load the hook. */
    RK_PYTHON_OBSTACLE_NO_HOOK,      /* The program is not linked to Python, or uses `-X dev`. */
    RK_PYTHON_OBSTACLE_UNSAFE_PLACE, /* The rank has stopped in the interpreter or a library. */
    RK_PYTHON_OBSTACLE_TOO_LONG,     /* The request does not fit into the hook. */
    RK_PYTHON_OBSTACLE_CALL_FAILED,  /* The debugger could not call the hook. */
    RK_PYTHON_OBSTACLE_CORE_FILE,

    /* Why the interpreter of a job that was attached to cannot load the hook. */
    RK_PYTHON_OBSTACLE_NO_LIBRARY,   /* The rank does not see this version of the hook's library. */
    RK_PYTHON_OBSTACLE_NO_ENTRY,     /* It lacks the functions, or remote debugging is disabled. */
    RK_PYTHON_OBSTACLE_OTHER_THREAD, /* Only its main thread can, and another one is to step. */
    RK_PYTHON_OBSTACLE_OWN_TRACE,    /* The program has a trace function of its own. */
    RK_PYTHON_OBSTACLE_LOCKED,       /* A stopped thread holds the lock of the pending calls. */
} RkPythonObstacle;

/** Why an expression cannot be evaluated from memory alone. */
typedef enum {
    RK_PYTHON_NEED_NONE,
    RK_PYTHON_NEED_CODE,       /* The subject is a function, property or operator that must run. */
    RK_PYTHON_NEED_SYNTAX,     /* The subject is the rest of the expression, which is not parsed. */
    RK_PYTHON_NEED_ARITHMETIC, /* The subject is an operator whose result is out of range. */
    RK_PYTHON_NEED_ROOM,       /* A container is too large to search. */
    RK_PYTHON_NEED_MEMORY,     /* An object is unreadable, or is being changed. */
    RK_PYTHON_NEED_ASSIGNMENT,
} RkPythonNeed;

extern const RkEnum rk_python_obstacle_enum, rk_python_need_enum;
