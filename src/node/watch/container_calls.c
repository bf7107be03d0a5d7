#include "node/watch/container_calls.h"

#include "common/base/own_library.h"
#include "common/base/scoped.h"
#include "node/launchers/rank_choice.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

static void send_library(const RkLinkCall *call)
{
    static const char *const names[] = RK_LINK_LIBRARIES;
    const char *name =
        call->message.status < G_N_ELEMENTS(names) ? names[call->message.status] : NULL;
    g_autofree char *folder = name ? rk_own_library_find_folder(name, NULL) : NULL;
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    rk_autofd int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        rk_link_call_pass(call, fd);
    }
}

static void send_identity(const RkProcessTable *table, const RkLinkCall *call)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(call->pid);
    RkRankChoice choice = {.front_end = rk_process_tree_find(tree, table->front_end)};
    RkProcess *root = rk_rank_choice_find_root(choice, rk_process_tree_find(tree, call->pid));
    g_autofree char *text = root ? rk_identity_format(rk_process_own_identity(root)) : NULL;
    if (text) {
        send(call->connection, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

bool rk_container_call_serve(const RkProcessTable *table, const RkLinkCall *call)
{
    if (call->message.kind == RK_LINK_LIBRARY) {
        send_library(call);
    } else if (call->message.kind == RK_LINK_IDENTITY) {
        send_identity(table, call);
    } else {
        return false;
    }
    return true;
}
