/* tcp.h: a process's TCP sockets, which show the hosts that a launcher is connected to. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char address[INET6_ADDRSTRLEN];
    unsigned port; /* 0 at the far end of a socket that listens. */
} RkTcpEnd;

typedef struct {
    RkTcpEnd near, far;
} RkTcpSocket;

/** Returns @pid's RkTcpSockets. */
GArray *rk_tcp_list(pid_t pid);

/** Tests whether @pid has a socket on the local @port. */
bool rk_tcp_has_port(pid_t pid, unsigned port);
