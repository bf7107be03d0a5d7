/* cxx_exception.h: the C++ exception for which a thread is in std::terminate(). It is read from the
 * structures of the Itanium C++ ABI, in libstdc++ or libc++abi, and none of the process's code
 * runs.
 */
#pragma once

#include "node/runtimes/process_view.h"

/** Both are interned, and NULL if unknown. */
typedef struct {
    const char *type, *what;
} RkCxxException;

/** @frames are @thread's, from rk_process_view_unwind(). */
RkCxxException rk_cxx_exception_read(const RkProcessView *view, const RkThread *thread,
                                     const GArray *frames);
