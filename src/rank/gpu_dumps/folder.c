#include "rank/gpu_dumps/folder.h"

#include "common/rank_interface/link.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

char *rk_environment_find(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; length > 0 && entry && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    return NULL;
}

static void append(RkPath *path, const char *text)
{
    strncat(path->text, text, sizeof path->text - 1 - strlen(path->text));
}

// It is kept, since a program may clear its environment.
const char *rk_folder_path(void)
{
    static RkPath path;
    const char *address = *path.text ? NULL : rk_environment_find(RK_LINK_VARIABLE);
    if (address) {
        RkPath made = {RK_GPU_FOLDER_PARENT};
        append(&made, address);
        append(&made, RK_GPU_FOLDER_SUFFIX "/");
        path = made;
    }
    return path.text;
}

RkPath rk_path_make(const char *start, long number, const char *end)
{
    char digits[24] = "", *first = digits + sizeof digits - 1;
    do {
        *--first = (char)('0' + number % 10);
    } while ((number /= 10) > 0);
    RkPath path = {""};
    append(&path, start);
    append(&path, first);
    append(&path, end);
    return path;
}

bool rk_folder_is_own_dump(const char *name)
{
    RkPath start = rk_path_make("", getpid(), ".");
    return strncmp(name, start.text, strlen(start.text)) == 0 &&
           strcmp(strrchr(name, '.'), RK_GPU_DUMP_SUFFIX) == 0;
}

bool rk_folder_has_entry(const char *path, bool (*test)(int folder, const char *name))
{
    int folder = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool has_one = false;
    struct dirent64 buffer[4];
    for (long bytes; (bytes = syscall(SYS_getdents64, folder, buffer, sizeof buffer)) > 0;) {
        for (const char *at = (const char *)buffer; at < (const char *)buffer + bytes;
             at += ((const struct dirent64 *)at)->d_reclen) {
            has_one |= test(folder, ((const struct dirent64 *)at)->d_name);
        }
    }
    syscall(SYS_close, folder);
    return has_one;
}
