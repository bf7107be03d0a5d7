/* The fallback handlers. Compiled without vector registers, which the install stub does not save.
 */
#include "rank/preload/fallback.h"

#include "rank/preload/bare_call.h"
#include "rank/preload/fallback_stubs.h"
#include "rank/preload/link.h"
#include "rank/preload/recorder.h"

#define BIT(number) (UINT64_C(1) << ((number)-1))

// No program can catch the first two, and the others are the C library's own.
#define UNTOUCHED_SIGNALS (BIT(SIGKILL) | BIT(SIGSTOP) | BIT(32) | BIT(33))

// All signals whose default action ends the process.
#define FATAL_SIGNALS                                                                              \
    ~(BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGCONT) | BIT(SIGCHLD) |    \
      BIT(SIGURG) | BIT(SIGWINCH))

// The agent needs to know of these even where the program handles them, and then exits.
#define LOGGED_SIGNALS                                                                             \
    (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGSYS) |         \
     BIT(SIGABRT) | BIT(SIGTERM))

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

RkFallback rk_fallback;

static Action programs_actions[N_SIGNALS + 1]; // For the signals that have our handler.
static void (*libc_restorer)(void);            // Debuggers and unwinders know only this one.
static void (*next_exit)(int status);          // A sanitizer has its own.

// Exported names are for Rankle's stacks, which leave these frames out.
__attribute__((visibility("protected"))) RkHandler rk_fallback_handle_signal;

static void change_action(int number, const Action *action, Action *old)
{
    rk_bare_call(SYS_rt_sigaction, number, (uintptr_t)action, (uintptr_t)old, sizeof old->mask);
}

// A child of vfork() shares our variables, but has actions of its own.
static bool is_own_process(void)
{
    return rk_fallback_is_installed() &&
           rk_fallback.header.installed_in == rk_bare_call(SYS_getpid, 0, 0, 0, 0);
}

static void mark_default(int number, bool is_default)
{
    if (is_default) {
        __atomic_or_fetch(&rk_fallback.header.default_signals, BIT(number), __ATOMIC_RELAXED);
    } else {
        __atomic_and_fetch(&rk_fallback.header.default_signals, ~BIT(number), __ATOMIC_RELAXED);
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
    bool is_default = action.simple == SIG_DFL && FATAL_SIGNALS & BIT(number);
    mark_default(number, is_default);
    // The kernel would run a handler with SA_ONSTACK on our stack, where alone it has none.
    bool has_handler = action.simple != SIG_DFL && action.simple != SIG_IGN;
    if (!is_default &&
        !(has_handler && (LOGGED_SIGNALS & BIT(number) || action.flags & SA_ONSTACK))) {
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
    if (number >= 1 && number <= N_SIGNALS && !(UNTOUCHED_SIGNALS & BIT(number)) &&
        is_own_process()) {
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

// In a child of fork(), which the agent does not follow.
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

// No handler may run meanwhile: once the thread is traced again, a fast timer's would never end.
static uint64_t block_signals(void)
{
    uint64_t old = 0;
    rk_bare_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t) & (uint64_t){UINT64_MAX},
                 (uintptr_t)&old, sizeof old);
    return old;
}

static void restore_signals(uint64_t mask)
{
    rk_bare_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&mask, 0, sizeof mask);
}

// The same signal comes again as the handler returns. The agent then sees it as in a thread that it
// has traced all along, and a core file has the registers of the fault.
static void take_default_action(int number, const siginfo_t *info, ucontext_t *context)
{
    block_signals();
    if (is_own_process()) {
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

// Runs the program's handler on the thread's own stack, if only we made the kernel leave that.
// Returns false if that stack is full, when the kernel would have ended the process.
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
        if (LOGGED_SIGNALS & BIT(number)) {
            log_signal(info, context);
        }
        // The kernel has gone back to the default action, and kept the flags, which are ours.
        if (action.flags & SA_RESETHAND) {
            change_action(number, &(Action){{SIG_DFL}, action.flags, action.restorer, action.mask},
                          NULL);
            rk_fallback_cover(number);
        }
        // If the handler returns, abort() sets the default action by a way that we do not see.
        if (number == SIGABRT && is_own_process()) {
            uint64_t mask = block_signals();
            rk_link_recall_agent();
            restore_signals(mask);
        }
        bool is_from_kernel = caller == (void *)action.restorer;
        if (!is_from_kernel || return_to_own_stack(number, info, context, &action)) {
            return action.handler;
        }
    }
    take_default_action(number, info, context);
    return NULL;
}

// The last call compiles to a jump, so a backtrace that the program's handler prints is as ever.
void rk_fallback_handle_signal(int number, siginfo_t *info, void *context)
{
    RkHandler *handler = take_signal(number, info, context, __builtin_return_address(0));
    if (handler) {
        handler(number, info, context);
    }
}

__attribute__((visibility("protected"))) void rk_fallback_leave(int status, void *unused);

void rk_fallback_leave(int status, void *unused)
{
    (void)unused;
    if (is_own_process()) {
        uint64_t mask = block_signals();
        rk_link_leave(status);
        restore_signals(mask);
    }
}

__attribute__((visibility("default"))) void _exit(int status)
{
    status = rk_recorder_exit_status(status);
    rk_fallback_leave(status, NULL);
    if (next_exit) {
        next_exit(status);
    }
    for (;;) {
        rk_bare_call(SYS_exit_group, status, 0, 0, 0);
    }
}

__attribute__((visibility("default"), alias("_exit"), nothrow, leaf)) void _Exit(int status);

// A sanitizer ends the process by a bare system call, right after this. Signals stay blocked.
static void recall_before_death(void)
{
    if (is_own_process()) {
        block_signals();
        rk_link_recall_agent();
    }
}

// This runs before the program could set a callback of its own, which then replaces ours.
__attribute__((constructor)) static void set_death_callback(void)
{
    extern void __sanitizer_set_death_callback(void (*callback)(void))
        __attribute__((weak, visibility("default")));
    if (__sanitizer_set_death_callback) {
        __sanitizer_set_death_callback(recall_before_death);
    }
}

// The C library names its restorer to the kernel with any action, and so gives its address away.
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

void rk_fallback_prepare(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    find_restorer();
    if (libc_restorer && rk_libc_is_glibc()) {
        // Exit handlers run in reverse, so this one comes after the program's, and all destructors.
        on_exit(rk_fallback_leave, NULL);
        pthread_atfork(NULL, NULL, uninstall);
        rk_fallback_offer_stubs(&rk_fallback.header);
        rk_fallback.header.magic = RK_FALLBACK_MAGIC;
    }
}
