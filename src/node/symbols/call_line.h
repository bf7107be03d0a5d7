/* call_line.h: finds the true line of a Fortran call. gfortran 12 gives no line of its own to a
 * call through a generic interface, such as those of Open MPI's `use mpi`, if all its arguments are
 * plain variables. The line table then has that of the construct or the procedure around the call.
 */
#pragma once

#include "node/symbols/module.h"

/**
 * Returns the line of the call at @address of @module; or 0 if the line of @frame, which is the
 * innermost there, is not its own and the true one cannot be told. @callee is the subroutine's
 * name.
 * @source is the text of the frame's file, or NULL.
 */
uint32_t rk_call_line_find(RkModule *module, uint64_t address, const RkFrame *frame,
                           const char *source, const char *callee);
