#include "front_end/agents/key_file.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/mounts.h"
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "node/transport/node_proxy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NAME_PREFIX ".rankle-key-"

// A folder of a million results must not hold up the launch.
#define LISTING_US G_TIME_SPAN_SECOND

struct RkKeyFile {
    char *path;
    int fd; // Holds the lock.
};

// The process that wrote a key file. These fields stand beside the ticket's.
typedef struct {
    const char *host_id;
    int32_t pid;
    int64_t start_ticks;
    bool holds_lock; // And other hosts see that lock.
} Writer;

static const RkField writer_fields[] = {
    {"writer_host", RK_FIELD_TEXT, offsetof(Writer, host_id), true},
    {"writer_pid", RK_FIELD_I32, offsetof(Writer, pid), true},
    {"writer_start", RK_FIELD_I64, offsetof(Writer, start_ticks), true},
    {"writer_holds_lock", RK_FIELD_BOOL, offsetof(Writer, holds_lock)},
    {NULL},
};

char *rk_key_file_choose_path(void)
{
    const char *named = g_getenv("RANKLE_SHARED_DIR");
    const char *folder = named && *named                                 ? named
                         : !rk_path_hangs(".") && access(".", W_OK) == 0 ? "."
                                                                         : g_get_home_dir();
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *path = g_strdup_printf("%s/" NAME_PREFIX "%.8s", folder, id);
    return g_canonicalize_filename(path, NULL);
}

// Returns true only if all hosts see the lock. It lasts until @fd is closed.
static bool lock(int fd, const char *path, short type)
{
    g_autofree char *real = realpath(path, NULL);
    g_autoptr(GPtrArray) mounts = rk_mounts_read(0);
    const RkMount *mount = real ? rk_mounts_find(mounts, real) : NULL;
    return mount && rk_mount_shares_locks(mount) &&
           fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0;
}

static char *format_contents(const RkTicket *ticket, bool holds_lock)
{
    Writer writer = {rk_host_id(), getpid(), (int64_t)rk_proc_start_ticks(getpid()), holds_lock};
    g_autofree char *line = rk_ticket_format(ticket);
    g_autoptr(json_t) json = json_loads(line, 0, NULL);
    json_object_update_new(json, rk_fields_to_json(writer_fields, &writer));
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    return g_strconcat(text, "\n", NULL);
}

static bool fill(RkKeyFile *file, const RkTicket *ticket)
{
    // An empty file is never taken to be abandoned, so the lock comes first.
    g_autofree char *text = format_contents(ticket, lock(file->fd, file->path, F_WRLCK));
    // NFS shows a file that stays open to other hosts only after fsync().
    return write(file->fd, text, strlen(text)) == (ssize_t)strlen(text) && fsync(file->fd) == 0;
}

RkKeyFile *rk_key_file_write(const char *path, const RkTicket *ticket, GError **error)
{
    if (rk_file_await_answer(path, error)) {
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        g_autoptr(RkKeyFile) file =
            fd >= 0 ? g_memdup2(&(RkKeyFile){g_strdup(path), fd}, sizeof *file) : NULL;
        if (file && fill(file, ticket)) {
            return g_steal_pointer(&file);
        }
        rk_fail_errno(error, "cannot write %s", path);
    }
    g_prefix_error(error, "RANKLE_SHARED_DIR must name a folder that all hosts share: ");
    return NULL;
}

void rk_key_file_free(RkKeyFile *file)
{
    // It is closed first, since NFS keeps a file that is removed while open, under another name.
    if (!rk_file_hangs(file->path)) {
        close(file->fd);
        unlink(file->path);
    }
    g_free(file->path);
    g_free(file);
}

static bool has_ended(const Writer *writer)
{
    RkProcStat stat;
    return !rk_proc_stat(writer->pid, &stat) || stat.state == 'Z' ||
           stat.start_ticks != (uint64_t)writer->start_ticks;
}

static bool is_abandoned(const char *path)
{
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_uid != geteuid()) {
        return false;
    }
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    char text[4096];
    ssize_t size = read(fd, text, sizeof text);
    g_autoptr(json_t) json = json_loadb(text, MAX(size, 0), 0, NULL);
    Writer writer = {0};
    if (!json || !rk_fields_from_json(writer_fields, json, &writer, NULL)) {
        return false;
    }
    return writer.host_id == rk_host_id() ? has_ended(&writer)
                                          : writer.holds_lock && lock(fd, path, F_RDLCK);
}

void rk_key_files_remove_abandoned(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) entries = rk_path_hangs(path) ? NULL : g_dir_open(folder, 0, NULL);
    int64_t deadline_us = g_get_monotonic_time() + LISTING_US;
    // The first names come in one call, so a small folder is listed whatever the load.
    for (size_t count = 0; entries && (count < 1000 || g_get_monotonic_time() < deadline_us);
         count++) {
        const char *name = g_dir_read_name(entries);
        if (!name) {
            return;
        }
        if (g_str_has_prefix(name, NAME_PREFIX) &&
            g_regex_match_simple("^[0-9a-f]{8}\\z", name + strlen(NAME_PREFIX), G_REGEX_RAW, 0)) {
            g_autofree char *key = g_build_filename(folder, name, NULL);
            if (is_abandoned(key)) {
                unlink(key);
            }
        }
    }
}
