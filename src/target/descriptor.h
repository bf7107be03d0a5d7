/* descriptor.h: what an open file descriptor of another process is. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/** Returns the type of @fd, such as S_IFSOCK or S_IFIFO, or 0. */
mode_t rk_descriptor_type(pid_t pid, int fd);

/** Does getsockopt() at the level SOL_SOCKET. It needs Linux 5.6, and permission to trace @pid. */
bool rk_descriptor_read_socket_option(pid_t pid, int fd, int option, void *value, size_t size);
