/* python_finder.h: finds the CPython in a process, and its version, with no debug information. */
#pragma once

#include "runtimes/python_layout.h"
#include "symbols/module_cache.h"

typedef struct {
    const RkModule *module; /* That holds the interpreter; NULL if the process has none. */
    uint64_t runtime;       /* The address of _PyRuntime; 0 if it cannot be read. */
    RkPythonLayout layout;
    const char *doubt; /* Why Python's frames are missing or may be wrong, or NULL. Interned. */
} RkInterpreter;

/** Remembers what it has learnt of each file. */
typedef struct RkPythonFinder RkPythonFinder;

RkPythonFinder *rk_python_finder_new(RkModuleCache *modules);
void rk_python_finder_free(RkPythonFinder *finder);

/** Needs only @snapshot's maps and memory, and no pause. */
RkInterpreter rk_python_finder_find(RkPythonFinder *finder, const RkSnapshot *snapshot);
