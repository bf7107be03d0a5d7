#include "node/target/obstacle.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OBSTACLE(cause, ...) ((RkObstacle){cause, rk_text_intern_printf(__VA_ARGS__)})

RkObstacle rk_obstacle_from_state(pid_t pid, const RkProcStat *stat)
{
    if (!stat) {
        return OBSTACLE(RK_UNREACHED_EXITED, "process %d has ended; the job's output may say why",
                        pid);
    }
    if ((stat->state == 'Z' || stat->exiting) && rk_proc_live_thread(pid, stat) == pid) {
        return OBSTACLE(RK_UNREACHED_EXITED,
                        "process %d is exiting, or has exited and waits for its parent; the job's "
                        "output may say why",
                        pid);
    }
    if (stat->kernel_thread) {
        return OBSTACLE(RK_UNREACHED_DENIED,
                        "%d is a thread of the kernel; name your job's launcher", pid);
    }
    if (stat->state == 'T') {
        return OBSTACLE(RK_UNREACHED_STOPPED,
                        "process %d is stopped by a signal; `kill -CONT %d` resumes it", pid, pid);
    }
    return (RkObstacle){0};
}

static long yama_scope(void)
{
    g_autofree char *text = NULL;
    bool has_yama = g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL);
    return has_yama ? strtol(text, NULL, 10) : 0;
}

// The kernel gives root the files in /proc of a process that has changed its identity.
static bool is_dumpable(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    struct stat file;
    return stat(path, &file) != 0 || file.st_uid == geteuid();
}

RkObstacle rk_obstacle_from_tracer(pid_t pid, pid_t tid)
{
    pid_t tracer = (pid_t)rk_proc_status_number(tid, "TracerPid");
    if (tracer <= 0) {
        return (RkObstacle){0};
    }
    g_autofree char *name = rk_proc_read_line(tracer, "comm");
    return OBSTACLE(RK_UNREACHED_TRACED,
                    "process %d is already traced by %s (process %d); detach that, or try "
                    "--no-pause",
                    pid, name ? name : "another program", tracer);
}

RkObstacle rk_obstacle_from_refusal(pid_t pid)
{
    RkProcStat stat;
    RkObstacle obstacle = rk_obstacle_from_state(pid, rk_proc_stat(pid, &stat) ? &stat : NULL);
    if (obstacle.cause) {
        return obstacle;
    }
    obstacle = rk_obstacle_from_tracer(pid, rk_proc_live_thread(pid, &stat));
    if (obstacle.cause) {
        return obstacle;
    }
    int64_t owner = rk_proc_status_number(pid, "Uid");
    if (owner >= 0 && owner != geteuid()) {
        const struct passwd *user = getpwuid((uid_t)owner);
        return OBSTACLE(RK_UNREACHED_DENIED,
                        "process %d belongs to %s (uid %d); run Rankle as that user", pid,
                        user ? user->pw_name : "another user", (int)owner);
    }
    if (!is_dumpable(pid)) {
        return OBSTACLE(RK_UNREACHED_DENIED,
                        "process %d is set-uid, has capabilities or has switched off "
                        "PR_SET_DUMPABLE; only root can read it",
                        pid);
    }
    if (yama_scope() > 0) {
        return OBSTACLE(RK_UNREACHED_DENIED,
                        "kernel.yama.ptrace_scope is %ld, which forbids attaching to process %d; "
                        "ask root for `sysctl kernel.yama.ptrace_scope=0`",
                        yama_scope(), pid);
    }
    return OBSTACLE(RK_UNREACHED_DENIED,
                    "the system forbids tracing process %d; in a container, allow CAP_SYS_PTRACE",
                    pid);
}

// Returns where in the kernel thread @tid sleeps, or NULL if it is not in state D.
static char *find_sleep(pid_t tid)
{
    RkProcStat stat;
    if (!rk_proc_stat(tid, &stat) || stat.state != 'D') {
        return NULL;
    }
    g_autofree char *function = rk_proc_read_line(tid, "wchan");
    return g_strdup(function && g_ascii_isalpha(function[0]) ? function : "");
}

RkObstacle rk_obstacle_from_lock(pid_t pid)
{
    // One thread holds the lock, and its kernel function shows the cause. The others wait for the
    // lock.
    g_autoptr(GString) functions = g_string_new(NULL);
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        g_autofree char *function = find_sleep(*tid);
        if (function && !strstr(functions->str, function)) {
            g_string_append(functions, functions->len ? " and " : ", in the kernel's ");
            g_string_append(functions, function);
        }
    }
    return OBSTACLE(RK_UNREACHED_UNINTERRUPTIBLE,
                    "process %d is in uninterruptible sleep with its memory locked (state D%s); "
                    "check the file systems and devices that it uses",
                    pid, functions->str);
}

RkObstacle rk_obstacle_from_delay(pid_t pid, pid_t tid, int64_t waited_us)
{
    g_autofree char *function = find_sleep(tid);
    if (function) {
        return OBSTACLE(RK_UNREACHED_UNINTERRUPTIBLE,
                        "process %d is in uninterruptible sleep (state D%s%s); check the file "
                        "systems and devices that it uses, or try --no-pause",
                        pid, *function ? ", in the kernel's " : "", function);
    }
    g_autofree char *waited = rk_duration_format(waited_us);
    return OBSTACLE(RK_UNREACHED_TIMEOUT,
                    "process %d did not stop within %s; it may be frozen or starved of the "
                    "processor, so try a longer --timeout",
                    pid, waited);
}
