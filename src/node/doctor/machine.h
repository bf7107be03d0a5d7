/* machine.h: `rankle doctor` on this machine's settings and tools. */
#pragma once

#include "common/model/examination.h"

RkMachineExamination *rk_examine_machine(RkGdbChoice gdb);

/** Returns whether the processors have Intel's matrix registers, and the kernel saves them. */
bool rk_machine_has_amx(void);
