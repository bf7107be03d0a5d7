#include "common/base/leftovers.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Other hosts and containers may share the folder, and have other processes with the same ids.
static char *add_host(const char *prefix)
{
    g_autofree char *pids = g_file_read_link("/proc/self/ns/pid", NULL),
                    *place = g_strconcat(g_get_host_name(), pids, NULL),
                    *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
    return g_strdup_printf("%s%.12s-", prefix, hash);
}

char *rk_leftover_make_template(const char *prefix, pid_t pid)
{
    g_autofree char *start = add_host(prefix);
    return g_strdup_printf("%s%d-XXXXXX", start, pid);
}

GPtrArray *rk_leftovers_list(const char *folder, const char *prefix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *start = add_host(prefix);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        pid_t pid = g_str_has_prefix(name, start)
                        ? (pid_t)g_ascii_strtoll(name + strlen(start), NULL, 10)
                        : 0;
        g_autofree char *path = pid > 0 ? g_build_filename(folder, name, NULL) : NULL;
        struct stat file;
        if (path && kill(pid, 0) != 0 && errno == ESRCH && lstat(path, &file) == 0 &&
            file.st_uid == geteuid()) {
            g_ptr_array_add(paths, g_steal_pointer(&path));
        }
    }
    return paths;
}
