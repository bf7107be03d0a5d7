/* environment.c: the calls that may mask a thread's exceptions, or block its signals, unseen.
 * Each runs with the program's own masks, and the thread is armed again afterwards. */
#include "rank/nan/masks.h"
#include "rank/nan/originals.h"
#include "rank/nan/x87_flags.h"

#include <fenv.h>

// All these functions take at most three arguments, which are integers or pointers.
typedef long Function(long a, long b, long c);

typedef enum {
    AS_BEFORE,
    ARMED,
    ARMED_IF_UNBLOCKED,
    DISARMED,
} Afterwards;

static long call_disarmed(RkOriginal original, Afterwards afterwards, long a, long b, long c)
{
    bool was_armed = rk_thread_disarm();
    rk_x87_flags_begin_call(was_armed);
    long result = ((Function *)rk_original_find(original))(a, b, c);
    rk_x87_flags_end_call();
    if (was_armed && (afterwards == AS_BEFORE || afterwards == ARMED)) {
        rk_thread_arm();
    } else if (afterwards == ARMED || afterwards == ARMED_IF_UNBLOCKED) {
        rk_thread_disarm(); // The environment may have been saved in a way that we do not see.
        rk_thread_arm_if_safe();
    }
    return result;
}

#define WRAP(name, afterwards)                                                                     \
    EXPORTED Function wrap_##name __asm__(#name);                                                  \
    long wrap_##name(long a, long b, long c)                                                       \
    {                                                                                              \
        return call_disarmed(RK_ORIGINAL_##name, afterwards, a, b, c);                             \
    }

WRAP(fegetenv, AS_BEFORE)
WRAP(fegetmode, AS_BEFORE)
WRAP(fesetenv, ARMED)
WRAP(fesetmode, ARMED)
WRAP(feupdateenv, ARMED)
WRAP(fedisableexcept, ARMED)
WRAP(_gfortran_set_fpe, ARMED)
WRAP(__ieee_exceptions_MOD_ieee_set_halting_mode, ARMED)
WRAP(__ieee_exceptions_MOD_ieee_set_status, ARMED)

// The program says that it expects exceptions, until it restores its environment.
WRAP(feholdexcept, DISARMED)

// glibc's threads for timers inherit the masks, and run the callbacks with all signals blocked.
WRAP(timer_create, AS_BEFORE)

WRAP(sigblock, ARMED_IF_UNBLOCKED)
WRAP(sigsetmask, ARMED_IF_UNBLOCKED)
WRAP(sighold, ARMED_IF_UNBLOCKED)

// These change no mask, but set the x87 unit's @flags. They may trap, so they end in a jump, which
// leaves no frame of ours in the stack.
#define WRAP_FLAG_SETTER(name, flags)                                                              \
    EXPORTED Function wrap_##name __asm__(#name);                                                  \
    long wrap_##name(long a, long b, long c)                                                       \
    {                                                                                              \
        rk_x87_flags_begin_call(rk_thread_is_armed());                                             \
        rk_x87_flags_excuse((unsigned)(flags));                                                    \
        return ((Function *)rk_original_find(RK_ORIGINAL_##name))(a, b, c);                        \
    }

WRAP_FLAG_SETTER(feraiseexcept, a)
WRAP_FLAG_SETTER(fesetexceptflag, b &*(const fexcept_t *)a)
// gfortran raises the other exceptions by computing in SSE.
WRAP_FLAG_SETTER(__ieee_exceptions_MOD_ieee_set_flag, *(const bool *)b ? FE_OVERFLOW : 0)
