/* children.h: what is kept of a process's children, so that a wait for one that has died can be
 * explained. Children are not traced. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Looks up the C library's wait functions, whose first call may come from a signal handler. */
void rk_children_prepare(void);

/**
 * Has worker processes call the agent as they die of a fault: this process, if its arguments @argv
 * are those of a worker of Python's multiprocessing; and the children that it or a rank forks.
 */
void rk_children_watch_workers(bool is_rank, char **argv);

#pragma GCC visibility pop
