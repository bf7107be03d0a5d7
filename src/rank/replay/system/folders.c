/* folders.c: the listing of folders. In a replay a DIR is open on the root, and is never read. */
#include "rank/replay/kernel.h"
#include "rank/replay/system/call.h"
#include "rank/replay/system/stand_ins.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED DIR *opendir(const char *path)
{
    RK_CALL(call, opendir, path, 0);
    DIR *folder = call.result < 0 ? NULL : RK_REAL(opendir)(call.is_replayed ? "/" : path);
    rk_call_log(&call, folder ? 0 : -1, NULL, 0);
    return folder;
}

RK_EXPORTED DIR *fdopendir(int fd)
{
    RK_CALL(call, opendir, NULL, 0);
    DIR *folder = call.result < 0    ? NULL
                  : call.is_replayed ? RK_REAL(opendir)("/")
                                     : RK_REAL(fdopendir)(fd);
    rk_call_log(&call, folder ? 0 : -1, NULL, 0);
    rk_descriptor_note_close(folder ? fd : -1);
    if (folder && call.is_replayed) {
        rk_kernel(SYS_close, fd);
    }
    return folder;
}

static void require_entry(const RkCall *call)
{
    rk_call_require(call,
                    !rk_call_data_as_text(call) || (call->size > offsetof(struct dirent, d_name) &&
                                                    call->size <= sizeof(struct dirent)));
}

// An entry stays valid while other folders are read, so a replay hands out the one in the log.
RK_EXPORTED struct dirent *readdir(DIR *folder)
{
    RK_CALL(call, readdir, NULL, 0);
    if (call.is_replayed) {
        require_entry(&call);
        return call.size > 0 ? (struct dirent *)call.data : NULL;
    }
    struct dirent *entry = RK_REAL(readdir)(folder);
    // Programs copy the whole struct, so all of it must be there.
    struct dirent *copy = rk_call_reserve(&call, entry ? sizeof *copy : 0);
    if (copy && entry) {
        memset(copy, 0, sizeof *copy);
        memcpy(copy, entry, offsetof(struct dirent, d_name) + strnlen(entry->d_name, NAME_MAX));
    }
    if (copy) {
        rk_call_commit(&call, 0, entry ? sizeof *copy : 0);
    }
    return entry;
}

RK_ALIAS(readdir64, readdir);
RK_LOGGED(long, telldir, telldir, (DIR * folder), (folder), NULL, 0, NULL, 0)

// The C library's headers warn of any use of this name.
RK_EXPORTED int read_folder_into(DIR *folder, struct dirent *entry,
                                 struct dirent **result) __asm__("readdir_r");

int read_folder_into(DIR *folder, struct dirent *entry, struct dirent **result)
{
    RK_CALL(call, readdir, NULL, 1);
    int status =
        call.is_replayed ? 0 : RK_REAL_AS(read_folder_into, "readdir_r")(folder, entry, result);
    if (call.is_replayed) {
        require_entry(&call);
        *result = call.size > 0 ? entry : NULL;
    }
    size_t size = call.is_replayed ? rk_count_filled((int64_t)call.size, sizeof *entry)
                  : status == 0 && *result
                      ? offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1
                      : 0;
    rk_call_exchange(&call, status, entry, size);
    return call.is_replayed ? (int)call.result : status;
}

RK_ALIAS(readdir64_r, readdir_r);

static void *open_for_glob(const char *path)
{
    return opendir(path);
}

static struct dirent *read_for_glob(void *folder)
{
    return readdir(folder);
}

static void close_for_glob(void *folder)
{
    closedir(folder);
}

// The C library has had stat() itself only since glibc 2.33.
int __xstat(int version, const char *path, struct stat *file);
int __lxstat(int version, const char *path, struct stat *file);

static int stat_for_glob(const char *path, struct stat *file)
{
    return __xstat(0, path, file);
}

static int lstat_for_glob(const char *path, struct stat *file)
{
    return __lxstat(0, path, file);
}

// glob() lists folders by calls that no wrapper sees, unless it is given others.
RK_EXPORTED int glob(const char *pattern, int flags, int (*on_error)(const char *, int),
                     glob_t *found)
{
    if (!(flags & GLOB_ALTDIRFUNC) && !rk_replay_is_guarded()) {
        found->gl_opendir = open_for_glob;
        found->gl_readdir = read_for_glob;
        found->gl_closedir = close_for_glob;
        found->gl_stat = stat_for_glob;
        found->gl_lstat = lstat_for_glob;
        flags |= GLOB_ALTDIRFUNC;
    }
    return RK_REAL(glob)(pattern, flags, on_error, found);
}

RK_ALIAS(glob64, glob);

typedef int (*Filter)(const struct dirent *entry);
typedef int (*Order)(const struct dirent **a, const struct dirent **b);

static bool add_entry(struct dirent ***entries, int *count, const struct dirent *entry)
{
    size_t size = offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1;
    struct dirent **longer = realloc(*entries, (*count + 1) * sizeof(struct dirent *));
    struct dirent *copy = longer ? calloc(1, size > sizeof *copy ? size : sizeof *copy) : NULL;
    *entries = longer ? longer : *entries;
    if (copy) {
        longer[(*count)++] = memcpy(copy, entry, size);
    }
    return copy != NULL;
}

// The real one lists the folder unseen, as glob() would.
RK_EXPORTED int scandir(const char *path, struct dirent ***list, Filter filter, Order order)
{
    DIR *folder = opendir(path);
    if (!folder) {
        return -1;
    }
    struct dirent **entries = NULL;
    int count = 0;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        ok = (filter && !filter(entry)) || add_entry(&entries, &count, entry);
    }
    closedir(folder);
    while (!ok && count > 0) {
        free(entries[--count]);
    }
    if (!ok) {
        free((void *)entries);
        errno = ENOMEM;
        return -1;
    }
    if (order && count > 0) {
        qsort((void *)entries, count, sizeof(struct dirent *), (__compar_fn_t)order);
    }
    *list = entries;
    return count;
}

RK_ALIAS(scandir64, scandir);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
