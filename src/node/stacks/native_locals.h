/* native_locals.h: adds their variables to the C, C++ and Fortran frames of a stack. It works on
 * the snapshot, after the process has been let go. Memory that the snapshot lacks counts as read
 * late, so that a second snapshot copies it; see rk_stacks_need_second_snapshot(). */
#pragma once

#include "common/model/report.h"
#include "node/stacks/stack_builder.h"

/** Sets the locals of the user's innermost native frames in @stack, which is @thread's. */
void rk_native_locals_read(const RkStackBuilder *builder, const RkThread *thread, RkStack *stack);

/**
 * For a stack that is to have no locals: removes those of its Python frames. If the thread has
 * failed, the variables of the frame at fault go to the list in @report.
 */
void rk_native_locals_read_if_failed(const RkStackBuilder *builder, const RkThread *thread,
                                     RkStack *stack, RkReport *report);
