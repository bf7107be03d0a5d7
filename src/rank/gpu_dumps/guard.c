/* guard.c: ends a process whose GPU has faulted.
 *
 * NVIDIA's driver aborts the process after each dump, unless it is given the flag skip_abort. A
 * dump that Rankle asks for needs that flag, but with it a fault may go unreported to the program.
 * So this library aborts in the driver's place, as the driver closes a dump that has an exception.
 * The GPU is still halted then, and the program has not got any of the kernel's results. */
#include "rank/gpu_dumps/dump_scan.h"
#include "rank/gpu_dumps/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    POLL_NS = 10 * 1000 * 1000,
    MAX_POLLS = RK_GPU_DUMP_PATIENCE_S * 100,
    MAX_ANCESTORS = 3, // A worker may be the child of a fork server, or of a shell.
};

static struct {
    int (*close)(int fd);
    int (*fclose)(FILE *stream);
    void (*exit)(int status);
} next;

static pid_t judged_process; // This process, while one of its dumps is being closed.

__attribute__((constructor)) static void prepare(void)
{
    rk_folder_path();
    next.exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    next.fclose = (int (*)(FILE *))dlsym(RTLD_NEXT, "fclose");
    next.close = (int (*)(int))dlsym(RTLD_NEXT, "close");
}

static int open_to_read(int folder, const char *path)
{
    return (int)syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
}

static long parse_number(const char *digits)
{
    long number = 0;
    for (; *digits >= '0' && *digits <= '9'; digits++) {
        number = 10 * number + (*digits - '0');
    }
    return number;
}

// Returns the name of the dump that this process is writing to @fd, within @target; or NULL.
static const char *find_dump(int fd, RkPath *target)
{
    int saved_errno = errno;
    *target = (RkPath){""};
    // The folder's parent may be a link, so only its own name is compared.
    const char *folder = rk_folder_path(), *name = NULL;
    if (fd >= 0 && *folder &&
        readlink(rk_path_make("/proc/self/fd/", fd, "").text, target->text,
                 sizeof target->text - 1) > 0 &&
        strstr(target->text, folder + strlen(RK_GPU_FOLDER_PARENT) - 1)) {
        name = strrchr(target->text, '/') + 1;
    }
    bool is_dump = name && rk_folder_is_own_dump(name) &&
                   (syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    errno = saved_errno;
    return is_dump ? name : NULL;
}

static long find_parent(long pid)
{
    char stat[128] = "";
    int fd = open_to_read(AT_FDCWD, rk_path_make("/proc/", pid, "/stat").text);
    const char *name_end = read(fd, stat, sizeof stat - 8) > 0 ? strrchr(stat, ')') : NULL;
    syscall(SYS_close, fd);
    return name_end ? parse_number(name_end + strlen(") S ")) : 0;
}

// The name is exported, since it tells a report why the process ends.
EXPORTED __attribute__((noinline, noreturn)) void rk_abort_after_gpu_fault(const char *dump);

// The process may be no rank but a rank's worker, and the agent then looks under the rank's id.
void rk_abort_after_gpu_fault(const char *dump)
{
    long pid = getpid();
    for (int i = 0; i < MAX_ANCESTORS && (pid = find_parent(pid)) > 0; i++) {
        (void)!symlink(dump, rk_path_make(rk_folder_path(), pid, RK_GPU_CHILD_SUFFIX).text);
    }
    abort();
}

// Closes @stream, or without one @fd.
static int close_dump(int fd, FILE *stream, const char *name)
{
    __atomic_store_n(&judged_process, getpid(), __ATOMIC_SEQ_CST);
    int reader = open_to_read(AT_FDCWD, rk_path_make("/proc/self/fd/", fd, "").text);
    int result = stream ? next.fclose(stream) : next.close(fd), saved_errno = errno;
    RkDumpState state = rk_dump_scan(reader);
    syscall(SYS_close, reader);
    // A dump that cannot be read, as on a full disk, is a fault's if nobody has asked for one.
    RkPath asked = rk_path_make(rk_folder_path(), getpid(), RK_GPU_ASKED_SUFFIX);
    if (state == RK_DUMP_FAULTED || (state == RK_DUMP_DAMAGED && access(asked.text, F_OK) != 0)) {
        rk_abort_after_gpu_fault(name);
    }
    __atomic_store_n(&judged_process, 0, __ATOMIC_SEQ_CST);
    errno = saved_errno;
    return result;
}

// Returns whether @fd was a dump, and has been closed with @result.
__attribute__((noinline)) static bool close_if_dump(int fd, FILE *stream, int *result)
{
    if (!next.close) {
        prepare(); // A library's constructor is calling.
    }
    RkPath target;
    const char *name = find_dump(fd, &target);
    *result = name ? close_dump(fd, stream, name) : 0;
    return name;
}

EXPORTED int close(int fd)
{
    int result;
    return close_if_dump(fd, NULL, &result) ? result : next.close(fd);
}

EXPORTED int fclose(FILE *stream)
{
    int result, saved_errno = errno, fd = fileno(stream);
    errno = saved_errno;
    return close_if_dump(fd, stream, &result) ? result : next.fclose(stream);
}

static bool is_open_dump(int folder, const char *number)
{
    (void)folder;
    return find_dump((int)parse_number(number), &(RkPath){""});
}

static bool abort_if_faulted(int folder, const char *name)
{
    int fd = rk_folder_is_own_dump(name) ? open_to_read(folder, name) : -1;
    if (fd >= 0 && rk_dump_scan(fd) == RK_DUMP_FAULTED) {
        rk_abort_after_gpu_fault(name);
    }
    syscall(SYS_close, fd);
    return false;
}

// An exit would end the driver's thread in the middle of a dump. And the process must not end well
// after a fault whose dump was written without close(), or by another process.
__attribute__((destructor)) static void prepare_exit(void)
{
    if (access(rk_path_make(rk_folder_path(), getpid(), RK_GPU_GUARDED_SUFFIX).text, F_OK) != 0) {
        return;
    }
    for (int i = 0;
         i < MAX_POLLS && (rk_folder_has_entry("/proc/self/fd", is_open_dump) ||
                           __atomic_load_n(&judged_process, __ATOMIC_SEQ_CST) == getpid());
         i++) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    rk_folder_has_entry(rk_folder_path(), abort_if_faulted);
}

EXPORTED void _exit(int status)
{
    prepare_exit();
    if (next.exit) {
        next.exit(status);
    }
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}
