#include "node/recovery/in_gdb/float_traps.h"

#include "common/base/scoped.h"
#include "node/recovery/float_masks.h"
#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/float_returns.h"
#include "node/recovery/in_gdb/patch_view.h"

#include <elf.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    WATCHPOINT_HITS = 0xf, // In the debug status register.
};

G_STATIC_ASSERT(sizeof(RkFloatFault) <= RK_FLOAT_PORT_STRIDE);

// Another thread may have passed its masks on to this one, or the program may have saved them once.
static unsigned find_borrowed(const RkGdbTracee *tracee)
{
    return tracee->floats.unmasked | tracee->process->floats.borrowed;
}

static void set_borrowed(RkTracedProcess *process, uint64_t exceptions)
{
    if (exceptions != process->floats.borrowed) {
        process->floats.borrowed = exceptions;
        rk_area_write(&process->area, RK_AREA_AT(&process->area, borrowed_exceptions), &exceptions,
                      sizeof exceptions);
    }
}

static void mask(RkGdbTracee *tracee)
{
    rk_float_masks_restore(tracee->tid, find_borrowed(tracee));
    tracee->floats.unmasked = 0;
}

static void unmask(RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    RkProcessFloats *floats = &process->floats;
    struct user_fpregs_struct unit;
    if (!rk_ptrace(PTRACE_GETFPREGS, tracee->tid, 0, &unit)) {
        return;
    }
    floats->programs |= rk_float_unmasked_for_sse(unit.mxcsr, unit.cwd) & ~find_borrowed(tracee);
    unsigned exceptions =
        floats->wanted & ~floats->programs & unit.mxcsr >> RK_MXCSR_MASK_SHIFT & unit.cwd;
    set_borrowed(process, (floats->borrowed | exceptions) & ~floats->programs);
    if (exceptions) {
        tracee->floats.unmasked |= exceptions;
        unit.mxcsr &= ~(exceptions << RK_MXCSR_MASK_SHIFT);
        rk_ptrace(PTRACE_SETFPREGS, tracee->tid, 0, &unit);
    }
}

bool rk_float_traps_serve(const RkTracees *tracees, RkTracedProcess *process, const void *bytes,
                          size_t size)
{
    RkFloatOrder order;
    if (size != sizeof order || !process || !process->area.address) {
        return false;
    }
    RkProcessFloats *floats = &process->floats;
    memcpy(&order, bytes, sizeof order);
    floats->wanted = order.exceptions & RK_FLOAT_CATCHABLE;
    if (order.passed.pc) {
        floats->passed[floats->n_passed++ % RK_MAX_PASSED_PCS] = order.passed;
    }
    if (!floats->wanted) {
        rk_float_returns_remove_all(process);
    } else if (order.masking_return) {
        rk_float_returns_add(process, order.masking_return);
    }
    RK_FOREACH (RkGdbTracee, tracee, tracees->threads) {
        if (tracee->process != process || !floats->wanted || !tracee->stop.is_for_signal) {
            continue;
        }
        if (!floats->has_handler) {
            rk_checkpoint_check_handler(tracee);
        }
        rk_checkpoint_unblock_trap(tracee);
    }
    return true;
}

bool rk_float_traps_read(const RkTracees *tracees, uint64_t address, void *bytes, size_t size)
{
    const RkGdbTracee *tracee =
        rk_tracees_find(tracees, (pid_t)((address - RK_FLOAT_PORT) / RK_FLOAT_PORT_STRIDE));
    if (!tracee || size != sizeof(RkFloatFault) || tracee->floats.fault.n_faulty == 0) {
        return false;
    }
    memcpy(bytes, &tracee->floats.fault, size);
    return true;
}

bool rk_float_traps_end_step(RkGdbTracee *tracee)
{
    const RkTraceeStop *stop = &tracee->stop;
    RkThreadFloats *floats = &tracee->floats;
    bool has_ended =
        floats->is_stepping && stop->code == SIGTRAP && stop->info.si_code == TRAP_TRACE;
    floats->is_stepping = false;
    if (!has_ended) {
        return false;
    }
    floats->undone = (RkFloatSite){0};
    uint64_t status = 0;
    rk_ptrace(PTRACE_PEEKUSER, tracee->tid, offsetof(struct user, u_debugreg[6]), &status);
    return tracee->request != PTRACE_SINGLESTEP && !(status & WATCHPOINT_HITS);
}

// The instruction may run as a copy, of gdb's or in a trampoline.
static RkFloatSite find_site(const RkGdbTracee *tracee, const struct user_regs_struct *registers)
{
    return (RkFloatSite){tracee->step_index != RK_NONE
                             ? tracee->step.original
                             : rk_patch_view_show_pc(tracee, registers->rip),
                         registers->rsp};
}

static bool is_undone(const RkGdbTracee *tracee, const struct user_regs_struct *registers)
{
    RkFloatSite site = find_site(tracee, registers);
    return site.pc == tracee->floats.undone.pc && site.sp == tracee->floats.undone.sp;
}

static bool is_passed(const RkTracedProcess *process, RkFloatSite site)
{
    const RkProcessFloats *floats = &process->floats;
    for (size_t i = 0; i < MIN(floats->n_passed, RK_MAX_PASSED_PCS); i++) {
        const RkFloatPlace *place = &floats->passed[i];
        if (place->pc == site.pc &&
            (!place->caller || place->caller == rk_area_read_word(&process->area, site.sp))) {
            return true;
        }
    }
    return false;
}

static bool read_memory(uint64_t address, void *bytes, size_t size, void *area)
{
    return rk_area_read(area, address, bytes, size);
}

static RkFloatFault find_fault(const RkGdbTracee *tracee, const struct user_regs_struct *r,
                               const struct user_fpregs_struct *unit)
{
    RkTracedProcess *process = tracee->process;
    uint8_t code[RK_FLOAT_CODE_BYTES] = {0};
    if (pread(process->area.memory, code, RK_MAX_INSTRUCTION_BYTES, (off_t)r->rip) <= 0 ||
        !rk_float_code_is_arithmetic(code)) {
        return (RkFloatFault){0};
    }
    RkFloatState state = {{r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi, r->r8,
                           r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15},
                          r->rip,
                          r->fs_base,
                          r->gs_base,
                          .read = read_memory,
                          .data = &process->area};
    uint8_t saved[RK_MAX_XSTATE_BYTES];
    struct iovec xstate = {saved, sizeof saved};
    if (rk_ptrace(PTRACE_GETREGSET, tracee->tid, NT_X86_XSTATE, &xstate)) {
        rk_float_state_load(&state, saved, xstate.iov_len);
    } else {
        rk_float_state_load(&state, (const uint8_t *)unit, sizeof *unit);
    }
    unsigned ours = find_borrowed(tracee) & rk_float_unmasked_for_sse(unit->mxcsr, unit->cwd);
    return rk_float_fault_find(code, &state, process->floats.wanted & ours);
}

// The flags are sticky, so the trap may yet be for an exception that the program has unmasked. The
// single step then raises that one again.
static bool may_be_our_trap(const RkGdbTracee *tracee, struct user_fpregs_struct *unit)
{
    const RkTraceeStop *stop = &tracee->stop;
    return stop->code == SIGFPE && stop->info.si_code >= FPE_FLTDIV &&
           stop->info.si_code <= FPE_FLTINV && rk_ptrace(PTRACE_GETFPREGS, tracee->tid, 0, unit) &&
           find_borrowed(tracee) & rk_float_unmasked_for_sse(unit->mxcsr, unit->cwd) & unit->mxcsr;
}

bool rk_float_traps_take_signal(RkGdbTracee *tracee)
{
    RkThreadFloats *floats = &tracee->floats;
    struct user_fpregs_struct unit;
    struct user_regs_struct registers;
    if (!may_be_our_trap(tracee, &unit) || !rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        return true;
    }
    // The handler could not tell this signal from the program's once the exceptions are masked.
    rk_tracee_collect(tracee);
    RkFloatSite site = find_site(tracee, &registers);
    bool is_new = !is_undone(tracee, &registers) && !is_passed(tracee->process, site);
    floats->fault = is_new ? find_fault(tracee, &registers, &unit) : (RkFloatFault){0};
    floats->undone = site;
    if (floats->fault.n_faulty == 0) {
        return false;
    }
    // gdb before 14 does not give back the register that it has borrowed for a displaced step.
    if (tracee->step_index != RK_NONE && tracee->step.scratch_register >= 0) {
        memcpy((uint64_t *)&registers + tracee->step.scratch_register, &tracee->step.scratch_value,
               sizeof(uint64_t));
        rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    }
    tracee->stop.info.si_errno = tracee->tid;
    tracee->stop.is_replaced = tracee->stop.is_float_trap = floats->is_signal_ours = true;
    return true;
}

void rk_float_traps_take_stop(RkGdbTracee *tracee)
{
    if (tracee->stop.code == SIGFPE && !tracee->stop.is_float_trap) {
        tracee->floats.is_signal_ours = false;
    }
    tracee->floats.is_stepping = false;
    mask(tracee);
}

static bool is_calling(const RkGdbTracee *tracee)
{
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        if (tracee->process->calls[i].tid == tracee->tid && tracee->process->calls[i].is_running) {
            return true;
        }
    }
    return false;
}

int rk_float_traps_choose_signal(RkGdbTracee *tracee, int number)
{
    if (number != SIGFPE) {
        return number;
    }
    // gdb keeps the signal across a call of a function, so this may be a later stop.
    if (tracee->floats.is_signal_ours) {
        tracee->floats.is_signal_ours = false;
        return 0;
    }
    // The program's own signal goes straight to its own action, as if we had never been here.
    RkTracedProcess *process = tracee->process;
    RkInjection injection;
    if (process->floats.has_handler && tracee->stop.is_for_signal &&
        rk_checkpoint_begin_injection(tracee, &injection)) {
        rk_area_remove_float_handler(&process->area, &injection);
        rk_checkpoint_end_injection(tracee, &injection);
        process->floats.has_handler = false;
    }
    return number;
}

void rk_float_traps_prepare(RkGdbTracee *tracee, int number)
{
    RkThreadFloats *floats = &tracee->floats;
    struct user_regs_struct registers;
    // A function that gdb calls is no part of the program's run.
    if (is_calling(tracee)) {
        mask(tracee);
        return;
    }
    // With a signal the thread enters its handler first, and traps again afterwards.
    if (floats->undone.pc && !number && rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        if (is_undone(tracee, &registers)) {
            mask(tracee);
            floats->is_stepping = true;
            floats->is_signal_ours = false;
            return;
        }
        if (tracee->stop.is_float_trap) {
            floats->undone = (RkFloatSite){0}; // The user has moved the thread, as by `jump`.
        }
    }
    if (tracee->process->floats.wanted) {
        unmask(tracee);
    }
}
