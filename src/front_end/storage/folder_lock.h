/* folder_lock.h: mutual exclusion among processes, on any hosts, that share a folder.
 *
 * It needs only an atomic rename, since cluster file systems are often mounted without file locks,
 * or with locks that hold on one host only. It leaves nothing in the folder. */
#pragma once

#include <glib.h>

typedef struct RkFolderLock RkFolderLock;

/**
 * Waits for the lock of @folder. Hold it briefly: a process that keeps it for 10 s is taken to have
 * been killed, and loses it.
 */
RkFolderLock *rk_folder_lock_acquire(const char *folder, GError **error);
void rk_folder_lock_release(RkFolderLock *lock);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFolderLock, rk_folder_lock_release)
