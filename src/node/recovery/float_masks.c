#include "node/recovery/float_masks.h"

#include "node/recovery/stopper.h"

#include <sys/user.h>

void rk_float_masks_restore(pid_t tid, unsigned exceptions)
{
    struct user_fpregs_struct unit;
    if (exceptions && rk_ptrace(PTRACE_GETFPREGS, tid, 0, &unit) &&
        (exceptions &= rk_float_unmasked_for_sse(unit.mxcsr, unit.cwd))) {
        unit.mxcsr |= exceptions << RK_MXCSR_MASK_SHIFT;
        rk_ptrace(PTRACE_SETFPREGS, tid, 0, &unit);
    }
}
