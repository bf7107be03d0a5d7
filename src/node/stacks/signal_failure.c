#include "node/stacks/signal_failure.h"

#include "common/base/signal_names.h"
#include "common/base/text.h"

#include <string.h>

// A code of 0 stands for any.
static const struct {
    int signal, code;
    RkFaultKind fault;
} faults[] = {
    {SIGSEGV, SEGV_MAPERR, RK_FAULT_UNMAPPED},
    {SIGSEGV, SEGV_ACCERR, RK_FAULT_NO_PERMISSION},
    {SIGSEGV, SI_KERNEL, RK_FAULT_INVALID_ADDRESS},
    {SIGSEGV, 0, RK_FAULT_SEGMENTATION},
    {SIGBUS, BUS_ADRERR, RK_FAULT_NO_PAGE},
    {SIGBUS, BUS_ADRALN, RK_FAULT_MISALIGNED},
    {SIGBUS, 0, RK_FAULT_BUS},
    {SIGFPE, FPE_INTDIV, RK_FAULT_INTEGER_DIVISION},
    {SIGFPE, FPE_FLTDIV, RK_FAULT_FLOAT_DIVISION},
    {SIGFPE, FPE_FLTOVF, RK_FAULT_FLOAT_OVERFLOW},
    {SIGFPE, FPE_FLTUND, RK_FAULT_FLOAT_UNDERFLOW},
    {SIGFPE, FPE_FLTINV, RK_FAULT_FLOAT_INVALID},
    {SIGFPE, 0, RK_FAULT_ARITHMETIC},
    {SIGILL, 0, RK_FAULT_ILLEGAL_INSTRUCTION},
    {SIGTRAP, 0, RK_FAULT_TRAP},
    {SIGSYS, 0, RK_FAULT_SYSTEM_CALL},
    {SIGABRT, 0, RK_FAULT_ABORT},
};

static RkFaultKind classify(const siginfo_t *signal)
{
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (faults[i].signal == signal->si_signo &&
            (!faults[i].code || faults[i].code == signal->si_code)) {
            return faults[i].fault;
        }
    }
    return RK_FAULT_NONE;
}

bool rk_signal_is_own_fault(const siginfo_t *signal, pid_t pid)
{
    return classify(signal) && (signal->si_code > 0 || signal->si_pid == pid);
}

const char *rk_signal_name(int number)
{
    const char *name = rk_signal_abbreviation(number);
    return name ? rk_text_intern_printf("SIG%s", name) : rk_text_intern_printf("signal %d", number);
}

RkFailure rk_failure_from_signal(uint32_t rank, const siginfo_t *signal)
{
    RkFaultKind fault = classify(signal);
    bool has_address = fault == RK_FAULT_UNMAPPED || fault == RK_FAULT_NO_PERMISSION ||
                       fault == RK_FAULT_NO_PAGE || fault == RK_FAULT_MISALIGNED;
    return (RkFailure){
        .rank = rank,
        .kind = RK_VERDICT_SIGNAL,
        .signal = rk_signal_name(signal->si_signo),
        .address = has_address ? (uintptr_t)signal->si_addr : 0,
        .has_address = has_address,
        .ending = {RK_ENDING_FAULT, fault},
    };
}
