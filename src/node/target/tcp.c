#include "node/target/tcp.h"

#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The kernel prints an address as one or four words in the host's byte order, then the port.
static RkTcpEnd parse_end(const char *text)
{
    struct in6_addr address = {0};
    size_t n_words = MIN(strcspn(text, ":") / 8, 4);
    for (size_t i = 0; i < n_words; i++) {
        g_autofree char *word = g_strndup(text + 8 * i, 8);
        address.s6_addr32[4 - n_words + i] = strtoul(word, NULL, 16);
    }
    RkTcpEnd end = {.port = strtoul(text + 8 * n_words + 1, NULL, 16)};
    bool is_ipv4 = n_words == 1 || IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &address.s6_addr32[is_ipv4 ? 3 : 0], end.address,
              sizeof end.address);
    return end;
}

static void read_table(pid_t pid, const char *table, GHashTable *owned, GArray *sockets)
{
    g_autofree char *text = rk_proc_read(pid, table, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char near[40], far[40], inode[21];
        if (sscanf(*line, "%*s %39s %39s %*s %*s %*s %*s %*s %*s %20s", near, far, inode) != 3) {
            continue;
        }
        g_autofree char *link = g_strdup_printf("socket:[%s]", inode);
        if (g_hash_table_contains(owned, link)) {
            RkTcpSocket socket = {parse_end(near), parse_end(far)};
            g_array_append_val(sockets, socket);
        }
    }
}

GArray *rk_tcp_list(pid_t pid)
{
    g_autoptr(GHashTable) owned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *number; dir && (number = g_dir_read_name(dir));) {
        g_autofree char *name = g_strconcat("fd/", number, NULL);
        char *link = rk_proc_read_link(pid, name);
        if (link) {
            g_hash_table_add(owned, link);
        }
    }
    GArray *sockets = g_array_new(false, false, sizeof(RkTcpSocket));
    read_table(pid, "net/tcp", owned, sockets);
    read_table(pid, "net/tcp6", owned, sockets);
    return sockets;
}

bool rk_tcp_has_port(pid_t pid, unsigned port)
{
    g_autoptr(GArray) sockets = rk_tcp_list(pid);
    RK_FOREACH_VALUE (const RkTcpSocket, socket, sockets) {
        if (socket->near.port == port) {
            return true;
        }
    }
    return false;
}
