#include "node/reverse/copy.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    MAX_XSAVE_BYTES = 16384,
    XSAVE_REST = 576, // Where the header ends, which only says how the registers are stored.
    // The kernel's ERESTARTSYS and ERESTART_RESTARTBLOCK, which never reach a program.
    FIRST_RESTART = 512,
    LAST_RESTART = 516,
    GAP_BELOW_PROGRAM = 1 << 20,
};

static const uint8_t syscall_and_trap[] = {0x0f, 0x05, 0xcc};

bool rk_copy_read(const RkCopy *copy, uint64_t address, void *bytes, size_t size)
{
    return pread(copy->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool rk_copy_write(const RkCopy *copy, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(copy->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

void rk_copy_store_registers(RkCopy *copy)
{
    ptrace(PTRACE_SETREGS, copy->pid, NULL, &copy->registers);
}

GByteArray *rk_read_vectors(pid_t tid)
{
    GByteArray *vectors = g_byte_array_set_size(g_byte_array_new(), MAX_XSAVE_BYTES);
    memset(vectors->data, 0, vectors->len);
    struct iovec set = {vectors->data, vectors->len};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &set) != 0) {
        ptrace(PTRACE_GETFPREGS, tid, NULL, vectors->data);
        set.iov_len = sizeof(struct user_fpregs_struct);
    }
    return g_byte_array_set_size(vectors, set.iov_len);
}

bool rk_write_vectors(pid_t tid, const GByteArray *vectors)
{
    int kind = vectors->len > sizeof(struct user_fpregs_struct) ? NT_X86_XSTATE : NT_PRFPREG;
    return ptrace(PTRACE_SETREGSET, tid, kind, &(struct iovec){vectors->data, vectors->len}) == 0;
}

bool rk_vectors_are_equal(const GByteArray *vectors, const GByteArray *others)
{
    const uint8_t *own = vectors->data, *other = others->data;
    size_t start = offsetof(struct user_fpregs_struct, st_space),
           end = offsetof(struct user_fpregs_struct, padding);
    return memcmp(own + start, other + start, end - start) == 0 &&
           (vectors->len <= XSAVE_REST ||
            memcmp(own + XSAVE_REST, other + XSAVE_REST, vectors->len - XSAVE_REST) == 0);
}

void rk_copy_send(const RkCopy *copy, int number)
{
    if (!copy->has_ended) {
        syscall(SYS_tgkill, copy->pid, copy->pid, number);
    }
}

void rk_copy_resume(RkCopy *copy, int request)
{
    int number = copy->signal.si_signo;
    // Only a stop for a signal can deliver one.
    if (number && ptrace(PTRACE_SETSIGINFO, copy->pid, NULL, &copy->signal) == 0 &&
        WSTOPSIG(copy->status) == (SIGTRAP | 0x80)) {
        siginfo_t signal = copy->signal;
        rk_copy_call(copy, SYS_getpid, (uint64_t[6]){0});
        ptrace(PTRACE_SETSIGINFO, copy->pid, NULL, &signal);
    }
    copy->signal.si_signo = 0;
    ptrace(request, copy->pid, NULL, GINT_TO_POINTER(number));
}

bool rk_copy_try_wait(RkCopy *copy)
{
    if (copy->has_ended) {
        return true;
    }
    if (waitpid(copy->pid, &copy->status, __WALL) < 0) {
        if (errno == EINTR) {
            return false;
        }
        copy->status = SIGKILL;
    }
    copy->has_ended = !WIFSTOPPED(copy->status);
    ptrace(PTRACE_GETREGS, copy->pid, NULL, &copy->registers);
    return true;
}

static void await(RkCopy *copy)
{
    while (!rk_copy_try_wait(copy)) {
    }
}

bool rk_copy_rewind_call(RkCopy *copy)
{
    RkUserRegisters *registers = &copy->registers;
    bool is_cut_short = (int64_t)registers->orig_rax >= 0 && -registers->rax >= FIRST_RESTART &&
                        -registers->rax <= LAST_RESTART;
    if (is_cut_short) {
        registers->rax = registers->orig_rax;
        registers->rip -= RK_SYSCALL_BYTES;
        registers->orig_rax = -1;
        rk_copy_store_registers(copy);
    }
    return is_cut_short;
}

// @code holds syscall_and_trap.
static int64_t call_at(RkCopy *copy, uint64_t code, long number, const uint64_t arguments[6])
{
    RkUserRegisters former = copy->registers, *now = &copy->registers;
    now->rip = code;
    now->rax = number;
    now->orig_rax = former.orig_rax = -1;
    unsigned long long *places[] = {&now->rdi, &now->rsi, &now->rdx, &now->r10, &now->r8, &now->r9};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        *places[i] = arguments[i];
    }
    rk_copy_store_registers(copy);
    uint64_t postponed = 0;
    for (bool is_done = false; !is_done && !copy->has_ended;) {
        ptrace(PTRACE_CONT, copy->pid, NULL, NULL);
        await(copy);
        int signal = WSTOPSIG(copy->status);
        is_done = signal == SIGTRAP && now->rip == code + sizeof syscall_and_trap;
        if (signal == SIGSEGV || signal == SIGSYS) {
            now->rax = -EFAULT;
            is_done = true;
        } else if (!is_done && !copy->has_ended) {
            postponed |= rk_signal_bit(signal);
        }
    }
    int64_t result = copy->has_ended ? -ESRCH : (int64_t)now->rax;
    *now = former;
    rk_copy_store_registers(copy);
    for (int signal = 1; signal < NSIG; signal++) {
        if (postponed & rk_signal_bit(signal)) {
            rk_copy_send(copy, signal);
        }
    }
    return result;
}

int64_t rk_copy_call(RkCopy *copy, long number, const uint64_t arguments[6])
{
    return call_at(copy, copy->areas[0] + RK_AREA_SYSCALL, number, arguments);
}

static RkCopy *copy_new(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    RkCopy *copy = g_memdup2(&(RkCopy){pid, open(path, O_RDWR | O_CLOEXEC)}, sizeof *copy);
    copy->rank = copy;
    await(copy);
    return copy;
}

static uint64_t add_area(RkCopy *rank, uint64_t code, uint64_t near)
{
    int64_t area = call_at(rank, code, SYS_mmap,
                           (uint64_t[6]){near, RK_AREA_BYTES, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1});
    bool ok = area > 0 && rk_copy_write(rank, area, syscall_and_trap, sizeof syscall_and_trap) &&
              call_at(rank, code, SYS_mprotect,
                      (uint64_t[6]){area, RK_AREA_DATA, PROT_READ | PROT_EXEC}) == 0;
    return ok ? area : 0;
}

static bool add_areas(RkCopy *rank)
{
    g_autoptr(RkMaps) maps = rk_maps_read(rank->pid);
    uint64_t entry = rk_proc_auxv(rank->pid, AT_ENTRY);
    const RkMapping *code = rk_maps_find(maps, entry),
                    *header = code ? rk_maps_find_header(maps, code) : NULL;
    uint8_t former[sizeof syscall_and_trap];
    if (!header || !rk_copy_read(rank, entry, former, sizeof former) ||
        !rk_copy_write(rank, entry, syscall_and_trap, sizeof former)) {
        return false;
    }
    rank->areas[0] = add_area(rank, entry, 0);
    rank->areas[1] = add_area(rank, entry, header->start - GAP_BELOW_PROGRAM);
    return rk_copy_write(rank, entry, former, sizeof former) && rank->areas[0] && rank->areas[1];
}

RkCopy *rk_copy_attach(pid_t pid, GError **error)
{
    if (ptrace(PTRACE_ATTACH, pid, NULL, NULL) != 0) {
        rk_fail_errno(error, "cannot trace process %d", pid);
        return NULL;
    }
    g_autoptr(RkCopy) rank = copy_new(pid);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    rk_copy_rewind_call(rank);
    if (!add_areas(rank)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "cannot map memory in process %d", pid);
        return NULL;
    }
    return g_steal_pointer(&rank);
}

// A pipe would never be at its end while a checkpoint had it open.
static void close_files(RkCopy *copy)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", copy->pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint64_t fd = g_ascii_strtoull(name, NULL, 10);
        if (fd > STDERR_FILENO) {
            rk_copy_call(copy, SYS_close, (uint64_t[6]){fd});
        }
    }
}

// A fork would go on seeing the rank's writes to shared memory.
static bool make_memory_private(RkCopy *copy)
{
    g_autofree char *maps = rk_proc_read(copy->pid, "maps", NULL);
    g_auto(GStrv) lines = g_strsplit(maps ? maps : "", "\n", -1);
    bool ok = maps != NULL;
    for (char **line = lines; ok && *line && **line; line++) {
        char *rest;
        uint64_t start = g_ascii_strtoull(*line, &rest, 16),
                 size = g_ascii_strtoull(rest + 1, &rest, 16) - start;
        if (g_str_has_prefix(rest, " rw-s")) {
            g_autofree uint8_t *bytes = rk_try_alloc(size);
            ssize_t length = bytes ? pread(copy->memory, bytes, size, (off_t)start) : -1;
            ok = length >= 0 &&
                 rk_copy_call(copy, SYS_mmap,
                              (uint64_t[6]){start, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1}) > 0 &&
                 rk_copy_write(copy, start, bytes, length);
        }
    }
    return ok;
}

RkCopy *rk_copy_fork(RkCopy *copy)
{
    // Without a signal for its end, the child is hidden from the program's own wait().
    bool is_rank = copy == copy->rank;
    int64_t pid =
        rk_copy_call(copy, SYS_clone, (uint64_t[6]){CLONE_PTRACE | (is_rank ? 0 : CLONE_PARENT)});
    if (pid <= 0) {
        return NULL;
    }
    g_autoptr(RkCopy) child = copy_new((pid_t)pid);
    child->rank = copy->rank;
    child->n_calls = copy->n_calls;
    child->cycles = copy->cycles;
    child->is_at_float_trap = copy->is_at_float_trap;
    child->registers = copy->registers;
    memcpy(child->areas, copy->areas, sizeof child->areas);
    rk_copy_store_registers(child);
    if (is_rank) {
        close_files(child);
    }
    bool ok = !child->has_ended && child->memory >= 0 && (!is_rank || make_memory_private(child));
    return ok ? g_steal_pointer(&child) : NULL;
}

void rk_copy_free(RkCopy *copy)
{
    if (!copy) {
        return;
    }
    if (copy != copy->rank) {
        rk_copy_send(copy, SIGKILL);
        while (!copy->has_ended) {
            await(copy);
        }
        if (!copy->rank->has_ended) {
            rk_copy_call(copy->rank, SYS_wait4, (uint64_t[6]){copy->pid, 0, __WALL | WNOHANG});
        }
    }
    rk_close(&copy->memory);
    g_free(copy);
}

bool rk_copy_is_in_area(const RkCopy *copy, uint64_t address)
{
    return address - copy->areas[0] < RK_AREA_BYTES || address - copy->areas[1] < RK_AREA_BYTES;
}

int64_t rk_copy_cpu_ns(const RkCopy *copy)
{
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(copy->pid, &clock) == 0) {
        clock_gettime(clock, &time);
    }
    return time.tv_sec * 1000000000 + time.tv_nsec;
}
