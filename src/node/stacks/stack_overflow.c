#include "node/stacks/stack_overflow.h"

#include "node/symbols/unwind.h"

#include <sys/resource.h>

enum {
    PROBE_BYTES = 64 * 1024, // How far below the stack pointer a function may first write.
};

// Returns the stack that @fault ran off, or NULL.
static const RkMapping *find_overrun_stack(const RkFault *fault, RkModuleCache *modules,
                                           const RkSnapshot *snapshot)
{
    uint64_t address = (uintptr_t)fault->signal.si_addr, sp = rk_registers_sp(&fault->registers);
    if (fault->signal.si_signo != SIGSEGV || fault->signal.si_code <= 0 ||
        address + PROBE_BYTES < sp) {
        return NULL;
    }
    // A huge frame can put the stack pointer anywhere. The outer frames show which is the stack.
    RkUnwinder unwinder = rk_unwinder_start(modules, snapshot, &fault->registers);
    uint64_t outer_sp = sp;
    while (rk_unwinder_step(&unwinder) && !unwinder.frame.signal) {
        outer_sp = rk_registers_sp(&unwinder.frame.registers);
    }
    const RkMapping *stack = rk_maps_find(snapshot->maps, outer_sp);
    return stack && address < stack->start && sp < stack->start + PROBE_BYTES ? stack : NULL;
}

// Returns it as RkEnding has it.
static int64_t find_limit(const RkFault *fault, const RkMapping *stack, const RkSnapshot *snapshot)
{
    if (snapshot->core_path && fault->tid == snapshot->pid) {
        return 0; // A core does not hold `ulimit -s`.
    }
    struct rlimit limit = {stack->end - stack->start};
    if (g_strcmp0(stack->path, "[stack]") == 0) {
        prlimit(snapshot->pid, RLIMIT_STACK, NULL, &limit);
    }
    return limit.rlim_cur == RLIM_INFINITY ? -1 : (int64_t)limit.rlim_cur;
}

void rk_failure_explain_overflow(RkFailure *failure, const RkFault *fault, RkModuleCache *modules,
                                 const RkSnapshot *snapshot)
{
    const RkMapping *stack = find_overrun_stack(fault, modules, snapshot);
    if (!stack) {
        return;
    }
    uint64_t lowest = MIN(rk_registers_sp(&fault->registers), (uintptr_t)fault->signal.si_addr);
    failure->kind = RK_VERDICT_STACK_OVERFLOW;
    failure->ending.kind = RK_ENDING_STACK_OVERFLOW;
    failure->ending.stack_bytes = (int64_t)(stack->end - lowest);
    failure->ending.stack_limit = find_limit(fault, stack, snapshot);
    failure->ending.in_main_thread = fault->tid == snapshot->pid;
}
