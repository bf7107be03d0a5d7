/* signal_failure.h: what a fatal signal means. */
#pragma once

#include "common/model/failure.h"

#include <signal.h>

/** Tests whether process @pid brought the signal on itself, by a fault or by abort(). */
bool rk_signal_is_own_fault(const siginfo_t *signal, pid_t pid);

/** Returns "SIGSEGV" or the like. Interned. */
const char *rk_signal_name(int number);

/** Describes the death of @rank by a signal for which rk_signal_is_own_fault() holds. */
RkFailure rk_failure_from_signal(uint32_t rank, const siginfo_t *signal);
