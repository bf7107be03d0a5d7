#include "node/runtimes/blamed_frame.h"

#include "node/runtimes/frame_roles.h"

void rk_blamed_frame_add(GArray *variables, uint32_t rank, const RkStack *stack,
                         const RkFrame *frame, bool later)
{
    size_t count = 0;
    for (size_t i = frame ? frame - rk_frames_at(stack->frames, 0) + 1 : 0; i-- > 0 && count < 2;) {
        const RkFrame *next = rk_frames_at(stack->frames, i);
        if (!rk_frame_is_users(stack, next)) {
            continue;
        }
        count++;
        if (next->locals) {
            RkFrameVariables entry = {rank, later, *next};
            entry.frame.repeats = entry.frame.period = 0;
            g_array_append_val(variables, entry);
            count += !next->inlined;
        }
    }
}
