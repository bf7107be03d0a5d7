/* yama.h: the kernel's Yama module, which by default lets only a process's ancestors trace it, and
 * the one process that it names with PR_SET_PTRACER, with that one's descendants. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool rk_yama_is_present(void);

/** Tests whether the kernel would let this process trace @pid, or does already. */
bool rk_may_trace(pid_t pid);
