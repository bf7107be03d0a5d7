#include "node/recovery/in_gdb/step_traps.h"

#include "common/base/scoped.h"
#include "node/recovery/handler.h"
#include "node/recovery/in_gdb/patch_view.h"
#include "node/recovery/in_gdb/saved_code.h"
#include "node/recovery/trap_port.h"

#include <string.h>

enum {
    ROOM_FOR_BREAKPOINTS = 16384, // Records in the area that are left for gdb.
};

typedef enum {
    TRAP_NONE,
    TRAP_OURS,
    TRAP_SHARED, // gdb has a breakpoint there too, so the hits and the int3 are gdb's.
} TrapState;

static TrapState state_at(const RkTracedProcess *process, uint64_t address)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(process->traps, GSIZE_TO_POINTER(address)));
}

static void set_state(RkTracedProcess *process, uint64_t address, TrapState state)
{
    g_hash_table_insert(process->traps, GSIZE_TO_POINTER(address), GINT_TO_POINTER(state));
}

static void add(RkTracedProcess *process, uint64_t address)
{
    uint8_t byte;
    if (state_at(process, address) || rk_patch_view_differs(process, address, 1) ||
        !rk_area_read(&process->area, address, &byte, 1)) {
        return;
    }
    rk_saved_code_add(process, address);
    if (rk_saved_code_contains(process, address) &&
        rk_area_write(&process->area, address, &(uint8_t){RK_INT3}, 1)) {
        set_state(process, address, byte == RK_INT3 ? TRAP_SHARED : TRAP_OURS);
        process->traps_start = MIN(process->traps_start, address);
        process->traps_end = MAX(process->traps_end, address + 1);
    }
}

// The library may have been unloaded since, and another be at its place.
static gboolean restore(gpointer key, gpointer state, gpointer data)
{
    const RkTracedProcess *process = data;
    uint64_t address = GPOINTER_TO_SIZE(key);
    const RkSavedCode *saved = g_hash_table_lookup(process->saved_code, key);
    uint64_t word = rk_area_read_word(&process->area, address - address % 8);
    if (GPOINTER_TO_INT(state) == TRAP_OURS && (uint8_t)(word >> address % 8 * 8) == RK_INT3 &&
        rk_handler_is_same_code(saved->word, word)) {
        rk_saved_code_restore(process, address);
    }
    return true;
}

void rk_step_traps_remove(RkTracedProcess *process, uint64_t address, size_t size)
{
    for (uint64_t at = address; at < address + size; at++) {
        TrapState state = state_at(process, at);
        if (state) {
            restore(GSIZE_TO_POINTER(at), GINT_TO_POINTER(state), process);
            g_hash_table_remove(process->traps, GSIZE_TO_POINTER(at));
        }
    }
}

static bool add_listed(RkTracedProcess *process, const RkTrapOrder *order)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", (int)order->agent, (int)order->fd);
    g_autofree uint64_t *addresses = NULL;
    size_t size, n_new = 0;
    if (!g_file_get_contents(path, (char **)&addresses, &size, NULL) ||
        size != order->count * sizeof *addresses) {
        return false;
    }
    for (size_t i = 0; i < order->count; i++) {
        n_new += !rk_saved_code_contains(process, addresses[i]);
    }
    if (process->n_saved_code + n_new > RK_MAX_SAVED_CODE - ROOM_FOR_BREAKPOINTS) {
        return false;
    }
    for (size_t i = 0; i < order->count; i++) {
        add(process, addresses[i]);
    }
    return true;
}

bool rk_step_traps_serve(RkTracedProcess *process, const void *bytes, size_t size)
{
    RkTrapOrder order;
    if (!process || size != sizeof order || !process->area.address ||
        process->is_written_by_words) {
        return false;
    }
    memcpy(&order, bytes, sizeof order);
    if (order.removed) {
        rk_step_traps_remove(process, order.removed, 1);
        return true;
    }
    g_hash_table_foreach_remove(process->traps, restore, process);
    process->traps_start = UINT64_MAX;
    process->traps_end = 0;
    return order.count == 0 || add_listed(process, &order);
}

bool rk_step_traps_may_overlap(const RkTracees *tracees, uint64_t address, size_t size)
{
    RK_FOREACH (const RkGdbTracee, tracee, tracees->threads) {
        if (tracee->process->traps_start < address + size && address < tracee->process->traps_end) {
            return true;
        }
    }
    return false;
}

void rk_step_traps_hide(const RkTracedProcess *process, uint64_t address, uint8_t *bytes,
                        size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == RK_INT3 && state_at(process, address + i) == TRAP_OURS) {
            bytes[i] = rk_saved_code_original(process, address + i);
        }
    }
}

bool rk_step_traps_allow_write(RkTracedProcess *process, uint64_t address, const uint8_t *bytes,
                               size_t size)
{
    if (size == 1 && state_at(process, address) &&
        (*bytes == RK_INT3 || *bytes == rk_saved_code_original(process, address))) {
        set_state(process, address, *bytes == RK_INT3 ? TRAP_SHARED : TRAP_OURS);
        return false;
    }
    rk_step_traps_remove(process, address, size);
    return true;
}

// A thread that has hit a trap which has been taken out since needs nothing. gdb takes that for a
// breakpoint which it has removed itself, moves the thread back and resumes it.
void rk_step_traps_take_stop(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    uint64_t pc = stop->checkpoint.registers.rip;
    if (!stop->is_held || stop->code != SIGTRAP || stop->info.si_code != SI_KERNEL ||
        state_at(tracee->process, pc) != TRAP_OURS) {
        return;
    }
    // The thread is held, so it goes on from its checkpoint if gdb dies now.
    rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &stop->checkpoint.registers);
    stop->info.si_code = SI_USER;
    // gdb takes any SIGTRAP for the end of its single step, and goes on. It reports a SIGSTOP,
    // which hooks.c does not pass on since it has no sender.
    if (tracee->request == PTRACE_SINGLESTEP) {
        stop->code = SIGSTOP;
        stop->info = (siginfo_t){.si_signo = SIGSTOP};
        rk_step_traps_remove(tracee->process, pc, 1);
    }
}
