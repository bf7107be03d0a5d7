#include "front_end/replay/call_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define ALLOW SECCOMP_RET_ALLOW
#define DENY (SECCOMP_RET_ERRNO | EPERM)
#define PRETEND SECCOMP_RET_ERRNO // The call succeeds, and does nothing.
#define ANY UINT32_MAX

enum {
    // Programs do without the calls from here on if the kernel seems to lack them.
    FIRST_RECENT_CALL = 424,
    SOCKET_TYPE_MASK = 0xf,
};

// These concern only the process itself, or descriptors that it was allowed to open.
// clang-format off
static const uint32_t harmless_calls[] = {
    SYS_futex, SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv,
    SYS_pwritev, SYS_lseek, SYS_close, SYS_dup, SYS_dup3, SYS_pipe2, SYS_fstat, SYS_newfstatat,
    SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_readlinkat, SYS_getdents64, SYS_getcwd,
    SYS_chdir, SYS_fchdir, SYS_umask, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr,
    SYS_ftruncate, SYS_fallocate, SYS_fsync, SYS_fdatasync, SYS_fadvise64, SYS_sendfile,
    SYS_copy_file_range, SYS_memfd_create, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect,
    SYS_madvise, SYS_msync, SYS_mincore, SYS_mlock, SYS_munlock, SYS_mlockall, SYS_munlockall,
    SYS_brk, SYS_mbind, SYS_get_mempolicy, SYS_set_mempolicy, SYS_membarrier,
    SYS_process_vm_readv, SYS_clone, SYS_execve, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid,
    SYS_set_tid_address, SYS_set_robust_list, SYS_get_robust_list, SYS_rseq, SYS_prctl,
    SYS_personality, SYS_restart_syscall, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4,
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid,
    SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_capget, SYS_uname,
    SYS_sysinfo, SYS_getrusage, SYS_times, SYS_getrlimit, SYS_setrlimit, SYS_getpriority,
    SYS_getcpu, SYS_getrandom, SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_getparam,
    SYS_sched_getscheduler, SYS_sched_get_priority_max, SYS_sched_get_priority_min,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep,
    SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime,
    SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime, SYS_ppoll, SYS_pselect6,
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_connect, SYS_sendmsg,
    SYS_recvmsg, SYS_sendto, SYS_recvfrom, SYS_getsockopt, SYS_setsockopt, SYS_getsockname,
    SYS_getpeername, SYS_shutdown,
#ifdef __x86_64__
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_dup2, SYS_pipe, SYS_poll,
    SYS_select, SYS_epoll_wait, SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp, SYS_fork, SYS_vfork,
    SYS_arch_prctl,
#endif
};

static const uint32_t writing_calls[] = {
    SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat,
#ifdef __x86_64__
    SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink,
#endif
};

// Others change files through a descriptor that is open only for reading, or reach other processes.
static const uint32_t harmless_ioctls[] = {
    TCGETS, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX,
};
static const uint32_t harmless_fcntls[] = {
    F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_ADD_SEALS, F_GET_SEALS,
};
// clang-format on

static void add(GArray *code, struct sock_filter instruction)
{
    g_array_append_val(code, instruction);
}

static void load(GArray *code, size_t offset)
{
    add(code, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset));
}

// Skips the next @count instructions unless the loaded word is @value.
static void only_if(GArray *code, uint32_t value, uint8_t count)
{
    add(code, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count));
}

static void decide(GArray *code, uint32_t action)
{
    add(code, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}

// A rule expects the call's number to be loaded, and leaves it so. The first that fits decides.
static void add_rule(GArray *code, uint32_t call, uint32_t action)
{
    only_if(code, call, 1);
    decide(code, action);
}

// This one fits only if the bits @mask of the call's argument @index are @value.
static void add_rule_if(GArray *code, uint32_t call, size_t index, uint32_t mask, uint32_t value,
                        uint32_t action)
{
    only_if(code, call, 5);
    load(code, offsetof(struct seccomp_data, args) + index * sizeof(uint64_t));
    add(code, (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask));
    add_rule(code, value, action);
    load(code, offsetof(struct seccomp_data, nr));
}

static void add_opening(GArray *code, const RkCallFilter *options, uint32_t call, size_t flags)
{
    add_rule_if(code, call, flags, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY, ALLOW);
    if (options->allows_writing) {
        // These truncate a file without asking for the right to write it.
        add_rule_if(code, call, flags, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC, DENY);
        add_rule_if(code, call, flags, O_ACCMODE, O_ACCMODE, DENY);
        add_rule(code, call, ALLOW);
    }
}

static void add_file_rules(GArray *code, const RkCallFilter *options)
{
    add_opening(code, options, SYS_openat, 2);
#ifdef __x86_64__
    add_opening(code, options, SYS_open, 1);
#endif
    for (size_t i = 0; options->allows_writing && i < G_N_ELEMENTS(writing_calls); i++) {
        add_rule(code, writing_calls[i], ALLOW);
    }
    add_rule(code, SYS_truncate, options->allows_truncating ? ALLOW : DENY);
    for (size_t i = 0; i < G_N_ELEMENTS(harmless_ioctls); i++) {
        add_rule_if(code, SYS_ioctl, 1, ANY, harmless_ioctls[i], ALLOW);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(harmless_fcntls); i++) {
        add_rule_if(code, SYS_fcntl, 1, ANY, harmless_fcntls[i], ALLOW);
    }
}

// A checkpoint has an id of its own, by which it must be able to raise a signal. So of the calls
// that name a thread, only those with the recorded id are refused.
static void add_process_rules(GArray *code, const RkCallFilter *options)
{
    static const uint32_t signal_calls[] = {SYS_kill, SYS_rt_sigqueueinfo, SYS_tkill, SYS_tgkill,
                                            SYS_rt_tgsigqueueinfo};
    for (size_t i = 0; i < G_N_ELEMENTS(signal_calls); i++) {
        add_rule_if(code, signal_calls[i], 0, ANY, getpid(), ALLOW);
        add_rule_if(code, signal_calls[i], 0, ANY, options->recorded_pid, DENY);
    }
    add_rule(code, SYS_tgkill, ALLOW);
    add_rule(code, SYS_rt_tgsigqueueinfo, ALLOW);
    add_rule_if(code, SYS_prlimit64, 0, ANY, 0, ALLOW);
    add_rule(code, SYS_sched_setaffinity, PRETEND);
    // The preload library reaches the agent by a local socket of a type that few others have.
    for (uint32_t type = 0; type <= SOCKET_TYPE_MASK; type++) {
        if (type != SOCK_SEQPACKET) {
            add_rule_if(code, SYS_socket, 1, SOCKET_TYPE_MASK, type, DENY);
        }
    }
    add_rule_if(code, SYS_socket, 0, ANY, AF_UNIX, ALLOW);
    add_rule_if(code, SYS_socketpair, 1, SOCKET_TYPE_MASK, SOCK_STREAM, ALLOW);
}

bool rk_call_filter_install(const RkCallFilter *options)
{
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct sock_filter));
    load(code, offsetof(struct seccomp_data, arch));
    add(code, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0));
    decide(code, DENY);
    load(code, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < G_N_ELEMENTS(harmless_calls); i++) {
        add_rule(code, harmless_calls[i], ALLOW);
    }
    add_file_rules(code, options);
    add_process_rules(code, options);
    add(code, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_RECENT_CALL, 0, 1));
    decide(code, SECCOMP_RET_ERRNO | ENOSYS);
    decide(code, DENY);
    struct sock_fprog program = {(unsigned short)code->len, (struct sock_filter *)code->data};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
