/* descriptor.h: what an open file descriptor of another process is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/** Returns the type of @fd, such as S_IFSOCK or S_IFIFO, or 0. */
mode_t rk_descriptor_type(pid_t pid, int fd);

/** Returns a number that changes when @fd comes to refer to another file. It is odd. */
uint64_t rk_descriptor_identify(pid_t pid, int fd);

bool rk_descriptor_is_terminal(pid_t pid, int fd);

/** Tests whether @fd is a device that never runs out of data to read, like /dev/zero. */
bool rk_descriptor_is_endless(pid_t pid, int fd);

/** Tests whether @fd is open, and without O_NONBLOCK. */
bool rk_descriptor_blocks(pid_t pid, int fd);

/** Tests whether @fd is a stream socket. Before Linux 5.6, only TCP and Unix sockets are
 * recognised. */
bool rk_descriptor_is_stream_socket(pid_t pid, int fd);

bool rk_descriptor_is_unix_socket(pid_t pid, int fd);
bool rk_descriptor_is_tcp_socket(pid_t pid, int fd);

/** Tests whether a write to @fd would not have to wait. Returns false before Linux 5.6. */
bool rk_descriptor_has_room(pid_t pid, int fd);

/** Returns how many bytes wait in the pipe @fd. Returns 0 before Linux 5.6. */
int rk_descriptor_count_unread(pid_t pid, int fd);

/** Returns the text of /proc/@pid/fdinfo/@fd, or NULL. */
char *rk_descriptor_read_info(pid_t pid, int fd);

/** Does getsockopt() at the level SOL_SOCKET. It needs Linux 5.6, and permission to trace @pid. */
bool rk_descriptor_read_socket_option(pid_t pid, int fd, int option, void *value, size_t size);
