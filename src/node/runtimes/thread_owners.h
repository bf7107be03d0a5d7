/* thread_owners.h: tells the MPI library's own threads from those that may act for the program.
 * Pure functions of the model. */
#pragma once

#include "common/model/stack.h"

/** Tests whether nothing shows that @frame is a runtime's. */
bool rk_frame_may_be_users(const RkFrame *frame);

/** Tests whether @stack has frames that are, or may be, the program's. */
bool rk_stack_has_frame_of_program(const RkStack *stack);

/** Tests whether MPI created the thread, and it runs nothing of the program's. */
bool rk_stack_works_only_for_mpi(const RkStack *stack);
