#include "node/control/shown_frames.h"

#include "common/base/scoped.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/incidental_calls.h"
#include "node/stacks/frame_details.h"
#include "node/symbols/names.h"

typedef bool FrameTest(const RkFrame *frame);

static bool is_users_line_outside_packages(const RkFrame *frame)
{
    return rk_frame_is_users_line(frame) && !rk_frame_is_python_library(frame);
}

static bool is_users_function(const RkFrame *frame)
{
    return frame->function && !rk_frame_is_runtime(frame);
}

// `up` and `down` also skip Cython's wrappers, as `step` does.
static bool is_users_line_outside_wrappers(const RkFrame *frame)
{
    return rk_frame_is_users_line(frame) && !rk_function_is_generated(frame->function);
}

static const RkMixedFrame *innermost_of(const RkMixedStack *stack)
{
    return stack->frames->len > stack->n_earlier
               ? &g_array_index(stack->frames, RkMixedFrame, stack->n_earlier)
               : NULL;
}

// Returns the first frame from the index @start on that passes @test, or NULL. A @direction of 1
// searches outwards, and -1 inwards.
static const RkMixedFrame *find_frame(const RkMixedStack *stack, ptrdiff_t start, int direction,
                                      FrameTest *test)
{
    for (ptrdiff_t i = start; i >= 0 && i < stack->frames->len; i += direction) {
        const RkMixedFrame *mixed = &g_array_index(stack->frames, RkMixedFrame, i);
        if (test(&mixed->frame)) {
            return mixed;
        }
    }
    return NULL;
}

const RkMixedFrame *rk_mixed_stack_find_users(const RkMixedStack *stack)
{
    static FrameTest *const by_preference[] = {is_users_line_outside_packages,
                                               rk_frame_is_users_line, is_users_function};
    for (size_t i = 0; i < G_N_ELEMENTS(by_preference); i++) {
        const RkMixedFrame *found =
            find_frame(stack, (ptrdiff_t)stack->n_earlier, 1, by_preference[i]);
        if (found) {
            return found;
        }
    }
    return innermost_of(stack);
}

GPtrArray *rk_mixed_stack_list_shown(const RkMixedStack *stack)
{
    GPtrArray *shown = g_ptr_array_new();
    for (const RkMixedFrame *mixed = rk_mixed_stack_find_users(stack); mixed;
         mixed = rk_mixed_stack_move(stack, mixed, 1)) {
        g_ptr_array_add(shown, (gpointer)mixed);
    }
    for (size_t i = 0; i < stack->n_earlier; i++) {
        RkMixedFrame *mixed = &g_array_index(stack->frames, RkMixedFrame, i);
        if (is_users_line_outside_wrappers(&mixed->frame)) {
            g_ptr_array_add(shown, mixed);
        }
    }
    return shown;
}

const char *rk_mixed_stack_name_callee(const RkMixedStack *stack, const RkMixedFrame *caller)
{
    const RkMixedFrame *innermost = innermost_of(stack), *callee = caller;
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
    const RkMixedFrame *reached = from;
    for (int direction = count < 0 ? -1 : 1; count != 0; count -= direction) {
        const RkMixedFrame *next =
            find_frame(stack, reached - (RkMixedFrame *)stack->frames->data + direction, direction,
                       is_users_line_outside_wrappers);
        if (!next) {
            return direction < 0 && reached != from ? reached : NULL;
        }
        reached = next;
    }
    return reached;
}
