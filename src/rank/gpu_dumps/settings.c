/* settings.c: answers the driver's questions for its settings.
 *
 * The job's environment has only what is safe without this library: a dump at a fault, after which
 * the driver aborts the process. Requests, and the flag skip_abort that they need, are added here,
 * and so only in a process that guard.c protects. The driver asks as it starts, so what a script or
 * the program has changed by then is known. */
#include "rank/gpu_dumps/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool has_value(const char *name, const char *start, const char *end)
{
    const char *value = rk_environment_find(name);
    return value && strncmp(value, start, strlen(start)) == 0 &&
           strcmp(value + strlen(start), end) == 0;
}

// Any user can see the folder's name on one host, and create it on another before the agent does.
// A container may lack it.
static bool is_folder_usable(void)
{
    RkPath path = {""};
    memcpy(path.text, rk_folder_path(), strlen(rk_folder_path()) - 1);
    struct stat folder;
    return syscall(SYS_newfstatat, AT_FDCWD, path.text, &folder, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(folder.st_mode) && folder.st_uid == geteuid() && access(path.text, W_OK) == 0;
}

// There, one client's dump makes all the others fault.
static bool has_mps(void)
{
    const char *path = rk_environment_find(RK_MPS_VARIABLE);
    long folder = syscall(SYS_openat, AT_FDCWD, path && *path ? path : RK_MPS_DEFAULT_FOLDER,
                          O_PATH | O_CLOEXEC);
    bool exists = folder >= 0 && syscall(SYS_faccessat, folder, RK_MPS_SOCKET, F_OK) == 0;
    syscall(SYS_close, folder);
    return exists;
}

static bool may_take_requests(void)
{
    RkPath mark = rk_path_make(rk_folder_path(), getpid(), RK_GPU_GUARDED_SUFFIX);
    return has_value("CUDA_COREDUMP_GENERATION_FLAGS", "", RK_GPU_LIGHT_FLAGS) &&
           has_value("CUDA_COREDUMP_PIPE", rk_folder_path(), RK_GPU_PIPE_PATTERN) &&
           (symlink(".", mark.text) == 0 || errno == EEXIST);
}

// Returns NULL for a variable that keeps its own value.
static const char *choose_value(const char *name)
{
    bool is_flags = strcmp(name, "CUDA_COREDUMP_GENERATION_FLAGS") == 0;
    bool is_on_request = strcmp(name, "CUDA_ENABLE_USER_TRIGGERED_COREDUMP") == 0;
    bool is_on_fault = strcmp(name, "CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == 0;
    if ((!is_flags && !is_on_request && !is_on_fault) || !*rk_folder_path() ||
        !has_value("CUDA_COREDUMP_FILE", rk_folder_path(), RK_GPU_DUMP_PATTERN)) {
        return NULL;
    }
    if (!is_folder_usable() || has_mps()) {
        return is_flags ? NULL : "0";
    }
    if (is_on_fault || !may_take_requests()) {
        return NULL;
    }
    return is_flags ? RK_GPU_LIGHT_FLAGS ",skip_abort" : "1";
}

// A sanitizer's runtime may call this before it has started, so it does the search itself.
__attribute__((visibility("default"))) char *getenv(const char *name)
{
    int saved_errno = errno;
    const char *value = *name == 'C' ? choose_value(name) : NULL;
    errno = saved_errno;
    return value ? (char *)value : rk_environment_find(name);
}
