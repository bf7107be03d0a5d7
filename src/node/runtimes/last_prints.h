/* last_prints.h: puts together what a process has printed last, from its print log. */
#pragma once

#include "node/runtimes/process_view.h"

/** Returns the text of the prints since @since_s, in seconds since 1970. Parts may be garbled. */
char *rk_last_prints_read(const RkProcessView *view, int64_t since_s);
