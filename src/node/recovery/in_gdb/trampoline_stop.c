#include "node/recovery/in_gdb/trampoline_stop.h"

#include "common/base/newer_constants.h"
#include "node/recovery/patches.h"

// gdb passes these on without a look at the thread, and timers send them far too often to step.
#define QUIET_SIGNALS                                                                              \
    (RK_SIGNAL_BIT(SIGALRM) | RK_SIGNAL_BIT(SIGVTALRM) | RK_SIGNAL_BIT(SIGPROF) |                  \
     RK_SIGNAL_BIT(SIGCHLD) | RK_SIGNAL_BIT(SIGURG) | RK_SIGNAL_BIT(SIGIO) |                       \
     RK_SIGNAL_BIT(SIGWINCH))

typedef struct {
    RkGdbTracee *tracee;
    RkStopper stopper;
    struct user_regs_struct registers;
} Thread;

static void move_to(Thread *thread, uint64_t pc)
{
    thread->registers.rip = pc;
    rk_ptrace(PTRACE_SETREGS, thread->tracee->tid, 0, &thread->registers);
}

static bool is_fault(int code, const siginfo_t *info)
{
    return (code == SIGSEGV || code == SIGBUS || code == SIGILL || code == SIGFPE) &&
           info->si_code > 0;
}

static bool is_in_filter(const RkPatch *patch, uint64_t pc)
{
    return patch && pc >= patch->start && pc < patch->moved[0].copy && pc != patch->slot;
}

// gdb then evaluates the condition itself, and reports the error.
static void leave_faulted_filter(Thread *thread, const RkPatch *patch)
{
    bool has_frame = thread->registers.rip - patch->entry >= patch->body - patch->entry;
    // Without a frame, it was the first store to the frame that has overflowed the stack.
    thread->registers.rsp += has_frame ? 0 : RK_FILTER_FRAME_BYTES;
    move_to(thread, has_frame ? patch->undecided : patch->slot);
}

// Returns the patch whose jump is at @pc, or NULL.
static const RkPatch *find_site(const RkTracedProcess *process, uint64_t pc)
{
    const RkPatch *patch = rk_patches_find_overwriting(process->patches, pc);
    return patch && patch->at_site.address == pc && rk_patch_is_present(&process->area, patch)
               ? patch
               : NULL;
}

// The only copy of several instructions is that of a call. It has faulted in pushing its return
// address, or afterwards in its jump.
static void undo_partial_copy(Thread *thread, const RkPatch *patch, const siginfo_t *info)
{
    size_t i = patch->n_moved - 1;
    while (i > 0 && patch->moved[i].copy > thread->registers.rip) {
        i--;
    }
    bool has_pushed = (uintptr_t)info->si_addr != thread->registers.rsp - sizeof(uint64_t);
    thread->registers.rsp += has_pushed ? sizeof(uint64_t) : 0;
    move_to(thread, patch->moved[i].copy);
}

// Returns false if the instruction cannot be executed.
static bool step(Thread *thread, siginfo_t *info)
{
    pid_t tid = thread->tracee->tid;
    int code = rk_ptrace(PTRACE_SINGLESTEP, tid, 0, NULL) ? rk_stopper_await(&thread->stopper) : 0;
    if (!code || !rk_ptrace(PTRACE_GETREGS, tid, 0, &thread->registers)) {
        return false;
    }
    thread->tracee->stop.is_replaced = true;
    if (code >= NSIG || !rk_ptrace(PTRACE_GETSIGINFO, tid, 0, info)) {
        return true;
    }
    if (!is_fault(code, info)) {
        thread->stopper.deferred_signals |= code == SIGTRAP ? 0 : RK_SIGNAL_BIT(code);
        return true;
    }
    uint64_t pc = thread->registers.rip;
    const RkPatch *patch = rk_patches_find_running(thread->tracee->process->patches, pc);
    if (is_in_filter(patch, pc)) {
        leave_faulted_filter(thread, patch);
        return true;
    }
    if (patch && !rk_patch_show(patch, pc)) {
        undo_partial_copy(thread, patch, info);
    }
    return false;
}

// A thread that is interrupted at a site goes through the filter too. gdb would otherwise step it
// over the breakpoint when it resumes, and a hit would be lost.
static void run_to_instruction(Thread *thread, bool is_interrupted)
{
    const RkTracedProcess *process = thread->tracee->process;
    for (size_t left = RK_MAX_TRAMPOLINE_BYTES; left > 0; left--) {
        uint64_t pc = thread->registers.rip;
        const RkPatch *patch = rk_patches_find_running(process->patches, pc);
        const RkPatch *site = patch ? NULL : find_site(process, pc);
        uint64_t shown = patch ? rk_patch_show(patch, pc) : pc;
        if (site) {
            move_to(thread, is_interrupted ? site->entry : site->slot);
        } else if (patch && shown && !rk_patch_overwrites(patch, shown)) {
            move_to(thread, shown); // As the jump back would do.
        } else if (shown || !step(thread, &(siginfo_t){0})) {
            return;
        }
    }
}

// If the filter has found a hit, gdb learns of that first, and gets its SIGSTOP afterwards.
static void report_hit_first(Thread *thread)
{
    RkGdbTracee *tracee = thread->tracee;
    const RkPatch *patch = rk_patches_find_running(tracee->process->patches, thread->registers.rip);
    uint8_t byte = 0;
    siginfo_t info = {0};
    while (patch && thread->registers.rip == patch->slot &&
           rk_area_read(&tracee->process->area, patch->slot, &byte, 1) && byte == RK_INT3 &&
           step(thread, &info)) {
        if (info.si_signo == SIGTRAP) {
            tracee->stop = (RkTraceeStop){SIGTRAP, .info = info, .call = RK_NONE};
            thread->stopper.deferred_signals |= RK_SIGNAL_BIT(SIGSTOP);
        }
    }
}

// Replaces one entry among the block's faulted threads.
static void replace_faulted(const RkTracedProcess *process, pid_t old, pid_t new)
{
    for (size_t i = 0; process->block && i < RK_MAX_FAULTED; i++) {
        if (process->block->faulted[i] == old) {
            process->block->faulted[i] = new;
            return;
        }
    }
}

bool rk_trampoline_stop_settle(RkGdbTracee *tracee)
{
    const RkTraceeStop *stop = &tracee->stop;
    Thread thread = {tracee, rk_tracee_stopper(tracee)};
    replace_faulted(tracee->process, tracee->tid, 0);
    if (tracee->process->patches->len == 0 ||
        (stop->code == SIGTRAP && stop->info.si_code == SI_KERNEL) ||
        !rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &thread.registers)) {
        return true;
    }
    uint64_t pc = thread.registers.rip;
    const RkPatch *patch = rk_patches_find_running(tracee->process->patches, pc);
    bool is_trap = stop->code == SIGTRAP && stop->info.si_code > 0;
    if (is_in_filter(patch, pc) && is_fault(stop->code, &stop->info)) {
        leave_faulted_filter(&thread, patch);
        return false;
    }
    if (is_in_filter(patch, pc) && is_trap && stop->info.si_code == TRAP_HWBKPT) {
        return false; // The filter has read a variable that is watched.
    }
    if (patch && pc == patch->moved[0].copy && is_fault(stop->code, &stop->info)) {
        replace_faulted(tracee->process, 0, tracee->tid);
    }
    if (patch && pc == patch->relay) {
        move_to(&thread, patch->entry); // The relay is gone once the patch is taken out.
    }
    if (RK_SIGNAL_BIT(stop->code) & QUIET_SIGNALS && tracee->request != PTRACE_SINGLESTEP) {
        return true;
    }
    run_to_instruction(&thread, !is_trap && tracee->request != PTRACE_SINGLESTEP);
    if (stop->code == SIGSTOP && stop->is_replaced) {
        report_hit_first(&thread);
    }
    rk_stopper_finish(&thread.stopper);
    return true;
}

void rk_trampoline_stop_prepare_step(const RkGdbTracee *tracee)
{
    const RkTracedProcess *process = tracee->process;
    struct user_regs_struct registers;
    if (process->patches->len == 0 || !rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        return;
    }
    uint64_t pc = registers.rip;
    const RkPatch *patch = rk_patches_find_running(process->patches, pc);
    if (!patch && (patch = rk_patches_find_overwriting(process->patches, pc)) &&
        rk_patch_is_present(&process->area, patch)) {
        registers.rip = rk_patch_locate(patch, pc);
    }
    uint8_t byte;
    if (patch && registers.rip == patch->slot &&
        rk_area_read(&process->area, patch->slot, &byte, 1) && byte != RK_INT3) {
        registers.rip = patch->moved[0].copy;
    }
    if (registers.rip != pc) {
        rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    }
}
