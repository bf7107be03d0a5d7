#include "node/stacks/signal_failure.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

// A code of 0 stands for any. A meaning with a conversion in it takes the address.
static const struct {
    int signal, code;
    const char *meaning;
} faults[] = {
    {SIGSEGV, SEGV_MAPERR, "nothing is mapped at address 0x%" PRIx64},
    {SIGSEGV, SEGV_ACCERR, "no permission for address 0x%" PRIx64},
    {SIGSEGV, SI_KERNEL, "an invalid or misaligned address"},
    {SIGSEGV, 0, "segmentation fault"},
    {SIGBUS, BUS_ADRERR, "the mapped file has no room or data for address 0x%" PRIx64},
    {SIGBUS, BUS_ADRALN, "address 0x%" PRIx64 " is misaligned"},
    {SIGBUS, 0, "bus error"},
    {SIGFPE, FPE_INTDIV, "integer division by zero"},
    {SIGFPE, FPE_FLTDIV, "floating-point division by zero"},
    {SIGFPE, FPE_FLTOVF, "floating-point overflow"},
    {SIGFPE, FPE_FLTUND, "floating-point underflow"},
    {SIGFPE, FPE_FLTINV, "invalid floating-point operation"},
    {SIGFPE, 0, "arithmetic error"},
    {SIGILL, 0, "illegal instruction"},
    {SIGTRAP, 0, "trap"},
    {SIGSYS, 0, "forbidden system call"},
    {SIGABRT, 0, "abort"},
};

static const char *find_meaning(const siginfo_t *signal)
{
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (faults[i].signal == signal->si_signo &&
            (!faults[i].code || faults[i].code == signal->si_code)) {
            return faults[i].meaning;
        }
    }
    return NULL;
}

bool rk_signal_is_own_fault(const siginfo_t *signal, pid_t pid)
{
    return find_meaning(signal) && (signal->si_code > 0 || signal->si_pid == pid);
}

const char *rk_signal_name(int number)
{
    const char *name = sigabbrev_np(number);
    return name ? rk_text_intern_printf("SIG%s", name) : rk_text_intern_printf("signal %d", number);
}

RkFailure rk_failure_from_signal(uint32_t rank, const siginfo_t *signal)
{
    const char *meaning = find_meaning(signal);
    RkFailure failure = {
        .rank = rank,
        .kind = RK_VERDICT_SIGNAL,
        .signal = rk_signal_name(signal->si_signo),
        .has_address = strchr(meaning, '%') != NULL,
    };
    failure.address = failure.has_address ? (uintptr_t)signal->si_addr : 0;
    g_autofree char *detail = g_strdup_printf(meaning, failure.address);
    failure.text = rk_text_intern_printf("died of %s (%s)", failure.signal, detail);
    return failure;
}
