#include "rank/preload/gpu_folder.h"

#include "common/rank_interface/link.h"
#include "rank/preload/join.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_foreign(const char *path)
{
    struct stat folder;
    int saved_errno = errno;
    bool exists = syscall(SYS_newfstatat, AT_FDCWD, path, &folder, AT_SYMLINK_NOFOLLOW) == 0;
    errno = saved_errno;
    return exists && (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid());
}

static bool has_mps(char **environment)
{
    const char *path = rk_variable_find(environment, RK_MPS_VARIABLE "=");
    int saved_errno = errno;
    long folder = syscall(SYS_openat, AT_FDCWD, path && *path ? path : RK_MPS_DEFAULT_FOLDER,
                          O_PATH | O_CLOEXEC);
    bool exists = folder >= 0 && syscall(SYS_faccessat, folder, RK_MPS_SOCKET, F_OK) == 0;
    syscall(SYS_close, folder);
    errno = saved_errno;
    return exists;
}

void rk_gpu_folder_check(char **environment)
{
    char *file = rk_variable_find(environment, "CUDA_COREDUMP_FILE=");
    char *rest = file ? rk_variable_find((char *[]){file, NULL}, RK_LINK_GPU_PARENT) : NULL;
    const char *address = rk_variable_find(environment, RK_LINK_VARIABLE "=");
    rest = rest && address ? rk_variable_find((char *[]){rest, NULL}, address) : NULL;
    rest = rest ? rk_variable_find((char *[]){rest, NULL}, RK_LINK_GPU_SUFFIX "/") : NULL;
    if (!rest) {
        return;
    }
    rest[-1] = '\0'; // Cuts the path to its folder in place.
    bool must_stop = is_foreign(file) || has_mps(environment);
    rest[-1] = '/';
    static const char *const switches[] = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1",
                                           "CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1"};
    for (size_t i = 0; must_stop && i < sizeof switches / sizeof *switches; i++) {
        char *end = rk_variable_find(environment, switches[i]);
        if (end) {
            end[-1] = '0';
        }
    }
}
