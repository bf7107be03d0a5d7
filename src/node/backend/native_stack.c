#include "node/backend/native_stack.h"

#include "common/base/scoped.h"
#include "node/backend/inferior.h"

RkNativeStack *rk_native_stack_new(RkInferior *inferior, int thread)
{
    RkNativeStack stack = {inferior, thread, g_array_new(false, true, sizeof(RkNativeFrame))};
    return g_memdup2(&stack, sizeof stack);
}

void rk_native_stack_free(RkNativeStack *stack)
{
    g_array_unref(stack->frames);
    g_free(stack);
}

GPtrArray *rk_native_stacks_new(const GPtrArray *inferiors)
{
    GPtrArray *stacks = g_ptr_array_new_with_free_func((GDestroyNotify)rk_native_stack_free);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        g_ptr_array_add(stacks, rk_native_stack_new(inferior, inferior->thread));
    }
    return stacks;
}

const RkNativeFrame *rk_native_stack_at(const RkNativeStack *stack, size_t index)
{
    static const RkNativeFrame none;
    return index < stack->frames->len ? &g_array_index(stack->frames, RkNativeFrame, index) : &none;
}
