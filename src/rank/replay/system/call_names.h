/* call_names.h: the C library's calls that are logged. Each stands for its variants too, as `stat`
 * does for `lstat` and `fstatat`. Their numbers are in stored logs, so add only at the end. */
#pragma once

#include <stddef.h>

// clang-format off
#define RK_SYSTEM_CALLS(X) \
    X(clock_gettime) X(gettimeofday) X(time) X(clock) X(times) X(getrusage) \
    X(localtime) X(ctime) X(mktime) X(getrandom) X(arc4random) X(random_device) \
    X(getppid) X(gethostname) X(uname) X(sysconf) X(sysinfo) X(sched_getaffinity) \
    X(sched_getcpu) X(getpwuid) X(getlogin) X(open) X(read) X(pread) \
    X(lseek) X(stat) X(fstat) X(statx) X(statfs) X(access) \
    X(readlink) X(realpath) X(getcwd) X(chdir) X(isatty) X(ioctl) \
    X(poll) X(select) X(mmap) X(opendir) X(readdir) X(mkstemp) \
    X(mkdir) X(unlink) X(rename) X(link) X(symlink) X(truncate) \
    X(chmod) X(chown) X(utime) X(fsync) X(flock) X(write) \
    X(sendfile) X(fork) X(system) X(popen) X(pclose) X(wait) \
    X(kill) X(pipe) X(getrlimit) \
    X(socket) X(connect) X(bind) X(listen) X(accept) X(shutdown) \
    X(getsockopt) X(setsockopt) X(send) X(recv) X(getdomainname) X(umask) \
    X(getxattr) X(listxattr) X(setxattr) X(tmpnam) X(ttyname) X(getloadavg) \
    X(pathconf) X(ftime) X(getpgid) X(setpgid) X(getpriority) X(setpriority) \
    X(gethostid) X(telldir) X(getaddrinfo) X(gethostbyname) X(syscall)
// clang-format on

#define RK_SYSTEM_CALL_CONSTANT(name) RK_CALL_##name,
#define RK_SYSTEM_CALL_NAME(name) #name,

typedef enum {
    RK_SYSTEM_CALLS(RK_SYSTEM_CALL_CONSTANT) RK_N_SYSTEM_CALLS,
    /* These come first: they count also while the libraries' constructors run. */
    RK_LAST_EARLY_CALL = RK_CALL_random_device,
} RkSystemCall;

/** Returns NULL for a number that is none. */
static inline const char *rk_system_call_name(unsigned call)
{
    static const char *const names[] = {RK_SYSTEM_CALLS(RK_SYSTEM_CALL_NAME)};
    return call < RK_N_SYSTEM_CALLS ? names[call] : NULL;
}
