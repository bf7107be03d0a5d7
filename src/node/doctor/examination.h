/* examination.h: `rankle doctor` on a program, a library or a process. */
#pragma once

#include "common/model/examination.h"

/** @target is a path, a command or a process id. @location, which may be NULL, is a breakpoint's.
 */
RkExamination *rk_examine(const char *target, const char *location, GError **error);
