/* bad_argument.h: which argument of a failed MPI call is at fault. */
#pragma once

#include "common/model/clue.h"
#include "node/runtimes/mpi_arguments.h"

/**
 * Fills in the argument, its value and its flaw in @facts, by the error class that @facts has.
 * Without a class, as in a crash, it looks for what is wrong in any call. Returns whether it has
 * found an argument. *@site is set to where a handle at fault was made or freed, or to 0.
 */
bool rk_bad_argument_find(const RkProcessView *view, const RkKeptCall *call, RkFailureFacts *facts,
                          uint16_t *site);
