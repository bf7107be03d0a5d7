#include "node/runtimes/thread_owners.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"

// Without lines, a thread's function may be inlined into a frame that bears the name of a template.
bool rk_frame_may_be_users(const RkFrame *frame)
{
    return !rk_frame_is_runtime(frame) || (!rk_module_is_runtime(frame->module) && !frame->line &&
                                           rk_text_matches(frame->function, "std::*"));
}

bool rk_stack_has_frame_of_program(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_frame_is_python(frame) ||
            (frame->module == stack->program && rk_frame_may_be_users(frame))) {
            return true;
        }
    }
    return false;
}

// MPI's thread may be running a callback. And an MPI that starts a GPU's driver creates the threads
// in which the driver will run the program's host functions.
bool rk_stack_works_only_for_mpi(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_module_is_gpu(frame->module)) {
            return false;
        }
    }
    return stack->mpi_thread && !rk_stack_has_frame_of_program(stack);
}
