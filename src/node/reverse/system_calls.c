#include "node/reverse/system_calls.h"

#include "common/base/newer_constants.h"
#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum {
    N_ARGUMENTS = 6,
    // How much is compared at each argument of a call that has no row in the table.
    WINDOW_BYTES = 8192,
    CHUNK_BYTES = 1 << 20,
    MAX_ERRNO = 4095,
};

typedef enum {
    WRITES_UNKNOWN, // What it writes is found by comparing the memory at its arguments.
    WRITES_NOTHING,
    WRITES_FIRST, // As many bytes as it returns, at that argument.
    WRITES_SECOND,
    WRITES_THIRD,
    WRITES_VECTOR,
    IS_MADE_AGAIN,
    IS_UNREPEATABLE,
} Effect;

static Effect find_effect(uint64_t number)
{
    static const struct {
        Effect effect;
        long numbers[16]; // Each plus one, so that 0 ends the list.
    } table[] = {
#define N(name) (SYS_##name + 1)
        {WRITES_NOTHING,
         {N(write), N(writev), N(pwrite64), N(lseek), N(close), N(open), N(openat), N(getpid),
          N(gettid), N(sched_yield), N(sendto), N(sendmsg), N(tgkill), N(fork)}},
        {WRITES_FIRST, {N(getrandom), N(getcwd)}},
        {WRITES_SECOND, {N(read), N(pread64), N(getdents), N(getdents64), N(readlink)}},
        {WRITES_THIRD, {N(readlinkat)}},
        {WRITES_VECTOR, {N(readv), N(preadv), N(preadv2)}},
        {IS_MADE_AGAIN,
         {N(mmap), N(munmap), N(mremap), N(mprotect), N(madvise), N(brk), N(rt_sigaction),
          N(rt_sigprocmask), N(rt_sigreturn), N(sigaltstack), N(arch_prctl)}},
        {IS_UNREPEATABLE,
         {N(recvmsg), N(recvmmsg), N(shmat), N(io_setup), N(process_vm_readv), N(vfork),
          N(rt_sigsuspend), N(rt_sigtimedwait)}},
#undef N
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        for (const long *listed = table[i].numbers; *listed; listed++) {
            if ((uint64_t)*listed - 1 == number) {
                return table[i].effect;
            }
        }
    }
    return WRITES_UNKNOWN;
}

// In the file it is followed by the path of a mapped file, or by Writes that end with an empty one.
typedef struct {
    uint64_t number, pc, sp, result;
    uint64_t inode, path_bytes;
} Entry;

// Is followed by its bytes.
typedef struct {
    uint64_t address, size;
} Write;

// Memory whose pages a call has replaced, or has shared with a child.
typedef struct {
    uint64_t call, start, end;
} Remapping;

struct RkSystemCalls {
    int file;
    bool has_failed;
    uint64_t first;  // The number of the first call in the log.
    GArray *offsets; // Of each Entry.
    uint64_t size;
    GByteArray *pending; // The end of the file, which has yet to be written.
    GArray *remappings;
    uint64_t heap_end;

    RkUserRegisters at_entry;
    uint8_t windows[N_ARGUMENTS][WINDOW_BYTES];
    ssize_t window_sizes[N_ARGUMENTS];
};

RkSystemCalls *rk_system_calls_new(void)
{
    RkSystemCalls *calls = g_new0(RkSystemCalls, 1);
    g_autofree char *path = NULL;
    calls->file = g_file_open_tmp("rankle-calls-XXXXXX", &path, NULL);
    if (path) {
        g_unlink(path);
    }
    calls->offsets = g_array_new(false, false, sizeof(uint64_t));
    calls->pending = g_byte_array_new();
    calls->remappings = g_array_new(false, false, sizeof(Remapping));
    return calls;
}

void rk_system_calls_free(RkSystemCalls *calls)
{
    rk_close(&calls->file);
    g_array_unref(calls->offsets);
    g_byte_array_unref(calls->pending);
    g_array_unref(calls->remappings);
    g_free(calls);
}

void rk_system_calls_restart(RkSystemCalls *calls, const RkCopy *rank)
{
    calls->has_failed = calls->size > 0 && ftruncate(calls->file, 0) != 0;
    calls->first = rank->n_calls;
    calls->size = 0;
    g_array_set_size(calls->offsets, 0);
    g_byte_array_set_size(calls->pending, 0);
    g_array_set_size(calls->remappings, 0);
}

static void flush(RkSystemCalls *calls)
{
    size_t size = calls->pending->len;
    calls->has_failed |=
        pwrite(calls->file, calls->pending->data, size, (off_t)calls->size) != (ssize_t)size;
    calls->size += size;
    g_byte_array_set_size(calls->pending, 0);
}

static void append(RkSystemCalls *calls, const void *bytes, size_t size)
{
    g_byte_array_append(calls->pending, bytes, size);
    if (calls->pending->len >= CHUNK_BYTES) {
        flush(calls);
    }
}

// Reads what one append() has added, and moves *@offset past it.
static bool take(const RkSystemCalls *calls, uint64_t *offset, void *bytes, size_t size)
{
    uint64_t at = *offset;
    *offset += size;
    if (at >= calls->size) {
        memcpy(bytes, calls->pending->data + (at - calls->size), size);
        return true;
    }
    return pread(calls->file, bytes, size, (off_t)at) == (ssize_t)size;
}

static uint64_t argument(const RkUserRegisters *r, size_t index)
{
    return (uint64_t[]){r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}[index];
}

static uint64_t find_clone_flags(const RkCopy *copy, const RkUserRegisters *call)
{
    uint64_t flags = call->orig_rax == SYS_clone ? call->rdi : 0;
    if (call->orig_rax == SYS_clone3) {
        rk_copy_read(copy, call->rdi, &flags, sizeof flags);
    }
    return flags;
}

static bool is_fork(uint64_t number)
{
    return number == SYS_fork || number == SYS_vfork || number == SYS_clone || number == SYS_clone3;
}

RkSystemCallKind rk_system_call_kind(const RkCopy *copy)
{
    uint64_t number = copy->registers.orig_rax;
    if (number == SYS_exit || number == SYS_exit_group || number == SYS_execve ||
        number == SYS_execveat) {
        return RK_SYSTEM_CALL_LAST;
    }
    if (find_clone_flags(copy, &copy->registers) & CLONE_THREAD) {
        return RK_SYSTEM_CALL_THREAD;
    }
    return is_fork(number) || number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
                   number == SYS_rt_sigreturn
               ? RK_SYSTEM_CALL_LAYOUT
               : RK_SYSTEM_CALL_PLAIN;
}

static ssize_t read_window(const RkCopy *rank, uint64_t address, uint8_t *window)
{
    return address < RK_PAGE_BYTES ? 0 : pread(rank->memory, window, WINDOW_BYTES, (off_t)address);
}

void rk_system_calls_begin(RkSystemCalls *calls, const RkCopy *rank)
{
    calls->at_entry = rank->registers;
    bool is_unknown = find_effect(rank->registers.orig_rax) == WRITES_UNKNOWN;
    for (size_t i = 0; i < N_ARGUMENTS; i++) {
        calls->window_sizes[i] =
            is_unknown ? read_window(rank, argument(&rank->registers, i), calls->windows[i]) : 0;
    }
}

static void add_write(RkSystemCalls *calls, const RkCopy *rank, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += CHUNK_BYTES) {
        Write write = {address + done, MIN(size - done, CHUNK_BYTES)};
        g_autofree uint8_t *bytes = g_malloc(write.size);
        calls->has_failed |= !rk_copy_read(rank, write.address, bytes, write.size);
        append(calls, &write, sizeof write);
        append(calls, bytes, write.size);
    }
}

static void add_changes(RkSystemCalls *calls, const RkCopy *rank, size_t index)
{
    uint8_t now[WINDOW_BYTES];
    const uint8_t *before = calls->windows[index];
    uint64_t address = argument(&calls->at_entry, index);
    ssize_t size = calls->window_sizes[index] > 0 ? read_window(rank, address, now) : 0;
    size = MIN(size, calls->window_sizes[index]);
    for (ssize_t at = size > 0 && memcmp(now, before, size) != 0 ? 0 : size; at < size; at++) {
        ssize_t start = at;
        while (at < size && now[at] != before[at]) {
            at++;
        }
        add_write(calls, rank, address + start, at - start);
    }
}

static void add_writes(RkSystemCalls *calls, const RkCopy *rank, Effect effect)
{
    const RkUserRegisters *call = &calls->at_entry;
    uint64_t size = MAX((int64_t)rank->registers.rax, 0);
    if (effect >= WRITES_FIRST && effect <= WRITES_THIRD) {
        add_write(calls, rank, argument(call, effect - WRITES_FIRST), size);
    } else if (call->orig_rax == SYS_recvfrom) {
        add_write(calls, rank, call->rsi, MIN(size, call->rdx));
    }
    Write part;
    for (uint64_t i = 0; effect == WRITES_VECTOR && size > 0 && i < call->rdx &&
                         rk_copy_read(rank, call->rsi + i * sizeof part, &part, sizeof part);
         i++) {
        add_write(calls, rank, part.address, MIN(size, part.size));
        size -= MIN(size, part.size);
    }
    for (size_t i = 0; i < N_ARGUMENTS; i++) {
        add_changes(calls, rank, i);
    }
    append(calls, &(Write){0}, sizeof(Write));
}

static void note_remapping(RkSystemCalls *calls, const RkCopy *rank)
{
    const RkUserRegisters *call = &calls->at_entry;
    uint64_t number = call->orig_rax, result = rank->registers.rax;
    Remapping changed = {rank->n_calls, call->rdi, call->rdi + call->rsi + RK_PAGE_BYTES};
    if (number == SYS_brk) {
        changed.start = result;
        changed.end = calls->heap_end ? calls->heap_end : UINT64_MAX;
        calls->heap_end = result;
    } else if (is_fork(number)) {
        changed = (Remapping){rank->n_calls, 0, UINT64_MAX};
    } else if (number != SYS_munmap && number != SYS_mremap && number != SYS_madvise &&
               number != SYS_mprotect && !(number == SYS_mmap && (call->r10 & MAP_FIXED))) {
        return;
    }
    g_array_append_vals(calls->remappings, &changed, changed.start < changed.end);
}

bool rk_system_calls_may_hide_write(const RkSystemCalls *calls, uint64_t first, uint64_t end,
                                    uint64_t address)
{
    RK_FOREACH_VALUE (const Remapping, changed, calls->remappings) {
        if (changed->call >= first && changed->call < end && address >= changed->start &&
            address < changed->end) {
            return true;
        }
    }
    return false;
}

// Returns the signal that @call has sent to the rank itself, or 0.
static int find_own_signal(const RkCopy *copy, const RkUserRegisters *call, uint64_t result)
{
    uint64_t number = call->orig_rax == SYS_tgkill ? call->rdx : call->rsi;
    bool sends =
        call->orig_rax == SYS_tgkill || call->orig_rax == SYS_kill || call->orig_rax == SYS_tkill;
    return sends && result == 0 && (pid_t)call->rdi == copy->rank->pid && (int)number != SIGSTOP
               ? (int)number
               : 0;
}

// Returns the path by which a fork can open the file that the rank has as @fd, or NULL.
static char *find_mapped_file(const RkCopy *rank, int fd, uint64_t *inode)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", rank->pid, fd),
                    *path = g_file_read_link(link, NULL);
    struct stat file;
    if (!path || strlen(path) >= RK_PAGE_BYTES || stat(link, &file) != 0 || !file.st_nlink) {
        return NULL;
    }
    *inode = file.st_ino;
    return g_steal_pointer(&path);
}

bool rk_system_calls_record(RkSystemCalls *calls, RkCopy *rank)
{
    const RkUserRegisters *call = &calls->at_entry;
    Entry entry = {call->orig_rax, call->rip, call->rsp, rank->registers.rax};
    Effect effect = find_effect(entry.number);
    bool has_mapped = entry.number == SYS_mmap && -entry.result > MAX_ERRNO,
         maps_file = has_mapped && !(call->r10 & MAP_ANONYMOUS);
    g_autofree char *path = maps_file ? find_mapped_file(rank, (int)call->r8, &entry.inode) : NULL;
    entry.path_bytes = path ? strlen(path) + 1 : 0;
    uint64_t offset = calls->size + calls->pending->len;
    g_array_append_val(calls->offsets, offset);
    append(calls, &entry, sizeof entry);
    if (path) {
        append(calls, path, entry.path_bytes);
    } else {
        add_writes(calls, rank, effect);
    }
    note_remapping(calls, rank);
    int signal = find_own_signal(rank, call, entry.result);
    rank->own_signals |= signal ? rk_signal_bit(signal) : 0;
    rank->n_calls++;
    // A child that shares the memory has written to that.
    return !calls->has_failed && effect != IS_UNREPEATABLE && maps_file == (path != NULL) &&
           !(has_mapped && (call->r10 & MAP_SHARED) && (call->rdx & PROT_WRITE)) &&
           !(find_clone_flags(rank, call) & CLONE_VM);
}

static void run_to_end_of_call(RkCopy *copy)
{
    ptrace(PTRACE_SYSCALL, copy->pid, NULL, NULL);
    while (!rk_copy_try_wait(copy)) {
    }
}

// A harmless call takes its place, since a seccomp filter may forbid the number -1.
static void skip(RkCopy *copy, uint64_t result, uint64_t pc)
{
    RkUserRegisters after = copy->registers;
    copy->registers.orig_rax = SYS_getpid;
    rk_copy_store_registers(copy);
    run_to_end_of_call(copy);
    after.orig_rax = -1;
    after.rax = result;
    after.rip = pc;
    copy->registers = after;
    rk_copy_store_registers(copy);
}

void rk_system_call_cancel(RkCopy *copy)
{
    skip(copy, copy->registers.orig_rax, copy->registers.rip - RK_SYSCALL_BYTES);
}

static int open_mapped_file(RkCopy *fork, const Entry *entry, const char *path)
{
    uint64_t text = fork->areas[0] + RK_AREA_TEXT;
    rk_copy_write(fork, text, path, entry->path_bytes);
    int fd = (int)rk_copy_call(fork, SYS_openat, (uint64_t[6]){AT_FDCWD, text, O_RDONLY});
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", fork->pid, fd);
    struct stat file;
    return stat(link, &file) == 0 && file.st_ino == entry->inode ? fd : -1;
}

// The address is asked for, since the kernel's choice depends on how it has merged mappings.
static bool map_again(RkCopy *fork, const RkUserRegisters *call, const Entry *entry,
                      const char *path)
{
    int fd = entry->path_bytes ? open_mapped_file(fork, entry, path) : -1;
    uint64_t address =
        rk_copy_call(fork, SYS_mmap,
                     (uint64_t[6]){entry->result, call->rsi, call->rdx, call->r10, fd, call->r9});
    if (fd >= 0) {
        rk_copy_call(fork, SYS_close, (uint64_t[6]){fd});
    }
    return address == entry->result;
}

static bool repeat_writes(const RkSystemCalls *calls, const RkCopy *fork, uint64_t offset)
{
    Write write;
    while (take(calls, &offset, &write, sizeof write)) {
        if (!write.size) {
            return true;
        }
        g_autofree uint8_t *bytes = g_malloc(write.size);
        if (!take(calls, &offset, bytes, write.size) ||
            !rk_copy_write(fork, write.address, bytes, write.size)) {
            break;
        }
    }
    return false;
}

bool rk_system_calls_repeat(RkSystemCalls *calls, RkCopy *fork)
{
    RkUserRegisters call = fork->registers;
    uint64_t index = fork->n_calls++ - calls->first;
    if (index >= calls->offsets->len) {
        return false;
    }
    uint64_t offset = g_array_index(calls->offsets, uint64_t, index);
    Entry entry;
    char path[RK_PAGE_BYTES];
    if (!take(calls, &offset, &entry, sizeof entry) || entry.number != call.orig_rax ||
        entry.pc != call.rip || entry.sp != call.rsp ||
        (entry.path_bytes && !take(calls, &offset, path, entry.path_bytes))) {
        return false;
    }
    bool has_failed =
        -entry.result <= MAX_ERRNO && entry.result && entry.number != SYS_rt_sigreturn;
    if (find_effect(entry.number) == IS_MADE_AGAIN && entry.number != SYS_mmap && !has_failed) {
        run_to_end_of_call(fork);
        return fork->registers.rax == entry.result;
    }
    skip(fork, entry.result, entry.pc);
    int signal = find_own_signal(fork, &call, entry.result);
    if (signal) {
        fork->own_signals |= rk_signal_bit(signal);
        rk_copy_send(fork, signal);
    }
    return entry.number == SYS_mmap && !has_failed ? map_again(fork, &call, &entry, path)
                                                   : repeat_writes(calls, fork, offset);
}
