/* The lock is a folder with one entry, whose unique name identifies the holder. Renaming a folder
 * fails if the target is a folder with an entry, so only one process can put its own in place. */
#include "front_end/storage/folder_lock.h"

#include "common/base/error.h"
#include "common/base/task.h"

#include <errno.h>
#include <glib/gstdio.h>

#define LOCK_NAME ".rankle-lock"
#define ABANDONED_AFTER_US (10 * G_TIME_SPAN_SECOND)

enum {
    MAX_RETRY_DELAY_US = 20000,
};

struct RkFolderLock {
    char *path, *holder;
};

// Naming the holder makes this safe when several waiters remove an abandoned lock at once: if
// another process has taken the lock meanwhile, both calls fail.
static void remove_lock(const char *path, const char *holder)
{
    g_autofree char *entry = g_build_filename(path, holder, NULL);
    g_rmdir(entry);
    g_rmdir(path);
}

static char *read_holder(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    return entries ? g_strdup(g_dir_read_name(entries)) : NULL;
}

static bool rename_when_free(const char *candidate, const RkFolderLock *lock)
{
    g_autofree char *last_holder = NULL;
    int64_t held_since_us = g_get_monotonic_time(); // By our clock, since hosts' clocks differ.
    while (g_rename(candidate, lock->path) != 0) {
        int cause = errno;
        g_autofree char *holder = read_holder(lock->path);
        if (g_strcmp0(holder, lock->holder) == 0) {
            return true; // NFS repeats a request whose reply was lost, and the repeat fails.
        }
        int64_t held_us = g_get_monotonic_time() - held_since_us;
        if (g_strcmp0(holder, last_holder) != 0) {
            g_free(last_holder);
            last_holder = g_steal_pointer(&holder);
            held_since_us = g_get_monotonic_time();
        } else if (held_us > 2 * ABANDONED_AFTER_US ||
                   (cause != ENOTEMPTY && cause != EEXIST && cause != ESTALE)) {
            errno = cause;
            return false;
        } else if (held_us > ABANDONED_AFTER_US) {
            remove_lock(lock->path, holder);
        }
        rk_sleep_until(g_get_monotonic_time() + g_random_int_range(1, MAX_RETRY_DELAY_US));
    }
    return true;
}

RkFolderLock *rk_folder_lock_acquire(const char *folder, GError **error)
{
    RkFolderLock lock = {g_build_filename(folder, LOCK_NAME, NULL), g_uuid_string_random()};
    g_autofree char *candidate = g_strconcat(lock.path, "-", lock.holder, NULL);
    g_autofree char *entry = g_build_filename(candidate, lock.holder, NULL);
    if (g_mkdir(candidate, S_IRWXU) == 0 && g_mkdir(entry, S_IRWXU) == 0 &&
        rename_when_free(candidate, &lock)) {
        return g_memdup2(&lock, sizeof lock);
    }
    rk_fail_errno(error, "cannot make %s", lock.path);
    remove_lock(candidate, lock.holder);
    g_free(lock.path);
    g_free(lock.holder);
    return NULL;
}

void rk_folder_lock_release(RkFolderLock *lock)
{
    remove_lock(lock->path, lock->holder);
    g_free(lock->path);
    g_free(lock->holder);
    g_free(lock);
}
