#include "common/base/mounts.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>
#include <sys/sysmacros.h>

static const char local_types[] =
    "ext2 ext3 ext4 xfs btrfs zfs f2fs bcachefs vfat overlay squashfs erofs iso9660 rootfs tmpfs "
    "ramfs devtmpfs devpts proc sysfs cgroup* mqueue hugetlbfs debugfs tracefs securityfs "
    "selinuxfs configfs efivarfs pstore bpf nsfs fusectl binfmt_misc rpc_pipefs";

// The fields of a line of mountinfo; see proc(5). The last three count from the separator.
enum {
    DEVICE = 2,
    POINT = 4,
    TYPE = 0,
    OPTIONS = 2,
};

static void mount_free(gpointer data)
{
    RkMount *mount = data;
    g_free(mount->point);
    g_free(mount->type);
    g_strfreev(mount->options);
    g_free(mount);
}

static void add_mount(GPtrArray *mounts, const char *line)
{
    const char *separator = strstr(line, " - ");
    g_auto(GStrv) first = g_strsplit(line, " ", POINT + 2);
    g_auto(GStrv) last = g_strsplit(separator ? separator + strlen(" - ") : "", " ", -1);
    if (g_strv_length(first) <= POINT || g_strv_length(last) <= OPTIONS) {
        return;
    }
    char *colon;
    uint64_t major = g_ascii_strtoull(first[DEVICE], &colon, 10);
    RkMount mount = {g_strcompress(first[POINT]), g_strdup(last[TYPE]),
                     g_strsplit(last[OPTIONS], ",", -1),
                     makedev(major, *colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0),
                     !rk_text_matches(last[TYPE], local_types)};
    g_ptr_array_add(mounts, g_memdup2(&mount, sizeof mount));
}

GPtrArray *rk_mounts_read(pid_t pid)
{
    g_autofree char *path = pid ? g_strdup_printf("/proc/%d/mountinfo", pid) : NULL, *text = NULL;
    g_file_get_contents(path ? path : "/proc/self/mountinfo", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    for (char **line = lines; *line; line++) {
        add_mount(mounts, *line);
    }
    return mounts;
}

const RkMount *rk_mounts_find(const GPtrArray *mounts, const char *path)
{
    const RkMount *found = NULL;
    size_t longest = 0;
    RK_FOREACH (const RkMount, mount, mounts) {
        size_t length = g_str_equal(mount->point, "/") ? 0 : strlen(mount->point);
        // Of two mounts at one point, the later covers the earlier.
        if (length >= longest && strncmp(path, mount->point, length) == 0 &&
            (path[length] == '/' || !path[length])) {
            found = mount;
            longest = length;
        }
    }
    return found;
}

static bool has_option(const RkMount *mount, const char *option)
{
    return g_strv_contains((const char *const *)mount->options, option);
}

bool rk_mount_shares_locks(const RkMount *mount)
{
    if (rk_text_matches(mount->type, "nfs nfs4")) {
        return has_option(mount, "local_lock=none") || has_option(mount, "local_lock=flock");
    }
    // A host that exports its own disk by NFS takes its clients' locks there.
    return !mount->has_server || rk_text_matches(mount->type, "gpfs ceph") ||
           (g_str_equal(mount->type, "lustre") && has_option(mount, "flock"));
}
