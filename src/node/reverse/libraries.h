/* libraries.h: the loader's list of libraries, for gdb.
 *
 * gdb could read that itself, but needs thousands of packets for it at each dlopen. */
#pragma once

#include "node/reverse/copy.h"

/** Returns the XML of qXfer:libraries-svr4. */
char *rk_describe_libraries(const RkCopy *copy);
