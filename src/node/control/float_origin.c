#include "node/control/float_origin.h"

#include "common/base/scoped.h"
#include "node/backend/libraries.h"
#include "node/control/shown_frames.h"
#include "node/control/user_libraries.h"
#include "node/doctor/linkage.h"
#include "node/target/arch.h"
#include "node/target/memory.h"

typedef struct {
    RkInferior *inferior;
    const RkMixedStack *stack;
} Callers;

static const RkMixedFrame *frame_at(const RkMixedStack *stack, size_t index)
{
    return &g_array_index(stack->frames, RkMixedFrame, index);
}

static bool read_code(uint64_t address, void *bytes, size_t size, void *inferior)
{
    return rk_memory_read_once(((const RkInferior *)inferior)->pid, address, bytes, size);
}

// A library's function may jump to another that has no name, and so leave no frame. But the
// caller's code says which one it has imported.
static const char *name_import(size_t index, void *data)
{
    RkInferior *inferior = ((Callers *)data)->inferior;
    const RkNativeFrame *caller = &frame_at(((Callers *)data)->stack, index)->native;
    if (caller->level == 0) {
        return NULL;
    }
    uint64_t slot = rk_arch_find_import(caller->address, read_code, inferior), bias;
    const RkBinary *binary =
        slot ? rk_binary_cache_open(inferior->pool->binary_cache,
                                    rk_library_path_at(inferior, caller->address), NULL)
             : NULL;
    return binary && rk_library_find_bias(inferior, rk_library_at(inferior, caller->address),
                                          binary, &bias)
               ? rk_file_name_import(binary->path, slot - bias)
               : NULL;
}

static RkFloatOrigin read_origin(RkInferior *inferior, const RkMixedStack *stack,
                                 const RkMixedFrame *users)
{
    g_autoptr(GArray) frames = rk_frames_new();
    RK_FOREACH_VALUE (const RkMixedFrame, frame, stack->frames) {
        g_array_append_val(frames, frame->frame);
    }
    RkFloatJudgement judgement = rk_float_stack_judge(&(RkFloatStack){
        frames, users - frame_at(stack, 0), name_import, &(Callers){inferior, stack}});
    return (RkFloatOrigin){judgement.purpose,
                           judgement.caller ? frame_at(stack, judgement.caller)->native.address : 0,
                           users->native.level, judgement.n_in_math > 0, judgement.function};
}

RkFloatOrigin rk_float_origin_find(RkInferior *inferior, int thread, const RkNativeFrame *innermost)
{
    if (rk_native_frame_is_users(inferior, innermost) &&
        !rk_float_function_means_it(innermost->function)) {
        return (RkFloatOrigin){RK_FLOAT_NOT_MEANT};
    }
    g_autoptr(RkNativeStack) native = rk_native_stack_new(inferior, thread);
    g_autoptr(GPtrArray) only = RK_LIST(native);
    inferior->backend->inspect->list_frames(only);
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    const RkMixedFrame *users = rk_mixed_stack_find_users(&stack);
    return users ? read_origin(inferior, &stack, users) : (RkFloatOrigin){RK_FLOAT_NOT_MEANT};
}
