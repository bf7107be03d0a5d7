/* The processes share the rank's memory until the exec, since copying it is slow and can harm
 * memory that is pinned. So they make only system calls.
 *
 * A process that has executed a program sends SIGCHLD when it ends, and wait() finds it. So the
 * planner is the child of a go-between, which executes nothing and ends without a signal. */
#include "rank/gpu_api/planner.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    DEADLINE_S = 120,
    KERNEL_MASK_BYTES = 8,
};

typedef struct {
    const char *program;
    char **environment;
    int fd;
} Launch;

// All bytes 0 are the kernel's struct sigaction for SIG_DFL.
static void restore_default_action(int signal_number)
{
    syscall(SYS_rt_sigaction, signal_number, (uint64_t[4]){0}, NULL, KERNEL_MASK_BYTES);
}

static int execute(void *data)
{
    const Launch *launch = data;
    restore_default_action(SIGALRM);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){1 << (SIGALRM - 1)}, NULL,
            KERNEL_MASK_BYTES);
    syscall(SYS_setitimer, ITIMER_REAL, &(struct itimerval){.it_value = {DEADLINE_S}}, NULL);
    syscall(SYS_dup3, launch->fd, STDIN_FILENO, 0);
    syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    long nothing = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
    syscall(SYS_dup3, nothing, STDOUT_FILENO, 0);
    syscall(SYS_dup3, nothing, STDERR_FILENO, 0);
    syscall(SYS_execve, launch->program,
            (const char *[]){launch->program, "plan-gpu-patches", NULL}, launch->environment);
    return 1;
}

// Inlined, it could reuse parts of the frame that the parent still needs.
__attribute__((noinline, noreturn, unused)) static void be_child(int (*run)(void *), Launch *launch)
{
    syscall(SYS_exit, run(launch));
    __builtin_unreachable();
}

// Until glibc 2.25, clone() overwrites the calling thread's id in the memory that is shared here.
// So on x86-64 the system call is made directly. The child goes on below the caller's frame.
static pid_t start_sharing(int (*run)(void *), long flags, Launch *launch)
{
#ifdef __x86_64__
    long child = SYS_clone;
    __asm__ volatile("syscall" : "+a"(child) : "D"(flags), "S"(0L) : "rcx", "r11", "memory");
    if (child == 0) {
        be_child(run, launch);
    }
    return (pid_t)child;
#else
    // The loader's lock admits one planner at a time. The go-between has the first stack.
    static _Alignas(16) char stacks[2][1 << 16];
    return clone(run, stacks[run == execute] + sizeof *stacks, (int)flags, launch);
#endif
}

static void run_and_wait(int (*run)(void *), int end_signal, Launch *launch)
{
    pid_t child = start_sharing(run, CLONE_VM | CLONE_VFORK | end_signal, launch);
    if (child > 0) {
        syscall(SYS_wait4, child, NULL, __WALL, NULL);
    }
}

static int go_between(void *launch)
{
    run_and_wait(execute, SIGCHLD, launch);
    return 0;
}

// Returns the environment without LD_PRELOAD, or NULL.
static char **copy_environment(void)
{
    size_t count = 0, n_kept = 0;
    while (environ && environ[count]) {
        count++;
    }
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++) {
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0) {
            copy[n_kept++] = environ[i];
        }
    }
    return copy;
}

void rk_planner_run(const char *program, int fd)
{
    char **environment = copy_environment();
    if (environment) {
        Launch launch = {program, environment, fd};
        uint64_t all = UINT64_MAX, before;
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, KERNEL_MASK_BYTES);
        run_and_wait(go_between, 0, &launch);
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, KERNEL_MASK_BYTES);
    }
    free(environment);
}
