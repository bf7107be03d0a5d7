#include "rank/heap/faults.h"

#include "rank/heap/damage.h"
#include "rank/heap/ending.h"
#include "rank/heap/guards.h"
#include "rank/heap/next.h"
#include "rank/heap/sites.h"
#include "rank/heap/system.h"

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

enum {
    // A runtime such as Java's handles faults all the time, so only the first ones are suspect.
    MAX_CHECKS_BEFORE_HANDLERS = 2,
    X86_WRITE_FAULT = 1 << 1,
};

typedef int Sigaction(int number, const struct sigaction *action, struct sigaction *old);

static const int caught_signals[] = {SIGSEGV, SIGABRT, SIGBUS};

// What the program has asked for.
static struct sigaction actions[RK_COUNT_OF(caught_signals)];
static bool is_open;

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    static void *_Atomic known;
    Sigaction *next = rk_heap_next_function_once(&known, "sigaction");
    return next(number, action, old);
}

static struct sigaction *find_action(int number)
{
    for (size_t i = 0; is_open && i < RK_COUNT_OF(caught_signals); i++) {
        if (caught_signals[i] == number) {
            return &actions[i];
        }
    }
    return NULL;
}

// The faulting instruction is given as if it were a call that is about to return.
static RkCaller read_context(const ucontext_t *context, RkHeapSighting *sighting)
{
    const mcontext_t *machine = &context->uc_mcontext;
#ifdef __x86_64__
    *sighting =
        machine->gregs[REG_ERR] & X86_WRITE_FAULT ? RK_HEAP_SEEN_WRITING : RK_HEAP_SEEN_READING;
    return (RkCaller){machine->gregs[REG_RIP] + 1, machine->gregs[REG_RSP],
                      machine->gregs[REG_RBP]};
#else
    *sighting = RK_HEAP_SEEN_ACCESSING;
    return (RkCaller){machine->pc + 1, machine->sp, machine->regs[29]};
#endif
}

// Returns whether the instruction can be tried again.
static bool report_guard_fault(uintptr_t address, const ucontext_t *context)
{
    RkHeapBlock block;
    RkHeapError error = {.block = &block};
    if (rk_heap_holds_lock() || !rk_heap_guards_explain(address, &block, &error)) {
        return false;
    }
    RkCaller caller = read_context(context, &error.sighting);
    error.site = rk_heap_site_of(&caller, true);
    rk_heap_journal_add(&error);
    rk_heap_damage_excuse(block.address);
    bool has_jumped_there = caller.return_address - 1 == address;
    return !has_jumped_there && rk_heap_guards_admit(&block, address);
}

static void handle(int number, siginfo_t *info, void *context);

// An ignored signal stays so in the kernel, since a program that is executed inherits that.
static int install(int number, const struct sigaction *wanted)
{
    struct sigaction ours = *wanted;
    if (wanted->sa_handler != SIG_IGN) {
        ours.sa_sigaction = handle;
        ours.sa_flags = (int)((unsigned)wanted->sa_flags & ~(unsigned)SA_RESETHAND) | SA_SIGINFO;
    }
    return real_sigaction(number, &ours, NULL);
}

// The signal is sent again with what the kernel has said of it, for a core file.
static void die(int number, siginfo_t *info)
{
    rk_heap_check_all(true);
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info) != 0) {
        raise(number);
    }
}

static void handle(int number, siginfo_t *info, void *context)
{
    static _Atomic unsigned n_checks;
    int saved_errno = errno;
    struct sigaction *kept = find_action(number), action = *kept;
    if (number == SIGSEGV && info->si_code == SEGV_ACCERR &&
        report_guard_fault((uintptr_t)info->si_addr, context)) {
        errno = saved_errno;
        return;
    }
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        die(number, info);
        return;
    }
    if (n_checks < MAX_CHECKS_BEFORE_HANDLERS) {
        n_checks++;
        // After its handler, abort() ends the process without us.
        rk_heap_check_all(number == SIGABRT);
    }
    if (action.sa_flags & SA_RESETHAND) {
        *kept = (struct sigaction){.sa_handler = SIG_DFL};
    }
    errno = saved_errno;
    if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(number, info, context);
    } else {
        action.sa_handler(number);
    }
}

void rk_heap_faults_open(void)
{
    is_open = true;
    for (size_t i = 0; i < RK_COUNT_OF(caught_signals); i++) {
        real_sigaction(caught_signals[i], NULL, &actions[i]);
        install(caught_signals[i], &actions[i]);
    }
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction *kept = find_action(number);
    if (!kept) {
        return real_sigaction(number, action, old);
    }
    struct sigaction before = *kept;
    // A child of vfork() shares our memory, but has its own handlers. And a library that has asked
    // the kernel itself may give our handler back.
    if (action && !rk_heap_is_own_process()) {
        real_sigaction(number, action, NULL);
    } else if (action && action->sa_sigaction != handle) {
        *kept = *action;
        install(number, kept);
    }
    if (old) {
        *old = before;
    }
    return 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
RK_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return set_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    return set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

// glibc's own remembers what siginterrupt() has said, so it gets the other signals.
RK_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    static void *_Atomic known;
    sighandler_t (*next)(int, sighandler_t) = rk_heap_next_function_once(&known, "signal");
    return find_action(number) ? set_handler(number, handler, SA_RESTART) : next(number, handler);
}

// In strict ISO C, glibc's header turns signal() into this.
RK_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
