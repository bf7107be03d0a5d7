#include "node/recovery/area.h"

#include "common/base/scoped.h"
#include "node/recovery/handler.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    KERNEL_SA_RESTORER = 0x04000000,
};

RkArea rk_area_open(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    RkArea area = {open(path, O_RDWR | O_CLOEXEC),
                   .pid = (pid_t)rk_proc_status_number(tid, "Tgid")};
    g_autoptr(RkMaps) maps = rk_maps_read(tid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        area.address = mapping->end - RK_AREA_CODE_BYTES;
        if (mapping->executable && !mapping->path &&
            rk_area_read_word(&area, RK_AREA_AT(&area, magic)) == RK_AREA_MAGIC) {
            return area;
        }
    }
    area.address = 0;
    return area;
}

void rk_area_close(RkArea *area)
{
    rk_close(&area->memory);
}

bool rk_area_read(const RkArea *area, uint64_t address, void *bytes, size_t size)
{
    return pread(area->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool rk_area_write(const RkArea *area, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(area->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

uint64_t rk_area_read_word(const RkArea *area, uint64_t address)
{
    uint64_t word;
    return rk_area_read(area, address, &word, sizeof word) ? word : 0;
}

static uint64_t locate_copy(const RkArea *area, uintptr_t function)
{
    return area->address + function - (uintptr_t)__start_rankle_handler;
}

static bool fill(const RkArea *area, pid_t tid)
{
    g_autofree RkAreaLayout *layout = g_new0(RkAreaLayout, 1);
    size_t code_bytes = __stop_rankle_handler - __start_rankle_handler;
    g_assert(code_bytes <= sizeof layout->code);
    memcpy(layout->code, __start_rankle_handler, code_bytes);
    memset(layout->call_returns, RK_INT3, sizeof layout->call_returns);
    layout->magic = RK_AREA_MAGIC;
    // The kernel resets the action if a trap comes while SIGTRAP is blocked, so the handler does
    // not block it.
    layout->own_action =
        (RkSignalAction){locate_copy(area, (uintptr_t)rk_handler_take_trap),
                         SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART | KERNEL_SA_RESTORER,
                         locate_copy(area, (uintptr_t)rk_handler_return), ~RK_SIGNAL_BIT(SIGTRAP)};
    layout->own_float_action = layout->own_action;
    layout->own_float_action.handler = locate_copy(area, (uintptr_t)rk_handler_take_float_trap);
    g_strlcpy(layout->memory_path, "/proc/thread-self/mem", sizeof layout->memory_path);
    g_strlcpy(layout->block_name, "rankle", sizeof layout->block_name);
    layout->entry = rk_proc_auxv(tid, AT_ENTRY);
    if (!rk_area_read(area, layout->entry, layout->entry_code, sizeof layout->entry_code)) {
        layout->entry = 0;
    }
    return rk_area_write(area, area->address, layout, offsetof(RkAreaLayout, calls));
}

static void unmap(RkArea *area, RkInjection *injection)
{
    rk_injection_call(injection, SYS_munmap, (uint64_t[6]){area->address, sizeof(RkAreaLayout)});
    area->address = 0;
}

static void unmap_trampolines(const RkArea *area, RkInjection *injection)
{
    if (rk_area_read_word(area, RK_AREA_AT(area, n_patches)) ||
        rk_area_read_word(area, RK_AREA_AT(area, are_arenas_pinned))) {
        return;
    }
    // The arenas follow the block.
    for (size_t i = 0; i <= RK_MAX_ARENAS; i++) {
        uint64_t at = RK_AREA_AT(area, block) + i * sizeof at,
                 address = rk_area_read_word(area, at);
        if (address && rk_area_write(area, at, &(uint64_t){0}, sizeof at)) {
            rk_injection_call(injection, SYS_munmap,
                              (uint64_t[6]){address, i ? RK_ARENA_BYTES : sizeof(RkFilterBlock)});
        }
    }
}

static bool map(RkArea *area, RkInjection *injection)
{
    int64_t address =
        rk_injection_call(injection, SYS_mmap,
                          (uint64_t[6]){0, sizeof(RkAreaLayout), PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1});
    area->address = MAX(address, 0);
    if (area->address &&
        (!fill(area, injection->stopper.tid) ||
         rk_injection_call(injection, SYS_mprotect,
                           (uint64_t[6]){address, RK_AREA_CODE_BYTES, PROT_READ | PROT_EXEC}))) {
        unmap(area, injection);
    }
    return area->address != 0;
}

// A signal that the area has a handler for, and the addresses of the two actions for it.
typedef struct {
    int number;
    uint64_t own, programs;
} Actions;

static Actions trap_actions(const RkArea *area)
{
    return (Actions){SIGTRAP, RK_AREA_AT(area, own_action), RK_AREA_AT(area, programs_action)};
}

static Actions float_actions(const RkArea *area)
{
    return (Actions){SIGFPE, RK_AREA_AT(area, own_float_action),
                     RK_AREA_AT(area, programs_float_action)};
}

static bool set_action(RkInjection *injection, int number, uint64_t action, uint64_t old_action)
{
    return rk_injection_call(injection, SYS_rt_sigaction,
                             (uint64_t[6]){number, action, old_action, sizeof(uint64_t)}) == 0;
}

static bool read_action(const RkArea *area, RkInjection *injection, int number,
                        RkSignalAction *action)
{
    return set_action(injection, number, 0, RK_AREA_AT(area, current_action)) &&
           rk_area_read(area, RK_AREA_AT(area, current_action), action, sizeof *action);
}

// Either address shows that the action is ours. The kernel may have reset the handler but not the
// restorer, and a program that saves and restores the action changes the restorer but not the
// handler.
static bool is_own_action(const RkArea *area, const RkSignalAction *action)
{
    return action->handler - area->address < RK_AREA_CODE_BYTES ||
           action->restorer - area->address < RK_AREA_CODE_BYTES;
}

static bool install_handler(const RkArea *area, RkInjection *injection, Actions actions)
{
    RkSignalAction current, own;
    if (!read_action(area, injection, actions.number, &current) ||
        !rk_area_read(area, actions.own, &own, sizeof own)) {
        return false;
    }
    if (!is_own_action(area, &current)) {
        rk_area_write(area, actions.programs, &current, sizeof current);
    }
    return (current.handler == own.handler && current.flags == own.flags) ||
           set_action(injection, actions.number, actions.own, 0);
}

static bool remove_handler(const RkArea *area, RkInjection *injection, Actions actions)
{
    RkSignalAction current;
    return read_action(area, injection, actions.number, &current) &&
           (!is_own_action(area, &current) ||
            set_action(injection, actions.number, actions.programs, 0));
}

bool rk_area_install(RkArea *area, RkInjection *injection)
{
    return (area->address || map(area, injection)) &&
           install_handler(area, injection, trap_actions(area));
}

bool rk_area_install_float_handler(const RkArea *area, RkInjection *injection)
{
    return area->address && install_handler(area, injection, float_actions(area));
}

bool rk_area_remove_float_handler(const RkArea *area, RkInjection *injection)
{
    return remove_handler(area, injection, float_actions(area));
}

bool rk_area_note_mask(const RkArea *area, pid_t tid, uint64_t signals, uint64_t unblocked)
{
    uint64_t count = rk_area_read_word(area, RK_AREA_AT(area, n_changed_masks));
    return count < RK_MAX_CHANGED_MASKS &&
           rk_area_write(area, RK_AREA_ELEMENT(area, changed_masks, count),
                         &(RkChangedMask){tid, signals, unblocked}, sizeof(RkChangedMask)) &&
           rk_area_write(area, RK_AREA_AT(area, n_changed_masks), &(uint64_t){count + 1},
                         sizeof count);
}

void rk_area_restore_mask(const RkArea *area, pid_t tid)
{
    size_t count =
        MIN(rk_area_read_word(area, RK_AREA_AT(area, n_changed_masks)), RK_MAX_CHANGED_MASKS);
    g_autofree RkChangedMask *masks = g_new0(RkChangedMask, count + 1);
    uint64_t signals = 0;
    rk_area_read(area, RK_AREA_AT(area, changed_masks), masks, count * sizeof *masks);
    rk_ptrace(PTRACE_GETSIGMASK, tid, sizeof signals, &signals);
    for (size_t i = count; i-- > 0;) {
        if (masks[i].tid == (uint64_t)tid && masks[i].blocked_signals == signals) {
            signals |= masks[i].unblocked_signals;
            rk_ptrace(PTRACE_SETSIGMASK, tid, sizeof signals, &signals);
        }
    }
}

// A forked child inherits its parent's call records, but not the threads that make those calls.
bool rk_area_is_call_running(const RkArea *area, size_t index)
{
    pid_t tid = (pid_t)rk_area_read_word(area, RK_AREA_ELEMENT(area, calls, index) +
                                                   offsetof(RkCallRecord, running_in));
    return tid && syscall(SYS_tgkill, area->pid, tid, 0) == 0;
}

bool rk_area_has_running_call(const RkArea *area)
{
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        if (rk_area_is_call_running(area, i)) {
            return true;
        }
    }
    return false;
}

static void restore_entry_code(const RkArea *area)
{
    uint8_t saved[RK_ENTRY_CODE_BYTES], current[RK_ENTRY_CODE_BYTES];
    uint64_t entry = rk_area_read_word(area, RK_AREA_AT(area, entry));
    if (rk_area_read(area, RK_AREA_AT(area, entry_code), saved, sizeof saved) &&
        rk_area_read(area, entry, current, sizeof current) &&
        memcmp(saved, current, sizeof saved) != 0) {
        rk_area_write(area, entry, saved, sizeof saved);
    }
}

bool rk_area_remove(RkArea *area, RkStopper stopper)
{
    rk_handler_restore_code(area->memory, area->address);
    restore_entry_code(area);
    RkCheckpoint checkpoint;
    RkInjection injection;
    if (!rk_checkpoint_read(stopper.tid, &checkpoint) ||
        !rk_injection_begin(&injection, stopper, area->memory, &checkpoint)) {
        return false;
    }
    unmap_trampolines(area, &injection);
    // The program may have saved its masks while they were ours, as Fortran's IEEE modules do, and
    // restore them at any later time. So the handler of SIGFPE has to stay, in front of any that
    // the program has installed since we last looked.
    bool has_borrowed = rk_area_read_word(area, RK_AREA_AT(area, borrowed_exceptions));
    if (has_borrowed) {
        rk_area_install_float_handler(area, &injection);
    }
    if (remove_handler(area, &injection, trap_actions(area)) && !has_borrowed &&
        rk_area_remove_float_handler(area, &injection) &&
        !rk_area_read_word(area, RK_AREA_AT(area, has_chained))) {
        unmap(area, &injection);
    }
    rk_injection_end(&injection);
    return true;
}
