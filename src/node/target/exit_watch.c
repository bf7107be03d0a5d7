#include "node/target/exit_watch.h"

#include "common/base/newer_constants.h"
#include "node/target/proc.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// The first version of struct pidfd_info, which older headers lack.
typedef struct {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_status;
} ProcessInfo;

#define GET_PROCESS_INFO _IOWR(0xff, 11, ProcessInfo)
#define INFO_HAS_EXIT_STATUS (1 << 3)

int rk_exit_watch_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

// The poll() only tests the descriptor, and never waits.
bool rk_exit_watch_has_ended(int fd, pid_t pid)
{
    RkProcStat stat;
    return fd >= 0 ? poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0
                   : !rk_proc_stat(pid, &stat) || (stat.state == 'Z' && stat.n_threads == 1);
}

// Returns the status of a process whose first thread is exiting, or -1.
static int read_exit_code(pid_t pid)
{
    RkProcStat stat;
    g_autofree char *line =
        rk_proc_stat(pid, &stat) && stat.exiting ? rk_proc_read_line(pid, "stat") : NULL;
    const char *last_field = line ? strrchr(line, ' ') : NULL;
    return last_field ? (int)strtol(last_field, NULL, 10) : -1;
}

bool rk_exit_watch_read_status(int fd, pid_t pid, int *status)
{
    // /proc is read first: the descriptor has the status only after the process has left /proc.
    int code = read_exit_code(pid);
    ProcessInfo info = {INFO_HAS_EXIT_STATUS};
    if (ioctl(fd, GET_PROCESS_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT_STATUS) {
        code = info.exit_status;
    }
    *status = MAX(code, 0);
    return code >= 0;
}

int rk_exit_watch_read_failure(pid_t pid)
{
    int code = read_exit_code(pid);
    return MAX(code, 0);
}
