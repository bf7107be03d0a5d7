/* join.h: starts an agent on a host that has none. This runs before libc is set up, and so makes
 * only raw system calls. */
#pragma once

#include <stdbool.h>

/** Returns what follows @prefix, such as "HOME=", in @environment; or NULL. */
char *rk_variable_find(char **environment, const char *prefix);

/** Runs `rankle agent --join` and waits for it. Returns false if the run takes no other hosts. */
bool rk_join_run(char **environment);
