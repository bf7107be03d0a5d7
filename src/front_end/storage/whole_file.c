#include "front_end/storage/whole_file.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool write_to_disk(int fd, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t count = write(fd, text, left);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        text += MAX(count, 0);
        left -= MAX(count, 0);
    }
    return fsync(fd) == 0 || errno == EINVAL;
}

static bool write_and_then_name(const char *folder, const char *path, const char *text)
{
    rk_autofd int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", fd);
    return fd >= 0 && write_to_disk(fd, text) &&
           linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

bool rk_whole_file_replace(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path),
                    *part = g_strdup_printf("%s/.%s.rankle-part", folder, name);
    unlink(part);
    bool is_written = write_and_then_name(folder, part, text);
    rk_autofd int fd = is_written ? -1 : open(part, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if ((is_written || (fd >= 0 && write_to_disk(fd, text))) && rename(part, path) == 0) {
        return true;
    }
    rk_fail_errno(error, "cannot write %s", path);
    unlink(part);
    return false;
}
