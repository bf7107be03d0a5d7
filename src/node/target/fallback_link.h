/* fallback_link.h: the tracer's end of common/rank_interface/fallback.h. */
#pragma once

#include "common/rank_interface/fallback.h"
#include "node/target/arch.h"

#include <sys/types.h>

/**
 * Reads the first @size bytes of the RkFallback at @address in @pid. Gives zeroes, and returns
 * false, if there is none, as after the process has executed a static program.
 */
bool rk_fallback_read(pid_t pid, uint64_t address, void *fallback, size_t size);

/**
 * Makes the thread @tid, which is at an RK_STOP_INTERRUPT, install the fallback handlers and its
 * own stack for them as soon as it runs. Returns false if its stack has no room for that yet.
 */
bool rk_fallback_install(pid_t tid, const RkFallbackHeader *fallback);
