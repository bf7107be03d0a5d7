#include "common/base/signal_names.h"

#include <glib.h>
#include <signal.h>

#define NAME(name) [SIG##name] = #name

static const char *const names[] = {
    NAME(HUP),  NAME(INT),    NAME(QUIT), NAME(ILL),  NAME(TRAP),   NAME(ABRT), NAME(BUS),
    NAME(FPE),  NAME(KILL),   NAME(USR1), NAME(SEGV), NAME(USR2),   NAME(PIPE), NAME(ALRM),
    NAME(TERM), NAME(STKFLT), NAME(CHLD), NAME(CONT), NAME(STOP),   NAME(TSTP), NAME(TTIN),
    NAME(TTOU), NAME(URG),    NAME(XCPU), NAME(XFSZ), NAME(VTALRM), NAME(PROF), NAME(WINCH),
    NAME(POLL), NAME(PWR),    NAME(SYS),
};

const char *rk_signal_abbreviation(int number)
{
    return (size_t)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

int rk_signal_from_abbreviation(const char *abbreviation)
{
    for (size_t number = 1; number < G_N_ELEMENTS(names); number++) {
        if (g_strcmp0(abbreviation, names[number]) == 0) {
            return (int)number;
        }
    }
    return 0;
}
