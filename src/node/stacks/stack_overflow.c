#include "node/stacks/stack_overflow.h"

#include "common/base/text.h"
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

static char *describe_sizes(const RkFault *fault, const RkMapping *stack,
                            const RkSnapshot *snapshot)
{
    uint64_t lowest = MIN(rk_registers_sp(&fault->registers), (uintptr_t)fault->signal.si_addr);
    g_autofree char *needed = rk_text_bytes((int64_t)(stack->end - lowest));
    if (snapshot->core_path && fault->tid == snapshot->pid) {
        return g_strdup_printf("it needs %s", needed); // A core does not hold `ulimit -s`.
    }
    struct rlimit limit = {stack->end - stack->start};
    if (g_strcmp0(stack->path, "[stack]") == 0) {
        prlimit(snapshot->pid, RLIMIT_STACK, NULL, &limit);
    }
    if (limit.rlim_cur == RLIM_INFINITY) {
        return g_strdup_printf("it needs %s, and there is no limit, but no room either", needed);
    }
    g_autofree char *allowed = rk_text_bytes((int64_t)limit.rlim_cur);
    return g_str_equal(needed, allowed)
               ? g_strdup_printf("the limit is %s", allowed)
               : g_strdup_printf("it needs %s, and the limit is %s", needed, allowed);
}

void rk_failure_explain_overflow(RkFailure *failure, const RkFault *fault, RkModuleCache *modules,
                                 const RkSnapshot *snapshot)
{
    const RkMapping *stack = find_overrun_stack(fault, modules, snapshot);
    if (!stack) {
        return;
    }
    g_autofree char *sizes = describe_sizes(fault, stack, snapshot);
    failure->kind = RK_VERDICT_STACK_OVERFLOW;
    failure->text = rk_text_intern_printf(
        "died of a stack overflow (%s; %s at address 0x%" G_GINT64_MODIFIER "x)", sizes,
        failure->signal, failure->address);
    failure->advice = rk_text_intern_printf(
        "Look for endless recursion or a large local array, or raise the limit with %s.",
        fault->tid == snapshot->pid ? "`ulimit -s`"
                                    : "OMP_STACKSIZE or pthread_attr_setstacksize()");
}
