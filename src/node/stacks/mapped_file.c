#include "node/stacks/mapped_file.h"

#include "common/base/hung_files.h"
#include "common/base/mounts.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    // A file system refuses a page somewhat before its last block is gone.
    FULL_BELOW_BYTES = 256 * 1024,
    MAX_DESCRIPTORS = 65536,
};

static bool is_mapped_file(const char *path, const RkMapping *mapping, struct stat *file)
{
    return stat(path, file) == 0 && S_ISREG(file->st_mode) && file->st_ino == mapping->inode &&
           (file->st_dev == mapping->device || !mapping->deleted);
}

// Only root may follow map_files. A deleted file may still be open.
static bool stat_file(pid_t pid, const RkMapping *mapping, struct stat *file)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                            mapping->start, mapping->end);
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, mapping->path);
    if (stat(link, file) == 0 || (!mapping->deleted && is_mapped_file(path, mapping, file))) {
        return true;
    }
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    const char *name;
    for (size_t i = 0; descriptors && i < MAX_DESCRIPTORS && (name = g_dir_read_name(descriptors));
         i++) {
        g_autofree char *descriptor = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(descriptor, NULL);
        if (target && g_str_has_prefix(target, mapping->path) &&
            is_mapped_file(descriptor, mapping, file)) {
            return true;
        }
    }
    return false;
}

static const char *find_mount_point(pid_t pid, const char *path)
{
    g_autoptr(GPtrArray) mounts = rk_mounts_read(pid);
    const RkMount *mount = rk_mounts_find(mounts, path);
    return rk_text_intern(mount ? mount->point : "/");
}

static RkCauseKind examine_live(pid_t pid, const RkMapping *mapping, RkFailureFacts *facts)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, mapping->path);
    if (rk_path_hangs(inside)) {
        return RK_CAUSE_MAPPED_FILE;
    }
    struct stat file, root;
    if (stat_file(pid, mapping, &file) && file.st_size <= facts->offset) {
        facts->file_bytes = file.st_size;
        return RK_CAUSE_FILE_TOO_SHORT;
    }
    const char *mount_point = find_mount_point(pid, mapping->path);
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, mount_point);
    struct statvfs space;
    // A file in memory, as from memfd_create(), has a path that is on no mounted file system.
    if (stat(path, &root) != 0 || (mapping->deleted && root.st_dev != mapping->device) ||
        statvfs(path, &space) != 0 || space.f_blocks == 0 ||
        space.f_bavail * space.f_frsize >= FULL_BELOW_BYTES) {
        return RK_CAUSE_MAPPED_FILE;
    }
    facts->mount_point = mount_point;
    facts->file_system_bytes = (int64_t)(space.f_blocks * space.f_frsize);
    return RK_CAUSE_FILE_SYSTEM_FULL;
}

void rk_mapped_file_examine(const RkSnapshot *snapshot, const RkFailure *failure, GPtrArray *clues)
{
    const RkMapping *mapping = failure->ending.fault == RK_FAULT_NO_PAGE
                                   ? rk_maps_find(snapshot->maps, failure->address)
                                   : NULL;
    if (!mapping || !mapping->path || mapping->path[0] != '/') {
        return;
    }
    RkClue found = {.kind = RK_CAUSE_MAPPED_FILE};
    found.facts = (RkFailureFacts){
        .rank = failure->rank,
        .path = rk_text_intern(mapping->path),
        .offset = (int64_t)(failure->address - mapping->start + mapping->offset),
    };
    if (snapshot->live_tid) {
        found.kind = examine_live(snapshot->live_tid, mapping, &found.facts);
    }
    rk_clue_add(clues, &found);
}
