/* local_socket.h: sockets between one user's processes on this host.
 *
 * Their names are abstract, so nothing is left behind however a process ends. Anybody can reach
 * such a name, so both sides check who the other is. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/** Returns a listening socket of @type, such as SOCK_STREAM, that does not block; or -1. */
int rk_local_listen(const char *name, int type, GError **error);

/** Returns the next waiting connection of our own user and sets its @peer, or -1. */
int rk_local_accept(int listener, pid_t *peer);

/** Returns a connection, or -1 if no process of our own user listens at @name. */
int rk_local_connect(const char *name, int type);

/** Returns the process at the other end of @fd, or 0. */
pid_t rk_local_peer(int fd);
