/* hooks.c: the functions of libc that the library replaces in gdb; see tracee.h. */
#include "common/base/scoped.h"
#include "node/recovery/in_gdb/attachment.h"
#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/container_files.h"
#include "node/recovery/in_gdb/displaced_step.h"
#include "node/recovery/in_gdb/float_traps.h"
#include "node/recovery/in_gdb/function_call.h"
#include "node/recovery/in_gdb/loader_stop.h"
#include "node/recovery/in_gdb/patch_orders.h"
#include "node/recovery/in_gdb/patch_view.h"
#include "node/recovery/in_gdb/patching.h"
#include "node/recovery/in_gdb/restart.h"
#include "node/recovery/in_gdb/saved_code.h"
#include "node/recovery/in_gdb/status_cache.h"
#include "node/recovery/in_gdb/step_traps.h"
#include "node/recovery/in_gdb/trampoline_stop.h"
#include "node/recovery/in_gdb/transfer.h"
#include "node/recovery/in_gdb/waiting.h"
#include "node/recovery/trap_port.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    POLL_US = 50,
};

// Global, since the functions that we replace have no parameter for our state.
static RkTracees tracees;
static pthread_t tracing_thread;

static bool is_tracing(void)
{
    return tracees.threads && pthread_equal(pthread_self(), tracing_thread);
}

static void forget_tracees(void)
{
    tracees = (RkTracees){0};
}

// A child of gdb, as for `shell`, traces nothing.
__attribute__((constructor)) static void start(void)
{
    pthread_atfork(NULL, NULL, forget_tracees);
}

static void prepare_new_registers(RkGdbTracee *tracee, bool are_vectors)
{
    RkTraceeStop *stop = &tracee->stop;
    if (are_vectors && stop->call == RK_NONE) {
        rk_function_call_save(tracee);
        rk_checkpoint_hold(tracee);
    } else if (!stop->is_held) {
        rk_checkpoint_hold(tracee);
    }
    stop->has_new_registers = true;
}

// gdb before 12 writes short stretches of memory by words.
static void prepare_word(RkTracedProcess *process, uint64_t address, uint64_t word)
{
    process->is_written_by_words = true;
    uint64_t changed = rk_area_read_word(&process->area, address) ^ word;
    unsigned shift = changed ? __builtin_ctzll(changed) / 8 * 8 : 0;
    if (changed && changed >> shift <= UINT8_MAX && (uint8_t)(word >> shift) == RK_INT3) {
        rk_saved_code_add(process, address + shift / 8);
    }
}

static long resume(RkGdbTracee *tracee, int request, int number)
{
    // The patches of a gdb that was killed pass every hit.
    if (tracee->process->is_attached && !tracee->process->block) {
        rk_patching_remove_all(&tracees, tracee->process);
    }
    // A displaced step of a system call goes on after the stop for that call's event.
    if (!tracee->stop.is_for_signal && tracee->stop.has_new_registers) {
        rk_displaced_step_forget(tracee);
    }
    rk_checkpoint_release(tracee, request, number);
    if (request == PTRACE_SINGLESTEP) {
        rk_trampoline_stop_prepare_step(tracee);
    }
    rk_transfer_take_resume(tracee, request, number);
    rk_float_traps_prepare(tracee, number);
    tracee->stop = (RkTraceeStop){.call = RK_NONE};
    tracee->request = request;
    if (!rk_restart_resume(tracee, number)) {
        return -1;
    }
    rk_restart_schedule(&tracees);
    return 0;
}

static long call_kernel(int request, pid_t tid, void *address, void *data)
{
    // The kernel stores the word that these read, where libc returns it.
    if (request == PTRACE_PEEKTEXT || request == PTRACE_PEEKDATA || request == PTRACE_PEEKUSER) {
        long word;
        if (syscall(SYS_ptrace, request, tid, address, &word) != 0) {
            return -1;
        }
        errno = 0;
        return word;
    }
    return syscall(SYS_ptrace, request, tid, address, data);
}

// When two reasons to stop a thread meet, gdb can take its own SIGSTOP for the program's. Passed
// on, that would leave the process stopped after gdb has gone.
static int choose_signal(RkGdbTracee *tracee, int number)
{
    const RkTraceeStop *stop = &tracee->stop;
    bool is_foreign = stop->code == SIGSTOP && stop->info.si_pid && stop->info.si_pid != getpid();
    return number == SIGSTOP && !is_foreign ? 0 : rk_float_traps_choose_signal(tracee, number);
}

// Returns the general registers that @request reads or writes, or NULL.
static struct user_regs_struct *find_registers(int request, void *address, void *data)
{
    const struct iovec *set = data;
    if (request == PTRACE_GETREGSET || request == PTRACE_SETREGSET) {
        return GPOINTER_TO_SIZE(address) == NT_PRSTATUS &&
                       set->iov_len >= sizeof(struct user_regs_struct)
                   ? set->iov_base
                   : NULL;
    }
    return request == PTRACE_GETREGS || request == PTRACE_SETREGS ? data : NULL;
}

// Passes a request on, but with the code and the pc that gdb is to see.
static long call_kernel_past_patches(RkGdbTracee *tracee, int request, void *address, void *data)
{
    RkTracedProcess *process = tracee->process;
    uint64_t at = GPOINTER_TO_SIZE(address);
    struct user_regs_struct *registers = find_registers(request, address, data);
    if (registers && (request == PTRACE_SETREGS || request == PTRACE_SETREGSET)) {
        struct user_regs_struct real = *registers;
        real.rip = rk_patch_view_take_pc(tracee, real.rip);
        return call_kernel(PTRACE_SETREGS, tracee->tid, NULL, &real);
    }
    if ((request == PTRACE_POKETEXT || request == PTRACE_POKEDATA) &&
        rk_patch_view_differs(process, at, sizeof data)) {
        errno = EIO;
        return rk_patch_view_write_code(process, at, (uint8_t *)&data, sizeof data) ? 0 : -1;
    }
    long result = call_kernel(request, tracee->tid, address, data);
    if (registers && result == 0) {
        registers->rip = rk_patch_view_show_pc(tracee, registers->rip);
    } else if ((request == PTRACE_PEEKTEXT || request == PTRACE_PEEKDATA) && !errno) {
        rk_patch_view_show_code(process, at, (uint8_t *)&result, sizeof result);
    }
    return result;
}

static long serve(RkGdbTracee *tracee, int request, void *address, void *data)
{
    switch (request) {
    case PTRACE_CONT:
    case PTRACE_SINGLESTEP:
    case PTRACE_SYSCALL:
        return resume(tracee, request, choose_signal(tracee, GPOINTER_TO_INT(data)));
    case PTRACE_DETACH:
        return rk_attachment_end(&tracees, tracee, choose_signal(tracee, GPOINTER_TO_INT(data)));
    case PTRACE_GETSIGINFO:
        if (tracee->stop.is_replaced) {
            memcpy(data, &tracee->stop.info, sizeof(siginfo_t));
            return 0;
        }
        break;
    case PTRACE_SETSIGINFO:
        memcpy(&tracee->stop.info, data, sizeof(siginfo_t));
        if (tracee->stop.is_replaced) {
            return 0;
        }
        break;
    case PTRACE_SETREGS:
    case PTRACE_SETFPREGS:
    case PTRACE_SETREGSET:
        prepare_new_registers(tracee, request != PTRACE_SETREGS &&
                                          GPOINTER_TO_SIZE(address) != NT_PRSTATUS);
        break;
    case PTRACE_POKETEXT:
    case PTRACE_POKEDATA:
        prepare_word(tracee->process, GPOINTER_TO_SIZE(address), GPOINTER_TO_SIZE(data));
        break;
    default:
        break;
    }
    return tracee->process->patches->len > 0
               ? call_kernel_past_patches(tracee, request, address, data)
               : call_kernel(request, tracee->tid, address, data);
}

EXPORT long ptrace(enum __ptrace_request request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    pid_t tid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *), *data = va_arg(arguments, void *);
    va_end(arguments);

    // gdb detects a failure by errno alone, so a call that succeeds must not change it.
    int former_errno = errno;
    RkGdbTracee *tracee = is_tracing() ? rk_tracees_find(&tracees, tid) : NULL;
    tracees.is_idle = false;
    if (request == PTRACE_ATTACH) {
        tracing_thread = pthread_self();
    }
    long result = request == PTRACE_ATTACH      ? rk_attachment_begin(&tracees, tid)
                  : tracee && tracee->stop.code ? serve(tracee, request, address, data)
                                                : call_kernel(request, tid, address, data);
    errno = result == -1 ? errno : former_errno;
    return result;
}

EXPORT pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
    if (!is_tracing() || (pid != -1 && !rk_tracees_find(&tracees, pid))) {
        return wait4(pid, stat_loc, options, NULL);
    }
    int former_errno = errno, status;
    pid_t found;
    while (!(found = rk_waiting_poll(&tracees, pid, options, &status)) && !(options & WNOHANG)) {
        g_usleep(POLL_US);
    }
    tracees.n_polls++;
    tracees.is_idle = found == 0;
    tracees.is_in_round = pid == -1 ? found > 0 : tracees.is_in_round;
    if (found > 0 && !status) {
        RkGdbTracee *tracee = rk_tracees_find(&tracees, found);
        found = wait4(found, &status, options, NULL);
        if (tracee && found > 0 && !WIFSTOPPED(status)) {
            rk_tracees_remove(&tracees, tracee);
        }
    }
    if (found > 0 && stat_loc) {
        *stat_loc = status;
    }
    errno = found < 0 ? errno : former_errno;
    return found;
}

EXPORT FILE *fopen(const char *filename, const char *modes)
{
    static FILE *(*_Atomic next)(const char *, const char *);
    FILE *copy = is_tracing() ? rk_status_cache_open(&tracees, filename) : NULL;
    if (!next) {
        next = dlsym(RTLD_NEXT, "fopen");
    }
    g_autofree char *owned = NULL;
    return copy ? copy : next(rk_container_file_locate(filename, &owned), modes);
}

// gdb opens /proc/PID/mem or /proc/PID/task/TID/mem.
static RkTracedProcess *find_process(int fd)
{
    int former_errno = errno;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd),
                    *path = g_file_read_link(link, NULL);
    const RkGdbTracee *tracee = path && g_str_has_prefix(path, "/proc/") && strstr(path, "/mem")
                                    ? rk_tracees_find(&tracees, (pid_t)strtol(path + 6, NULL, 10))
                                    : NULL;
    errno = former_errno;
    return tracee ? tracee->process : NULL;
}

EXPORT ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    if (offset == RK_FLOAT_PORT && is_tracing() &&
        rk_float_traps_serve(&tracees, find_process(fd), buf, n)) {
        return (ssize_t)n;
    }
    if (offset == RK_TRAP_PORT && is_tracing() && rk_step_traps_serve(find_process(fd), buf, n)) {
        return (ssize_t)n;
    }
    RkTracedProcess *trapped =
        is_tracing() && rk_step_traps_may_overlap(&tracees, offset, n) ? find_process(fd) : NULL;
    if (trapped && !rk_step_traps_allow_write(trapped, offset, buf, n)) {
        return (ssize_t)n;
    }
    bool is_order = offset == RK_PATCH_PORT, is_int3 = n == 1 && *(const uint8_t *)buf == RK_INT3;
    RkTracedProcess *process =
        is_tracing() && (is_order || is_int3 || rk_patch_view_may_differ(&tracees, offset, n))
            ? find_process(fd)
            : NULL;
    if (!process) {
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    }
    if (is_order) {
        rk_patch_orders_serve(&tracees, process, buf, n);
    } else if (!is_int3 && !rk_patch_view_differs(process, offset, n)) {
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    } else if (!rk_patch_view_write_code(process, offset, buf, n)) {
        errno = EIO;
        return -1;
    }
    return (ssize_t)n;
}

static bool has_running_call(void)
{
    RK_FOREACH (const RkGdbTracee, tracee, tracees.threads) {
        if (tracee->tid == tracee->process->pid && rk_function_call_is_running(tracee->process)) {
            return true;
        }
    }
    return false;
}

EXPORT ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    if (is_tracing()) {
        rk_loader_stop_take_orders(&tracees);
    }
    const RkTracedProcess *process =
        offset == RK_PATCH_PORT && is_tracing() ? find_process(fd) : NULL;
    if (process && nbytes == sizeof process->reply) {
        memcpy(buf, &process->reply, nbytes);
        return (ssize_t)nbytes;
    }
    if (offset > (off64_t)RK_FLOAT_PORT && is_tracing() &&
        rk_float_traps_read(&tracees, offset, buf, nbytes)) {
        return (ssize_t)nbytes;
    }
    ssize_t size = syscall(SYS_pread64, fd, buf, nbytes, offset);
    if (size > 0 && is_tracing() &&
        (has_running_call() || rk_patch_view_may_differ(&tracees, offset, size) ||
         rk_step_traps_may_overlap(&tracees, offset, size)) &&
        (process = find_process(fd))) {
        rk_step_traps_hide(process, offset, buf, size);
        rk_function_call_show_stack(process, offset, buf, size);
        rk_patch_view_show_code(process, offset, buf, size);
    }
    return size;
}
