/* wanted_loads.h: decides whether gdb must know of a library as soon as it is loaded. */
#pragma once

#include "node/recovery/loader_link.h"

#include <stdbool.h>

/** @path is the library's name in the loader's list of the process @pid. In doubt it says true. */
bool rk_load_is_wanted(const RkLoaderLink *link, pid_t pid, const char *path);
