#include "node/recovery/in_gdb/loader_stop.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/function_call.h"
#include "node/recovery/in_gdb/saved_code.h"

#include <string.h>

enum {
    NOP = 0x90,
    RET = 0xc3,
    REP = 0xf3,
};

static RkLoaderSlot *claim_slot(RkLoaderLink *link, pid_t pid)
{
    for (uint32_t i = 0; i < RK_MAX_LOADER_SLOTS; i++) {
        if (!link->slots[i].pid) {
            link->slots[i].state = link->slots[i].muted_state = RK_LIST_CURRENT;
            link->slots[i].pid = pid;
            link->n_slots = MAX(link->n_slots, i + 1);
            return &link->slots[i];
        }
    }
    return NULL;
}

// Does to @registers what the instruction under the breakpoint would. False if it is none of those
// that a probe or an empty function begins with.
static bool emulate(const RkGdbTracee *tracee, struct user_regs_struct *registers)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    const RkTracedProcess *process = tracee->process;
    uint8_t code[sizeof endbr64] = {0};
    rk_area_read(&process->area, registers->rip, code, sizeof code);
    code[0] = rk_saved_code_original(process, registers->rip);
    if (code[0] == NOP || memcmp(code, endbr64, sizeof code) == 0) {
        registers->rip += code[0] == NOP ? 1 : sizeof endbr64;
        return true;
    }
    // Code without endbr64 does not run with a shadow stack.
    if (code[code[0] == REP] != RET ||
        !rk_area_read(&process->area, registers->rsp, &registers->rip, sizeof registers->rip)) {
        return false;
    }
    registers->rsp += sizeof registers->rip;
    return true;
}

static bool is_wanted(const RkLoaderLink *link, const RkGdbTracee *tracee, RkLoaderSite site)
{
    const RkTracedProcess *process = tracee->process;
    RkLoader *loader = process->loader;
    if (link->wanted == RK_LOADS_ALL) {
        return true;
    }
    if (site == RK_LOADER_HOOK && rk_loader_is_changing(loader, &process->area)) {
        return false;
    }
    // At a probe for a load, gdb only appends to its list. A library that it has missed the
    // unloading of could then lie over the one that a breakpoint is meant for.
    return rk_loader_has_wanted_change(loader, &process->area, tracee->tid, link) ||
           (link->wanted == RK_LOADS_CANDIDATES && site == RK_LOADER_UNLOAD_PROBE) ||
           rk_function_call_is_running(process); // No stop follows a call by the user.
}

static void mute_at(const RkTracedProcess *process, uint64_t address)
{
    uint8_t byte, original = rk_saved_code_original(process, address);
    if (rk_area_read(&process->area, address, &byte, 1) && byte == RK_INT3 && original != RK_INT3 &&
        rk_area_write(&process->area, address, &original, 1)) {
        g_array_append_val(process->loader->muted, address);
    }
}

static void mute(const RkTracedProcess *process, RkListState state)
{
    RkLoader *loader = process->loader;
    loader->slot->muted_state = state;
    loader->is_starting_mpi = false;
    mute_at(process, loader->hook);
    RK_FOREACH_VALUE (const uint64_t, address, loader->load_probes) {
        mute_at(process, *address);
    }
    RK_FOREACH_VALUE (const uint64_t, address, loader->unload_probes) {
        mute_at(process, *address);
    }
}

void rk_loader_stop_unmute(const RkTracedProcess *process)
{
    RkLoader *loader = process->loader;
    if (!loader || !loader->slot || loader->slot->muted_state == RK_LIST_CURRENT) {
        return;
    }
    RK_FOREACH_VALUE (const uint64_t, address, loader->muted) {
        rk_area_write(&process->area, *address, &(uint8_t){RK_INT3}, 1);
    }
    g_array_set_size(loader->muted, 0);
    rk_loader_forget_libraries(loader);
    loader->slot->state = loader->slot->muted_state;
    loader->slot->muted_state = RK_LIST_CURRENT;
}

void rk_loader_stop_take_orders(RkTracees *tracees)
{
    if (tracees->loader_link && tracees->loader_generation != tracees->loader_link->generation) {
        tracees->loader_generation = tracees->loader_link->generation;
        RK_FOREACH (const RkGdbTracee, tracee, tracees->threads) {
            rk_loader_stop_unmute(tracee->process);
        }
    }
}

bool rk_loader_stop_pass(RkLoaderLink *link, RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    const RkTraceeStop *stop = &tracee->stop;
    if (!link || !stop->is_for_signal || stop->code != SIGTRAP || !process->is_attached) {
        return false;
    }
    if (!process->loader && stop->info.si_code == SI_KERNEL &&
        (process->loader = rk_loader_find(&process->area, tracee->tid))) {
        process->loader->slot = claim_slot(link, process->pid);
    }
    RkLoader *loader = process->loader;
    struct user_regs_struct registers = stop->checkpoint.registers;
    RkLoaderSite site = rk_loader_site_at(loader, registers.rip);
    if (!loader || !loader->slot || site == RK_LOADER_NO_SITE) {
        return false;
    }
    if (stop->info.si_code != SI_KERNEL || !stop->is_held || tracee->request == PTRACE_SINGLESTEP ||
        !emulate(tracee, &registers)) {
        rk_loader_forget_libraries(loader);
        return false;
    }
    RkListState stale = site == RK_LOADER_HOOK ? RK_LIST_STALE : RK_LIST_STALE_AND_CACHED,
                before = atomic_exchange(&loader->slot->state, stale);
    if (is_wanted(link, tracee, site)) {
        // gdb reads the whole list now, except at a probe for a load.
        loader->slot->state = site == RK_LOADER_LOAD_PROBE ? before : RK_LIST_CURRENT;
        return false;
    }
    if (link->wanted == RK_LOADS_USERS && loader->is_starting_mpi) {
        mute(process, stale);
    }
    // The thread is held, so it goes on from its checkpoint if gdb dies between these two.
    rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    rk_ptrace(tracee->request, tracee->tid, 0, NULL);
    tracee->stop = (RkTraceeStop){.call = RK_NONE};
    return true;
}
