/* other_calls.c: lets librankle-nccl.so show that a rank which makes no MPI calls is at work. */
#include "common/rank_interface/nccl_log.h"
#include "rank/preload/recorder.h"

__attribute__((visibility("default"))) void rankle_count_other_call(void)
{
    if (rk_recorder.recording) {
        __atomic_add_fetch(&rk_recorder.page->other_calls, 1, __ATOMIC_RELAXED);
    }
}
