/* exit_watch.h: the end of a process that is neither the caller's child nor traced by it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** Returns a descriptor that becomes readable when @pid has ended, or -1 before Linux 5.3. */
int rk_exit_watch_open(pid_t pid);

/** Tests whether all threads of @pid have ended. @fd is its descriptor, or -1. */
bool rk_exit_watch_has_ended(int fd, pid_t pid);

/**
 * Reads how @pid has ended, as wait() gives it. Before Linux 6.15 that can be had only until its
 * parent has collected it.
 */
bool rk_exit_watch_read_status(int fd, pid_t pid, int *status);

/** Returns the status of @pid if it is exiting at this moment, or 0. */
int rk_exit_watch_read_failure(pid_t pid);
