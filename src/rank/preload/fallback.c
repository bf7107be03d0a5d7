/* Compiled without vector registers, which the install stub does not save. */
#include "rank/preload/fallback.h"

#include "common/rank_interface/bare_call.h"
#include "common/rank_interface/signal_set.h"
#include "rank/preload/fallback_stacks.h"
#include "rank/preload/link.h"
#include "rank/preload/signal_frame.h"

// No program can catch the first two, and the others are the C library's own.
#define UNTOUCHED_SIGNALS                                                                          \
    (RK_SIGNAL_BIT(SIGKILL) | RK_SIGNAL_BIT(SIGSTOP) | RK_SIGNAL_BIT(32) | RK_SIGNAL_BIT(33))

// All signals whose default action ends the process.
#define FATAL_SIGNALS                                                                              \
    ~(RK_SIGNAL_BIT(SIGSTOP) | RK_SIGNAL_BIT(SIGTSTP) | RK_SIGNAL_BIT(SIGTTIN) |                   \
      RK_SIGNAL_BIT(SIGTTOU) | RK_SIGNAL_BIT(SIGCONT) | RK_SIGNAL_BIT(SIGCHLD) |                   \
      RK_SIGNAL_BIT(SIGURG) | RK_SIGNAL_BIT(SIGWINCH))

// These are logged even where the program handles them, since its handler may then exit.
#define LOGGED_SIGNALS                                                                             \
    (RK_SIGNAL_BIT(SIGSEGV) | RK_SIGNAL_BIT(SIGBUS) | RK_SIGNAL_BIT(SIGFPE) |                      \
     RK_SIGNAL_BIT(SIGILL) | RK_SIGNAL_BIT(SIGTRAP) | RK_SIGNAL_BIT(SIGSYS) |                      \
     RK_SIGNAL_BIT(SIGABRT) | RK_SIGNAL_BIT(SIGTERM))

// A worker process has our handler for these only.
#define WORKER_SIGNALS                                                                             \
    (RK_SIGNAL_BIT(SIGSEGV) | RK_SIGNAL_BIT(SIGBUS) | RK_SIGNAL_BIT(SIGFPE) |                      \
     RK_SIGNAL_BIT(SIGILL) | RK_SIGNAL_BIT(SIGABRT))

enum {
    N_SIGNALS = 64,
    HAS_RESTORER = 0x4000000, // The kernel's SA_RESTORER.
    PROBE_BYTES = 64 * 1024,  // How far below the stack pointer a function may first write.
    PAGE_BYTES = 4096,
};

// The kernel's struct sigaction.
typedef struct {
    union {
        sighandler_t simple;
        RkHandler *handler;
    };
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} Action;

static Action programs_actions[N_SIGNALS + 1]; // For the signals that have our handler.
static void (*libc_restorer)(void);            // The only one that unwinders recognise.
static long worker_pid;

// The name is exported so that Rankle can leave this frame out of the stacks that it shows.
__attribute__((visibility("protected"))) RkHandler rk_fallback_handle_signal;

static void change_action(int number, const Action *action, Action *old)
{
    rk_bare_call(SYS_rt_sigaction, number, (uintptr_t)action, (uintptr_t)old, sizeof old->mask);
}

// False in a child of vfork(), which shares variables but not signal actions.
static bool is_watched_here(int number)
{
    return rk_fallback_is_installed_here() ||
           (worker_pid && WORKER_SIGNALS & RK_SIGNAL_BIT(number) &&
            worker_pid == rk_bare_call(SYS_getpid, 0, 0, 0, 0));
}

static void mark_default(int number, bool is_default)
{
    if (is_default) {
        __atomic_or_fetch(&rk_fallback.header.default_signals, RK_SIGNAL_BIT(number),
                          __ATOMIC_RELAXED);
    } else {
        __atomic_and_fetch(&rk_fallback.header.default_signals, ~RK_SIGNAL_BIT(number),
                           __ATOMIC_RELAXED);
    }
}

// Returns false if another thread has set the action meanwhile.
static bool try_to_cover(int number)
{
    Action action = {0}, replaced = {0};
    change_action(number, NULL, &action);
    if (action.handler == rk_fallback_handle_signal) {
        return true;
    }
    bool is_default = action.simple == SIG_DFL && FATAL_SIGNALS & RK_SIGNAL_BIT(number);
    mark_default(number, is_default);
    // A handler with SA_ONSTACK needs covering too: the kernel would run it on our alternate stack,
    // where without Rankle the thread has none.
    bool has_handler = action.simple != SIG_DFL && action.simple != SIG_IGN;
    if (!is_default &&
        !(has_handler && (LOGGED_SIGNALS & RK_SIGNAL_BIT(number) || action.flags & SA_ONSTACK))) {
        return true;
    }
    programs_actions[number] = action;
    Action ours = is_default
                      ? (Action){.flags = SA_RESTART | HAS_RESTORER, libc_restorer, UINT64_MAX}
                      : action;
    ours.handler = rk_fallback_handle_signal;
    ours.flags |= SA_SIGINFO | (number == SIGSEGV ? SA_ONSTACK : 0);
    change_action(number, &ours, &replaced);
    if (replaced.handler == action.handler || replaced.handler == ours.handler) {
        return true;
    }
    change_action(number, &replaced, NULL);
    return false;
}

void rk_fallback_cover(int number)
{
    if (number >= 1 && number <= N_SIGNALS && !(UNTOUCHED_SIGNALS & RK_SIGNAL_BIT(number)) &&
        is_watched_here(number)) {
        while (!try_to_cover(number)) {
        }
    }
}

void rk_fallback_install(ucontext_t *context)
{
    int32_t none = 0, pid = (int32_t)rk_bare_call(SYS_getpid, 0, 0, 0, 0);
    if (__atomic_compare_exchange_n(&rk_fallback.header.installed_in, &none, pid, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        for (int number = 1; number <= N_SIGNALS; number++) {
            rk_fallback_cover(number);
        }
    }
    rk_fallback_add_stack(context);
}

void rk_fallback_watch_worker(void)
{
    worker_pid = rk_bare_call(SYS_getpid, 0, 0, 0, 0);
    for (int number = 1; number <= N_SIGNALS; number++) {
        while (WORKER_SIGNALS & RK_SIGNAL_BIT(number) && !try_to_cover(number)) {
        }
    }
}

void rk_fallback_hide(int number, struct sigaction *action)
{
    if (action->sa_sigaction == rk_fallback_handle_signal) {
        const Action *own = &programs_actions[number];
        action->sa_sigaction = own->handler;
        action->sa_flags = (int)own->flags;
        action->sa_restorer = own->restorer;
        __builtin_memcpy(&action->sa_mask, &own->mask, sizeof own->mask);
    }
}

// Runs in a child of fork(), since the agent does not trace children.
static void uninstall(void)
{
    if (!rk_fallback_is_installed()) {
        return;
    }
    for (int number = 1; number <= N_SIGNALS; number++) {
        Action action = {0};
        change_action(number, NULL, &action);
        if (action.handler == rk_fallback_handle_signal) {
            change_action(number, &programs_actions[number], NULL);
        }
    }
    rk_fallback_remove_stack();
    rk_fallback.header.default_signals = 0;
    rk_fallback.header.installed_in = 0;
}

// Calls the agent back, and has the same signal delivered again as the handler returns. The agent
// then sees the signal as in any traced thread, and a core file has the registers of the fault.
static void take_default_action(int number, const siginfo_t *info, ucontext_t *context)
{
    rk_fallback_block_signals();
    if (is_watched_here(number)) {
        rk_link_recall_agent();
    }
    change_action(number, &(Action){.simple = SIG_DFL}, NULL);
    long pid = rk_bare_call(SYS_getpid, 0, 0, 0, 0), tid = rk_bare_call(SYS_gettid, 0, 0, 0, 0);
    if (rk_bare_call(SYS_rt_tgsigqueueinfo, pid, tid, number, (uintptr_t)info) != 0) {
        rk_bare_call(SYS_tgkill, pid, tid, number, 0);
    }
    sigdelset(&context->uc_sigmask, number); // It is blocked there if it came in sigsuspend().
}

static void log_signal(const siginfo_t *info, const ucontext_t *context)
{
    uint32_t index = __atomic_fetch_add(&rk_fallback.header.n_faults, 1, __ATOMIC_RELAXED);
    RkFallbackFault *fault = &rk_fallback.faults[index % RK_FALLBACK_FAULTS];
    fault->tid = (int32_t)rk_bare_call(SYS_gettid, 0, 0, 0, 0);
    fault->thread_pointer = (uintptr_t)pthread_self();
    fault->signal = *info;
    fault->context = context->uc_mcontext;
}

#ifdef __x86_64__

static bool is_within(uintptr_t address, const stack_t *stack)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

// getcpu() writes to the address as a signal frame would, and fails where that would.
static bool is_writable(uintptr_t start, size_t size)
{
    for (size_t done = 0; done < size; done += PAGE_BYTES) {
        if (rk_bare_call(SYS_getcpu, start + done, 0, 0, 0) != 0) {
            return false;
        }
    }
    return rk_bare_call(SYS_getcpu, start + size - sizeof(unsigned), 0, 0, 0) == 0;
}

// If the kernel has switched to an alternate stack only because of us, runs the program's handler
// on the thread's own stack, and does not return. Returns false if that stack is full, in which
// case the kernel would have ended the process.
static bool return_to_own_stack(int number, siginfo_t *info, ucontext_t *context,
                                const Action *action)
{
    const stack_t *stack = &context->uc_stack;
    uintptr_t sp = rk_context_stack_pointer(context), start;
    if (!is_within((uintptr_t)context, stack) || is_within(sp, stack) ||
        (action->flags & SA_ONSTACK && !rk_fallback_owns_stack(stack))) {
        return true;
    }
    size_t size;
    intptr_t shift = rk_signal_frame_find_shift(context, &start, &size);
    bool may_be_full = number == SIGSEGV &&
                       ((uintptr_t)info->si_addr + PROBE_BYTES >= sp || info->si_code == SI_KERNEL);
    if (may_be_full && !is_writable(start + shift, size)) {
        return false;
    }
    rk_signal_frame_move(number, info, context, action->handler, shift);
}

#else
#define return_to_own_stack(...) true
#endif

// Returns the program's handler, if that is to run here.
__attribute__((noinline)) static RkHandler *take_signal(int number, siginfo_t *info,
                                                        ucontext_t *context, void *caller)
{
    Action action = programs_actions[number];
    if (action.simple != SIG_DFL) {
        if (LOGGED_SIGNALS & RK_SIGNAL_BIT(number)) {
            log_signal(info, context);
        }
        // The kernel has reset the handler to the default, but has kept our flags.
        if (action.flags & SA_RESETHAND) {
            change_action(number, &(Action){{SIG_DFL}, action.flags, action.restorer, action.mask},
                          NULL);
            rk_fallback_cover(number);
        }
        // If the handler returns, abort() restores the default action without our sigaction(), and
        // raises the signal again.
        if (number == SIGABRT && is_watched_here(number)) {
            uint64_t mask = rk_fallback_block_signals();
            rk_link_recall_agent();
            rk_fallback_set_signal_mask(mask);
        }
        bool is_from_kernel = caller == (void *)action.restorer;
        if (!is_from_kernel || return_to_own_stack(number, info, context, &action)) {
            return action.handler;
        }
    }
    take_default_action(number, info, context);
    return NULL;
}

// The last call compiles to a jump, so a backtrace in the program's handler has no frame of ours.
void rk_fallback_handle_signal(int number, siginfo_t *info, void *context)
{
    RkHandler *handler = take_signal(number, info, context, __builtin_return_address(0));
    if (handler) {
        handler(number, info, context);
    }
}

// The C library does not export its signal restorer, but passes it to the kernel with every action.
// So set an action, and read it back.
static void find_restorer(void)
{
    Action before = {0}, after = {0};
    struct sigaction same;
    change_action(SIGSTKFLT, NULL, &before);
    if (sigaction(SIGSTKFLT, NULL, &same) == 0 && sigaction(SIGSTKFLT, &same, NULL) == 0) {
        change_action(SIGSTKFLT, &before, &after);
        libc_restorer = after.restorer;
    }
}

bool rk_fallback_prepare(void)
{
    find_restorer();
    if (!libc_restorer || !rk_libc_is_glibc()) {
        return false;
    }
    pthread_atfork(NULL, NULL, uninstall);
    return true;
}
