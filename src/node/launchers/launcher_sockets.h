/* launcher_sockets.h: the TCP connections that tie a launcher to its daemons on other hosts.
 *
 * The process that a user would name as the launcher need not hold them. Intel's mpirun is a script
 * around mpiexec.hydra, Open MPI 5's prted forks, and prun leaves the launch to a running prte. */
#pragma once

#include "node/launchers/process_tree.h"
#include "node/target/tcp.h"

/**
 * Returns the RkTcpSockets to other hosts of @launcher, of the launcher's programs below it, and of
 * the daemon on this host that it is a client of. If there are none, it returns those of the ssh
 * commands that it runs.
 */
GArray *rk_launcher_list_sockets(const RkProcessTree *tree, RkProcess *launcher);

/** Finds the connection of the ssh command that has started @daemon, as this host sees it. */
bool rk_launcher_find_ssh_socket(RkProcess *daemon, RkTcpSocket *socket);
