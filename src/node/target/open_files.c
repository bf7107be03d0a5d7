#include "node/target/open_files.h"

#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <stdlib.h>

struct RkOpenFiles {
    GHashTable *by_name; // To an array of RkOpenFile. NULL until it is needed.
};

RkOpenFiles *rk_open_files_new(void)
{
    return g_new0(RkOpenFiles, 1);
}

void rk_open_files_free(RkOpenFiles *files)
{
    g_clear_pointer(&files->by_name, g_hash_table_unref);
    g_free(files);
}

char *rk_open_file_name(RkOpenFile file)
{
    g_autofree char *link = g_strdup_printf("fd/%d", file.fd);
    return rk_proc_read_link(file.pid, link);
}

char *rk_open_file_describe(RkOpenFile file)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", file.fd);
    return rk_proc_read(file.pid, name, NULL);
}

bool rk_open_file_allows(RkOpenFile file, bool writes)
{
    g_autofree char *text = rk_open_file_describe(file);
    uint64_t flags = rk_proc_status_field(text, "flags", 8);
    return text && !(flags & O_PATH) && (flags & O_ACCMODE) != (writes ? O_RDONLY : O_WRONLY);
}

bool rk_open_file_stat(RkOpenFile file, struct statx *status)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", file.pid, file.fd);
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, status) == 0;
}

static void list_process(GHashTable *by_name, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
        RkOpenFile file = {pid, (int)strtol(entry, NULL, 10)};
        g_autofree char *name = rk_open_file_name(file);
        GArray *alike = name ? g_hash_table_lookup(by_name, name) : NULL;
        if (name && !alike) {
            alike = g_array_new(false, false, sizeof file);
            g_hash_table_insert(by_name, g_steal_pointer(&name), alike);
        }
        if (alike) {
            g_array_append_val(alike, file);
        }
    }
}

const GArray *rk_open_files_find_alike(RkOpenFiles *files, RkOpenFile file)
{
    if (!files->by_name) {
        files->by_name =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
        g_autoptr(GArray) pids = rk_proc_list_processes();
        RK_FOREACH_VALUE (const pid_t, pid, pids) {
            list_process(files->by_name, *pid);
        }
    }
    g_autofree char *name = rk_open_file_name(file);
    return name ? g_hash_table_lookup(files->by_name, name) : NULL;
}
