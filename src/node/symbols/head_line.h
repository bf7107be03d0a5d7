/* head_line.h: finds the true line of a Fortran call that the line table puts on its procedure's
 * head. gfortran 12 does that to a call through a generic interface, such as those of Open MPI's
 * `use mpi`, whose arguments are all plain variables. */
#pragma once

#include "node/symbols/module.h"

/** Tests whether @frame, the innermost at @address of @module, has the line of its own head. */
bool rk_head_line_is_given(RkModule *module, uint64_t address, const RkFrame *frame);

/**
 * Returns the true line of such a frame, which calls the subroutine @callee; or 0 if it cannot be
 * told. @source is the text of its file.
 */
uint32_t rk_head_line_find_call(RkModule *module, uint64_t address, const RkFrame *frame,
                                const char *source, const char *callee);
