/* file_holders.h: finds the processes that can end a wait on a pipe or a file lock. */
#pragma once

#include "node/runtimes/waiter.h"
#include "node/target/open_files.h"

/**
 * Returns the distinct ids (pid_t) of the processes that have the other end of the pipes of
 * @waiter, or that hold a lock against the one that it asks for. Its own may be among them.
 */
GArray *rk_find_file_holders(const RkWaiter *waiter, RkOpenFiles *files);
