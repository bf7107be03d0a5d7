#include "node/control/shown_frames.h"

#include "common/base/scoped.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/step_roles.h"
#include "node/stacks/frame_details.h"
#include "node/symbols/names.h"

const RkMixedFrame *rk_mixed_stack_find_users(const RkMixedStack *stack)
{
    const RkMixedFrame *in_library = NULL, *without_lines = NULL;
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack->frames) {
        if (rk_frame_is_own_line(&mixed->frame)) {
            return mixed;
        }
        in_library = !in_library && rk_frame_is_users_line(&mixed->frame) ? mixed : in_library;
        bool is_own = mixed->frame.function && !rk_frame_is_runtime(&mixed->frame);
        without_lines = !without_lines && is_own ? mixed : without_lines;
    }
    const RkMixedFrame *found = in_library ? in_library : without_lines;
    return found || !stack->frames->len ? found : (RkMixedFrame *)stack->frames->data;
}

const char *rk_mixed_stack_name_callee(const RkMixedStack *stack, const RkMixedFrame *caller)
{
    const RkMixedFrame *innermost = (RkMixedFrame *)stack->frames->data, *callee = caller;
    while (callee > innermost &&
           (callee == caller ||
            (caller->python_level >= 0 && (callee->frame.glue || !callee->frame.function)))) {
        callee--;
    }
    const char *function = callee == caller || (caller->python_level >= 0 && callee->frame.glue)
                               ? NULL
                               : callee->frame.function;
    RkMpiCall call;
    if (rk_mpi_call_from_function(function, false, &call)) {
        return call.name;
    }
    return function && *function != '<' ? rk_name_shorten(rk_runtime_public_name(function)) : NULL;
}

const RkMixedFrame *rk_mixed_stack_move(const RkMixedStack *stack, const RkMixedFrame *from,
                                        int count)
{
    const RkMixedFrame *first = (RkMixedFrame *)stack->frames->data, *found = count ? NULL : from;
    int step = count < 0 ? -1 : 1;
    for (ptrdiff_t i = from - first + step; count && i >= 0 && i < stack->frames->len; i += step) {
        const RkFrame *frame = &first[i].frame;
        if (rk_frame_is_users_line(frame) &&
            (rk_frame_is_python(frame) || rk_step_role(frame) != RK_STEP_PASSAGE)) {
            found = &first[i];
            count -= step;
        }
    }
    return count > 0 ? NULL : found;
}
