/* mounts.h: the file systems that a process sees. Reading their list touches none of them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    char *point, *type;
    char **options;  /* Those of the file system itself, such as "nolock". */
    uint64_t device; /* The same wherever the file system is mounted. */
    bool has_server; /* Another host or a process serves it, and may stop answering. */
} RkMount;

/** Returns the RkMounts of the process @pid, or with 0 of this one; none if they are unreadable. */
GPtrArray *rk_mounts_read(pid_t pid);

/** Returns the one of @mounts that holds @path, which is absolute and has no links; or NULL. */
const RkMount *rk_mounts_find(const GPtrArray *mounts, const char *path);

/** Tests whether a record lock on @mount is known to be seen by all hosts that share it. */
bool rk_mount_shares_locks(const RkMount *mount);
