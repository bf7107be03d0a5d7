/* python_finder.h: finds the CPython in a process, and its version, with no debug information. */
#pragma once

#include "node/runtimes/python_heap.h"
#include "node/symbols/module_cache.h"

/** Remembers what it has learnt of each file. */
typedef struct RkPythonFinder RkPythonFinder;

RkPythonFinder *rk_python_finder_new(RkModuleCache *modules);
void rk_python_finder_free(RkPythonFinder *finder);

/** Needs only @snapshot's maps and memory, and no pause. */
RkInterpreter rk_python_finder_find(RkPythonFinder *finder, const RkSnapshot *snapshot);
