/* signal_set.h: sets of signals as the kernel keeps them, and as /proc/PID/status shows them. */
#pragma once

#include <stdint.h>

/** The set that holds only the signal @number. */
#define RK_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
