#include "node/reverse/runner.h"

#include "common/base/scoped.h"
#include "node/patcher/assembler.h"
#include "node/reverse/clocks.h"
#include "node/reverse/floats.h"
#include "node/target/proc.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

enum {
    CHECK_US = 10000,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    // A string instruction may report a watched word this far after it has passed that.
    MAX_TRAP_DELAY_BYTES = 1 << 16,
};

typedef struct {
    RkRunner *runner;
    RkCopy *copy;
    const RkRunOrder *order;
    int request;
    bool is_single;   // It ends after one instruction.
    RkTraps inserted; // Its breakpoints are in the code while saved_code is set.
    GArray *saved_code;
    RkLandmark *landmark; // If its jump is in the code.
    RkUserRegisters before_launch;
    uint64_t values[RK_N_DEBUG_REGISTERS];
    bool is_in_call, has_asked_to_stop;
    RkRunResult result;
} Run;

static void check_clock(Run *run)
{
    RkRunner *runner = run->runner;
    int64_t now_us = g_get_monotonic_time(), until_ns = run->order->until_cpu_ns;
    if (now_us < runner->next_check_us || run->has_asked_to_stop) {
        return;
    }
    runner->next_check_us = now_us + CHECK_US;
    runner->was_interrupted |= runner->is_interrupted(runner->data);
    // A SIGSTOP could cut a write short, so a checkpoint waits for the end of a system call.
    if (runner->was_interrupted ||
        (until_ns && !run->is_in_call && rk_copy_cpu_ns(run->copy) >= until_ns)) {
        rk_copy_send(run->copy, SIGSTOP);
        run->has_asked_to_stop = true;
    }
}

static void await(Run *run)
{
    check_clock(run);
    while (!rk_copy_try_wait(run->copy)) {
        check_clock(run);
    }
}

// The timer is started by the process itself, since the stub's own delays are a thousand times
// longer than the shortest slice. Its signal is SIGSTOP, which no program blocks.
static void launch_slice(Run *run)
{
    RkCopy *copy = run->copy;
    uint64_t text = copy->areas[0] + RK_AREA_TEXT, launch = copy->areas[0] + RK_AREA_LAUNCH;
    struct {
        struct sigevent event;
        struct itimerspec time;
        int timer;
    } data = {{.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGSTOP},
              {.it_value = {copy->slice_ns / 1000000000, copy->slice_ns % 1000000000}}};
    copy->slice_ns = 0;
    rk_copy_write(copy, text, &data, sizeof data);
    rk_copy_call(copy, SYS_timer_create,
                 (uint64_t[6]){CLOCK_MONOTONIC, text, text + offsetof(typeof(data), timer)});
    rk_copy_read(copy, text, &data, sizeof data);

    RkUserRegisters *now = &copy->registers, former = run->before_launch = *now;
    g_auto(RkAssembler) code = rk_assembler_new(launch);
    RK_EMIT(&code, SYSCALL);
    const uint64_t restored[][2] = {{0, former.rax}, {1, former.rcx}, {2, former.rdx},
                                    {6, former.rsi}, {7, former.rdi}, {10, former.r10},
                                    {11, former.r11}};
    for (size_t i = 0; i < G_N_ELEMENTS(restored); i++) {
        RK_EMIT(&code, MOV, rk_register(ZYDIS_REGISTER_RAX + restored[i][0]),
                rk_immediate((int64_t)restored[i][1]));
    }
    RK_EMIT(&code, JMP, rk_memory(ZYDIS_REGISTER_RIP, 0, sizeof former.rip));
    rk_assembler_add_bytes(&code, &former.rip, sizeof former.rip);
    rk_copy_write(copy, launch, code.code->data, code.code->len);
    now->rip = launch;
    now->rax = SYS_timer_settime;
    now->rdi = data.timer;
    now->rsi = now->r10 = 0;
    now->rdx = text + offsetof(typeof(data), time);
    rk_copy_store_registers(copy);
}

static bool is_launching(const RkCopy *copy)
{
    return copy->registers.rip - (copy->areas[0] + RK_AREA_LAUNCH) <
           RK_AREA_TRAMPOLINE - RK_AREA_LAUNCH;
}

static bool overlaps_breakpoint(const RkMovableCode *code, const RkTraps *traps)
{
    RK_FOREACH_VALUE (const uint64_t, address, traps->breakpoints) {
        if (*address - code->address < code->size) {
            return true;
        }
    }
    return false;
}

// Chooses how the process is resumed, and puts the traps in.
static void prepare(Run *run)
{
    RkCopy *copy = run->copy;
    const RkRunOrder *order = run->order;
    uint64_t pc = copy->registers.rip;
    const RkMovableCode *code = order->landmark ? rk_landmark_code(order->landmark) : NULL;
    run->is_single |= order->is_step || rk_traps_has_breakpoint(order->traps, pc) ||
                      (code && pc - code->address < MAX(code->size, 1));
    run->inserted = run->is_single ? rk_traps_new() : rk_traps_copy(order->traps);
    run->request = PTRACE_SYSCALL;
    if (run->is_single) {
        RkDecoded next = copy->signal.si_signo ? (RkDecoded){0} : rk_code_decode(copy, pc);
        g_array_append_vals(run->inserted.breakpoints, &(uint64_t){pc + next.size},
                            next.is_repeated);
        run->request = next.is_repeated || next.is_system_call ? PTRACE_SYSCALL : PTRACE_SINGLESTEP;
    } else if (code && code->size && !overlaps_breakpoint(code, order->traps)) {
        run->landmark = order->landmark;
    } else if (code) {
        g_array_append_val(run->inserted.breakpoints, code->address);
    }
    run->saved_code = rk_traps_write_code(&run->inserted, copy);
    if (run->landmark) {
        rk_landmark_insert(run->landmark, copy);
    }
    if (!run->is_single && copy->slice_ns && !copy->signal.si_signo) {
        launch_slice(run);
        // A stop at the timer's own system call would use up the slice.
        run->request = copy->n_calls == order->until_call ? PTRACE_CONT : PTRACE_SYSCALL;
    }
}

// Returns whether the stop was caused by the landmark's own code.
static bool take_traps_out(Run *run)
{
    if (run->saved_code) {
        rk_traps_restore_code(g_steal_pointer(&run->saved_code), run->copy);
    }
    if (is_launching(run->copy)) {
        run->copy->registers = run->before_launch;
        rk_copy_store_registers(run->copy);
    }
    return run->landmark && rk_landmark_remove(g_steal_pointer(&run->landmark), run->copy);
}

// Returns false if the call was interrupted, and has yet to be made.
static bool make_call(Run *run)
{
    RkCopy *copy = run->copy;
    bool is_logged = !run->order->is_unlogged,
         can_restart = copy->registers.orig_rax != SYS_rt_sigreturn;
    if (is_logged) {
        rk_system_calls_begin(run->runner->calls, copy);
    }
    run->is_in_call = true;
    ptrace(PTRACE_SYSCALL, copy->pid, NULL, NULL);
    await(run);
    run->is_in_call = false;
    if (copy->has_ended || (can_restart && rk_copy_rewind_call(copy))) {
        return false;
    }
    if (is_logged && !rk_system_calls_record(run->runner->calls, copy)) {
        run->result.end = RK_RAN_PAST_UNIQUE;
    }
    return true;
}

// These take a stop, and return whether the run is over.

static bool take_call(Run *run)
{
    RkCopy *copy = run->copy;
    const RkRunOrder *order = run->order;
    RkRunResult *result = &run->result;
    RkSystemCallKind kind = rk_system_call_kind(copy);
    bool is_wanted = run->has_asked_to_stop || copy->n_calls == order->until_call;
    if (is_wanted || kind == RK_SYSTEM_CALL_THREAD || kind == RK_SYSTEM_CALL_LAST) {
        rk_system_call_cancel(copy);
        copy->is_due |= run->has_asked_to_stop;
        *result = (RkRunResult){is_wanted                       ? RK_RAN_TO_CALL
                                : kind == RK_SYSTEM_CALL_THREAD ? RK_RAN_TO_THREAD
                                                                : RK_RAN_TO_LAST};
        return true;
    }
    if (kind == RK_SYSTEM_CALL_LAYOUT) {
        take_traps_out(run);
    }
    if (copy != copy->rank && !order->is_unlogged) {
        result->end = rk_system_calls_repeat(run->runner->calls, copy) ? RK_RAN_ON : RK_RAN_ASTRAY;
    } else if (!make_call(run)) {
        *result = (RkRunResult){RK_RAN_TO_CALL};
        return true;
    }
    result->hits = rk_traps_read_values(order->traps, copy, run->values);
    return run->is_single || kind == RK_SYSTEM_CALL_LAYOUT || result->end || result->hits ||
           copy->n_calls == order->until_call;
}

static bool is_inside_repetition(const Run *run, unsigned hits)
{
    const RkUserRegisters *registers = &run->copy->registers;
    const RkWatchedWord *word = &run->order->traps->watches[__builtin_ctz(hits)];
    return (registers->rdi - word->address - 1 < MAX_TRAP_DELAY_BYTES ||
            (word->is_for_access && registers->rsi - word->address - 1 < MAX_TRAP_DELAY_BYTES)) &&
           rk_code_decode(run->copy, registers->rip).is_repeated;
}

static bool take_debug_trap(Run *run)
{
    const RkTraps *traps = run->order->traps;
    unsigned fired = traps->n_watches ? rk_traps_read_hits(run->copy->pid) : 0, hits = 0;
    for (size_t i = 0; i < traps->n_watches; i++) {
        hits |= traps->watches[i].is_for_access ? fired & 1U << i : 0;
    }
    hits |= rk_traps_read_values(traps, run->copy, run->values);
    run->result.hits |= hits;
    if (run->is_single || !hits) {
        return run->request == PTRACE_SINGLESTEP;
    }
    if (take_traps_out(run)) {
        run->result.hits = 0;
    } else if (is_inside_repetition(run, hits)) {
        rk_traps_clear(&run->inserted);
        run->is_single = true;
        prepare(run);
        return false;
    }
    return true;
}

static bool is_fault(const siginfo_t *info)
{
    int number = info->si_signo;
    return info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                                 number == SIGILL || number == SIGTRAP);
}

static bool has_no_effect(const RkCopy *rank, int number)
{
    uint64_t harmless = rk_signal_bit(SIGCHLD) | rk_signal_bit(SIGWINCH) | rk_signal_bit(SIGCONT) |
                        rk_signal_bit(SIGURG) | rk_proc_status_mask(rank->pid, "SigIgn");
    return harmless & ~rk_proc_status_mask(rank->pid, "SigCgt") & rk_signal_bit(number);
}

static bool take_signal(Run *run, siginfo_t info)
{
    RkCopy *copy = run->copy;
    if (copy->own_signals & rk_signal_bit(info.si_signo)) {
        copy->own_signals &= ~rk_signal_bit(info.si_signo);
        info.si_code = SI_TKILL;
        info.si_pid = copy->rank->pid;
    } else if (!is_fault(&info)) {
        if (copy != copy->rank || has_no_effect(copy, info.si_signo)) {
            return false;
        }
        run->result.end = RK_RAN_TO_OUTSIDE;
    }
    // The trampoline has read a word that is not mapped any more.
    if (take_traps_out(run) && info.si_signo == SIGSEGV) {
        return true;
    }
    // An int3 or a raise() that is meant for the debugger is never delivered.
    copy->signal = info.si_signo == SIGTRAP ? (siginfo_t){0} : info;
    run->result.end = run->result.end ? run->result.end : RK_RAN_TO_SIGNAL;
    run->result.has_moved = info.si_signo == SIGTRAP && info.si_code == SI_KERNEL;
    return true;
}

// Returns whether it is caught. Otherwise the process has stopped again, as a rule after a step.
static bool take_float_trap(Run *run)
{
    RkCopy *copy = run->copy;
    bool is_new = !copy->is_at_float_trap && !run->order->is_unlogged;
    unsigned raised =
        is_new ? rk_floats_find_raised(copy, copy->pid, run->order->traps->exceptions) : 0;
    if (raised) {
        run->result = (RkRunResult){RK_RAN_ON, .exceptions = raised};
        return true;
    }
    copy->status = rk_floats_pass(copy, copy->pid);
    copy->has_ended = !WIFSTOPPED(copy->status);
    ptrace(PTRACE_GETREGS, copy->pid, NULL, &copy->registers);
    return copy->has_ended;
}

static bool take_stop(Run *run)
{
    RkCopy *copy = run->copy;
    if (rk_floats_is_trap(copy, copy->pid, copy->status) && take_float_trap(run)) {
        return true;
    }
    int number = WSTOPSIG(copy->status);
    if (number == SYSTEM_CALL_STOP) {
        return !is_launching(copy) && take_call(run);
    }
    if (number == SIGSTOP) {
        copy->is_due = true;
        run->has_asked_to_stop = false;
        return !run->is_single;
    }
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, copy->pid, NULL, &info);
    if (number == SIGSEGV && info.si_code == SI_KERNEL && rk_clocks_take_fault(copy)) {
        return run->is_single;
    }
    uint64_t trap = copy->registers.rip - 1;
    if (number != SIGTRAP || info.si_code <= 0) {
        return take_signal(run, info);
    }
    if (info.si_code != SI_KERNEL) {
        return take_debug_trap(run);
    }
    if (rk_traps_has_breakpoint(&run->inserted, trap)) {
        copy->registers.rip = trap;
        rk_copy_store_registers(copy);
        return true;
    }
    return rk_copy_is_in_area(copy, trap) || take_signal(run, info);
}

RkRunResult rk_runner_run(RkRunner *runner, RkCopy *copy, const RkRunOrder *order)
{
    Run run = {runner, copy, order, .is_single = copy->is_at_float_trap,
               .result = {RK_RAN_ON, true}};
    if (!rk_traps_set_debug_registers(order->traps, copy->pid, copy->watched,
                                      &copy->debug_control)) {
        return (RkRunResult){RK_RAN_ASTRAY};
    }
    rk_traps_read_values(order->traps, copy, run.values);
    prepare(&run);
    do {
        rk_copy_resume(copy, run.request);
        await(&run);
    } while (!copy->has_ended && !take_stop(&run));
    take_traps_out(&run);
    rk_traps_clear(&run.inserted);
    copy->is_at_float_trap = run.result.exceptions != 0;
    return copy->has_ended ? (RkRunResult){RK_RAN_OUT} : run.result;
}
