/* streams.h: a process's descriptors. */
#pragma once

#include <poll.h>
#include <stdbool.h>

/** Fills in the standard streams that are closed, so that no socket of ours gets their numbers. */
void rk_reserve_streams(void);

/** Allows this process, and those it starts from now on, as many descriptors as it may have. */
void rk_raise_file_limit(void);

/** Closes the descriptor @first and all above it. glibc has closefrom() only since 2.34. */
void rk_close_from(int first);

/** Tests, without waiting, whether @fd has one of poll()'s @events or an error. */
bool rk_fd_is_ready(int fd, short events);

/**
 * The same, but blocks the whole process for up to @timeout_ms. This is only for a process that
 * must not use the event loop (task.h): a forked child that has yet to execute its program, or a
 * process that is about to fork such a child. With @fd at -1 it sleeps.
 */
bool rk_fd_block_until_ready(int fd, short events, int timeout_ms);
