/* machine.h: `rankle doctor` on this machine's settings and tools. */
#pragma once

#include "model/report.h"

/** The first gdb that can have a core beside another target. */
#define RK_OLDEST_GDB 10

RkReport *rk_examine_machine(void);
