/* noise.h: separates what MPI, Python and the like do to themselves from what the program has done.
 */
#pragma once

#include "node/checkers/defect.h"
#include "node/checkers/ownership.h"

/**
 * Returns whose noise @defect is, "MPI", "NCCL", "OpenMP", "Fortran", "Python", "loader" or a
 * framework's "pool"; "aftermath" if it follows from an earlier one; or NULL if the program may be
 * at fault. @owners has an entry for each of its stacks.
 */
const char *rk_noise_source(const RkDefect *defect, const RkOwnership *owners);
