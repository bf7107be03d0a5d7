#include "rank/gpu_api/unseen_frees.h"

#include "rank/gpu_api/blocks.h"
#include "rank/gpu_api/modules.h"
#include "rank/gpu_api/questions.h"

// What a reset has taken remains a leak. For CUDA the driver is asked, since the runtime may make a
// context for a thread that has none.
static void forget_if_gone(const RkBlock *block)
{
    RkGpuCall call = {block->function, block->target};
    if (rk_gpu_function_api(call.function) != RK_API_HIP) {
        call.function = &rk_gpu_functions[RK_GPU_INDEX_OF_cuMemFree_v2];
    } else if (!rk_modules_is_still_loaded(rk_modules_find(call.target))) {
        return;
    }
    if (rk_block_is_unfreed(block) && !rk_block_predates_reset(block) &&
        rk_pointer_is_unallocated(rk_ask_about_pointer(&call, block->start))) {
        rk_blocks_remove(block);
    }
}

void rk_unseen_frees_collect(void)
{
    rk_blocks_visit(forget_if_gone);
}
