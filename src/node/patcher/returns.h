/* returns.h: finds the instructions by which a function of a live process returns. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/**
 * Appends to @returns the uint64_t addresses of the `ret`s that the short function at @entry can
 * reach, also through a tail call. Finds none without Zydis.
 */
void rk_function_list_returns(pid_t pid, uint64_t entry, GArray *returns);
