/* noise.h: tells what MPI and Python do to themselves from what the program has done. */
#pragma once

#include "checkers/defect.h"
#include "checkers/ownership.h"

/**
 * Returns whose noise @defect is, "MPI" or "Python"; or NULL if the program may be at fault.
 * @owners has an entry for each of its stacks.
 */
const char *rk_noise_source(const RkDefect *defect, const RkOwnership *owners);
