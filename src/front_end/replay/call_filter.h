/* call_filter.h: the seccomp filter of a replayed process. What it does not list fails. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    bool allows_writing; /* Landlock judges what opens files for writing, and makes or removes them.
                          */
    bool allows_truncating; /* It judges that too. */
    pid_t recorded_pid;
} RkCallFilter;

/** Returns false with errno set if the kernel refuses. */
bool rk_call_filter_install(const RkCallFilter *options);
