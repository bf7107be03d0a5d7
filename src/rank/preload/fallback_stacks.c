/* Compiled without vector registers, which the install stub does not save. */
#include "rank/preload/fallback_stacks.h"

#include "common/rank_interface/bare_call.h"

#include <stddef.h>
#include <sys/resource.h>

enum {
    MAX_STACKS = 4096,
    GUARD_BYTES = 4096,
    // Enough for the largest signal frame, of 11 KiB, and our handler. The program's handlers run
    // on the thread's own stack.
    STACK_BYTES = 64 * 1024,
};

// Each stack is keyed by the address of its thread's thread-local variables. No two live threads
// share that address, and the C library reuses it for later threads. So nothing has to be freed
// when a thread ends.
static struct {
    void *owner, *start;
} stacks[MAX_STACKS];

static _Thread_local void *own_stack;
static bool has_address_limit;

static void *map_stack(void)
{
    long start = rk_bare_call(SYS_mmap, 0, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
    if (start < 0) {
        return NULL;
    }
    rk_bare_call(SYS_mprotect, start, GUARD_BYTES, PROT_NONE, 0);
    return (char *)start + GUARD_BYTES; // NOLINT(performance-no-int-to-ptr)
}

static void *find_stack(void)
{
    size_t first = (uintptr_t)&own_stack / GUARD_BYTES;
    for (size_t i = first; i < first + MAX_STACKS; i++) {
        void *owner = NULL, **start = &stacks[i % MAX_STACKS].start;
        if (__atomic_compare_exchange_n(&stacks[i % MAX_STACKS].owner, &owner, &own_stack, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            owner == &own_stack) {
            *start = *start ? *start : map_stack();
            return *start;
        }
    }
    return NULL;
}

static long change_stack(const stack_t *stack, stack_t *old)
{
    return rk_bare_call(SYS_sigaltstack, (uintptr_t)stack, (uintptr_t)old, 0, 0);
}

static void set_own_stack(ucontext_t *context)
{
    own_stack = own_stack ? own_stack : find_stack();
    stack_t stack = {.ss_sp = own_stack, .ss_size = STACK_BYTES};
    // When a handler returns, the kernel goes back to the stack that is named in its context.
    if (own_stack && change_stack(&stack, NULL) == 0 && context) {
        context->uc_stack = stack;
    }
}

void rk_fallback_add_stack(ucontext_t *context)
{
    struct rlimit limit = {RLIM_INFINITY};
    rk_bare_call(SYS_prlimit64, 0, RLIMIT_AS, 0, (uintptr_t)&limit);
    has_address_limit = limit.rlim_cur != RLIM_INFINITY;
    stack_t old = {0};
    if (context) {
        old = context->uc_stack; // With SS_AUTODISARM, only this shows the program's own.
    } else {
        change_stack(NULL, &old);
    }
    if (old.ss_size == 0) {
        set_own_stack(context);
    }
}

// Under `ulimit -v`, a stack for each thread might take address space that the program needs.
void rk_fallback_start_thread(void)
{
    if (!has_address_limit) {
        set_own_stack(NULL);
    }
}

bool rk_fallback_owns_stack(const stack_t *stack)
{
    return own_stack && stack->ss_sp == own_stack;
}

void rk_fallback_remove_stack(void)
{
    stack_t old = {0};
    if (change_stack(NULL, &old) == 0 && rk_fallback_owns_stack(&old)) {
        change_stack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    }
}

// Hides our stack from the program. The C library's function only makes the system call, so it is
// not needed here.
__attribute__((visibility("default"))) int sigaltstack(const stack_t *ss, stack_t *oss)
{
    int result = (int)syscall(SYS_sigaltstack, ss, oss);
    if (result == 0 && oss && rk_fallback_owns_stack(oss)) {
        *oss = (stack_t){.ss_flags = SS_DISABLE};
    }
    if (result == 0 && ss && rk_fallback_is_installed()) {
        rk_fallback_add_stack(NULL);
    }
    return result;
}
