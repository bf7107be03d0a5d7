/* python_threads.h: the threads of a CPython, and their Python frames, at one moment. */
#pragma once

#include "common/model/frame.h"
#include "node/runtimes/python_finder.h"
#include "node/runtimes/python_heap.h"

typedef struct {
    RkFrame frame;
    uint64_t address, code;
    int64_t offset; /* Of the instruction in progress, in bytes. */

    /* The outermost of the frames that one native call of the evaluator runs. From 3.10 on that
     * call keeps a record at @anchor, in its own frame of the native stack. */
    bool is_entry;
    uint64_t anchor;
} RkPythonFrame;

typedef struct {
    uint64_t handle; /* Its pthread_t. */
    uint64_t state;  /* Its PyThreadState in the first interpreter that it has entered. */
    uint64_t tid;    /* As it was when Python last looked; 0 before 3.11. */
    GArray *frames;  /* RkPythonFrame, innermost first. */
    bool is_damaged; /* Its outer frames could not be read. */
    bool holds_gil;

    /* Set by rk_python_name_threads(). */
    uint64_t object; /* Its threading.Thread. */
    const char *name;
} RkPythonThread;

typedef struct {
    uint64_t address;
    const RkPythonThread *holder; /* NULL if it is free. */
} RkGil;

typedef struct {
    RkInterpreter interpreter;
    bool with_locals;
    RkHeap *heap;       /* NULL until it is captured. */
    GPtrArray *threads; /* RkPythonThread */
    GArray *gils;       /* RkGil. From 3.12 on each subinterpreter may have one. */
    uint64_t modules;   /* sys.modules of the first interpreter. */
    GArray *tasks;      /* RkPythonTask. NULL until they are captured. */
    bool has_more_tasks;
} RkPython;

RkPython *rk_python_new(const RkInterpreter *interpreter, bool with_locals);
void rk_python_free(RkPython *python);

/** Reads the threads and frames. The process should be paused; @memory must outlive @python. */
void rk_python_capture(RkPython *python, RkMemory *memory);

/** Tests whether a thread of the captured @python is in one of asyncio's event loops. */
bool rk_python_runs_event_loop(const RkPython *python);

/** Reads asyncio's tasks too, in the same pause. */
void rk_python_capture_tasks(RkPython *python);

/** Gives the threads the names that the threading module knows. It needs no pause. */
void rk_python_name_threads(RkPython *python);

/** Returns the Python thread that runs in @thread, whose id within its PID namespace is @tid. */
const RkPythonThread *rk_python_find_thread(const RkPython *python, const RkThread *thread,
                                            pid_t tid);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPython, rk_python_free)
