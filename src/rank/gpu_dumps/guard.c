/* guard.c: librankle-gpu-dumps.so, which ends a process whose GPU has faulted.
 *
 * NVIDIA's driver aborts the process after each dump, unless it is given the flag skip_abort. A
 * dump that Rankle asks for needs that flag, but with it a fault may go unreported to the program.
 * So this library aborts in the driver's place, as the driver closes a dump that has an exception.
 * The GPU is still halted then, and the program has not got any of the kernel's results. */
#include "common/rank_interface/link.h"
#include "rank/gpu_dumps/dump_scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    POLL_NS = 10 * 1000 * 1000,
    MAX_POLLS = RK_GPU_DUMP_PATIENCE_S * 100,
};

static struct {
    int (*close)(int fd);
    int (*fclose)(FILE *stream);
    void (*exit)(int status);
} next;

static char folder_name[128]; // With a slash at each end; or empty.
static pid_t judged_process;  // This process, while one of its dumps is being closed.

__attribute__((constructor)) static void prepare(void)
{
    const char *address = getenv(RK_LINK_VARIABLE);
    if (address) {
        snprintf(folder_name, sizeof folder_name, "/%s" RK_LINK_GPU_SUFFIX "/", address);
    }
    next.exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    next.fclose = (int (*)(FILE *))dlsym(RTLD_NEXT, "fclose");
    next.close = (int (*)(int))dlsym(RTLD_NEXT, "close");
}

typedef struct {
    char text[sizeof "/proc/self/fd/2147483647"];
} FdPath;

// close() may be called from a signal's handler, where snprintf() is not allowed.
static FdPath name_descriptor(int fd)
{
    FdPath path = {"/proc/self/fd/"};
    char *end = path.text + strlen(path.text);
    for (int rest = fd / 10; rest > 0; rest /= 10) {
        end++;
    }
    do {
        *end-- = (char)('0' + fd % 10);
    } while ((fd /= 10) > 0);
    return path;
}

typedef struct {
    char text[256];
    size_t pid_end; // The file's name is the process's id, a time and a suffix.
} DumpPath;

// Tests whether this process is writing its own dump to @fd.
static bool find_dump(int fd, DumpPath *path)
{
    int saved_errno = errno;
    ssize_t length = fd >= 0 && *folder_name
                         ? readlink(name_descriptor(fd).text, path->text,
                                    sizeof path->text - sizeof RK_GPU_ASKED_SUFFIX)
                         : 0;
    path->text[length > 0 ? length : 0] = '\0';
    char *name = length > 0 ? strstr(path->text, folder_name) : NULL;
    long pid = 0;
    for (name = name ? name + strlen(folder_name) : NULL;
         name && *name >= '0' && *name <= '9' && pid < INT_MAX; name++) {
        pid = 10 * pid + (*name - '0');
    }
    path->pid_end = name ? name - path->text : 0;
    const char *suffix = name ? strrchr(name, '.') : NULL;
    bool is_dump = suffix && pid == getpid() && strcmp(suffix, RK_GPU_DUMP_SUFFIX) == 0 &&
                   (syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    errno = saved_errno;
    return is_dump;
}

// The name is exported, since it tells a report why the process ends.
EXPORTED __attribute__((noinline, noreturn)) void rk_abort_after_gpu_fault(void);

void rk_abort_after_gpu_fault(void)
{
    abort();
}

// A dump that cannot be read, as on a full disk, is a fault's if nobody has asked for one.
static bool shows_fault(int fd, DumpPath *path)
{
    RkDumpState state = rk_dump_scan(fd);
    memcpy(path->text + path->pid_end, RK_GPU_ASKED_SUFFIX, sizeof RK_GPU_ASKED_SUFFIX);
    return state == RK_DUMP_FAULTED ||
           (state == RK_DUMP_DAMAGED && readlink(path->text, &(char){0}, 1) < 0);
}

// Closes @stream, or without one @fd.
__attribute__((noinline)) static int close_dump(int fd, FILE *stream, DumpPath path)
{
    __atomic_store_n(&judged_process, getpid(), __ATOMIC_SEQ_CST);
    int reader = (int)syscall(SYS_openat, AT_FDCWD, name_descriptor(fd).text, O_RDONLY | O_CLOEXEC);
    int result = stream ? next.fclose(stream) : next.close(fd), saved_errno = errno;
    bool has_faulted = shows_fault(reader, &path);
    syscall(SYS_close, reader);
    if (has_faulted) {
        rk_abort_after_gpu_fault();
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
    DumpPath path;
    bool is_dump = find_dump(fd, &path);
    *result = is_dump ? close_dump(fd, stream, path) : 0;
    return is_dump;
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

static bool is_dump_open(void)
{
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC);
    bool is_open = false;
    struct dirent64 buffer[4];
    for (long bytes; (bytes = syscall(SYS_getdents64, folder, buffer, sizeof buffer)) > 0;) {
        for (const char *at = (const char *)buffer; at < (const char *)buffer + bytes;
             at += ((const struct dirent64 *)at)->d_reclen) {
            int fd = 0;
            for (const char *digit = ((const struct dirent64 *)at)->d_name; *digit >= '0';
                 digit++) {
                fd = 10 * fd + (*digit - '0');
            }
            is_open |= find_dump(fd, &(DumpPath){0});
        }
    }
    syscall(SYS_close, folder);
    return is_open;
}

// An exit would end the driver's thread in the middle of a dump.
__attribute__((destructor)) static void await_dump(void)
{
    for (int i = 0;
         i < MAX_POLLS &&
         (is_dump_open() || __atomic_load_n(&judged_process, __ATOMIC_SEQ_CST) == getpid());
         i++) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
}

EXPORTED void _exit(int status)
{
    await_dump();
    if (next.exit) {
        next.exit(status);
    }
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}
