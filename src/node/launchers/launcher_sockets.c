#include "node/launchers/launcher_sockets.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <stdlib.h>

static bool is_local(const RkTcpSocket *socket)
{
    return g_str_equal(socket->near.address, socket->far.address);
}

static void add_remote_sockets(const RkProcess *process, GArray *remote)
{
    g_autoptr(GArray) sockets = rk_tcp_list(process->pid);
    RK_FOREACH_VALUE (const RkTcpSocket, socket, sockets) {
        if (socket->far.port && !is_local(socket)) {
            g_array_append_vals(remote, socket, 1);
        }
    }
}

// Sorts the processes below @process. What a rank starts is no part of the launcher.
static void collect_helpers(const RkProcess *process, GPtrArray *programs, GPtrArray *shells)
{
    RK_FOREACH (RkProcess, child, process->children) {
        if (rk_process_runs_agent(child) ||
            (rk_process_own_identity(child) && !rk_process_is_wrapper(child))) {
            continue;
        }
        if (rk_text_matches(child->stat.name, "ssh")) {
            g_ptr_array_add(shells, child);
            continue;
        }
        if (rk_process_is_launcher(child)) {
            g_ptr_array_add(programs, child);
        }
        collect_helpers(child, programs, shells);
    }
}

static bool is_connected_to(const GArray *sockets, const RkProcess *server)
{
    g_autoptr(GArray) theirs = rk_tcp_list(server->pid);
    RK_FOREACH_VALUE (const RkTcpSocket, ours, sockets) {
        RK_FOREACH_VALUE (const RkTcpSocket, other, theirs) {
            if (is_local(ours) && is_local(other) && ours->far.port == other->near.port &&
                ours->near.port == other->far.port) {
                return true;
            }
        }
    }
    return false;
}

static void add_servers_sockets(const RkProcessTree *tree, const GPtrArray *clients, GArray *remote)
{
    g_autoptr(GPtrArray) own = rk_process_tree_list_own(tree);
    RK_FOREACH (const RkProcess, client, clients) {
        g_autoptr(GArray) sockets = rk_tcp_list(client->pid);
        RK_FOREACH (RkProcess, server, own) {
            if (rk_process_is_launcher(server) && is_connected_to(sockets, server)) {
                add_remote_sockets(server, remote);
            }
        }
    }
}

GArray *rk_launcher_list_sockets(const RkProcessTree *tree, RkProcess *launcher)
{
    GArray *remote = g_array_new(false, false, sizeof(RkTcpSocket));
    g_autoptr(GPtrArray) programs = g_ptr_array_new(), shells = g_ptr_array_new();
    g_ptr_array_add(programs, launcher);
    // The ranks' parent may also be init or a login shell, whose other children are unrelated.
    if (rk_process_is_launcher(launcher)) {
        collect_helpers(launcher, programs, shells);
    }
    RK_FOREACH (const RkProcess, program, programs) {
        add_remote_sockets(program, remote);
    }
    if (remote->len == 0) {
        add_servers_sockets(tree, programs, remote);
    }
    if (remote->len == 0) {
        RK_FOREACH (const RkProcess, shell, shells) {
            add_remote_sockets(shell, remote);
        }
    }
    return remote;
}

static RkTcpEnd make_end(const char *address, const char *port)
{
    RkTcpEnd end = {.port = strtoul(port, NULL, 10)};
    g_strlcpy(end.address, address, sizeof end.address);
    return end;
}

// sshd's own sockets are hidden from its user.
bool rk_launcher_find_ssh_socket(RkProcess *daemon, RkTcpSocket *socket)
{
    const char *connection = rk_environment_get(rk_process_environment(daemon), "SSH_CONNECTION");
    g_auto(GStrv) words = g_strsplit(connection ? connection : "", " ", -1);
    if (g_strv_length(words) != 4) {
        return false;
    }
    *socket = (RkTcpSocket){make_end(words[2], words[3]), make_end(words[0], words[1])};
    return true;
}
