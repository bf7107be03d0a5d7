#include "node/control/other_threads.h"

#include "common/base/rank_set.h"
#include "common/base/scoped.h"
#include "node/backend/run_ops.h"

// A thread that began after the interruption has not been asked to stop.
#define INTERRUPT_AGAIN_US (250 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RkRankSet *ids; // Of the threads that still ran when the last wait ended. NULL at first.
} Stuck;

static void stuck_clear(void *stuck)
{
    g_clear_pointer(&((Stuck *)stuck)->ids, rk_rank_set_free);
}

static bool awaits_thread(const RkInferior *inferior, const Stuck *stuck)
{
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (thread->is_running && !(stuck->ids && rk_rank_set_contains(stuck->ids, thread->id))) {
            return inferior->state == RK_STOPPED;
        }
    }
    return false;
}

void rk_other_threads_await(RkInferior *inferior, int64_t deadline_us)
{
    static const RkInferiorPart part = {sizeof(Stuck), stuck_clear};
    Stuck *stuck = rk_inferior_part(inferior, &part);
    int64_t again_us = g_get_monotonic_time() + INTERRUPT_AGAIN_US;
    while (awaits_thread(inferior, stuck) && g_get_monotonic_time() < deadline_us) {
        if (g_get_monotonic_time() >= again_us) {
            inferior->backend->run->interrupt(inferior);
            again_us = g_get_monotonic_time() + INTERRUPT_AGAIN_US;
        }
        inferior->backend->run->await_events(inferior, MIN(again_us, deadline_us));
    }
    stuck_clear(stuck);
    stuck->ids = rk_rank_set_new();
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (thread->is_running) {
            rk_rank_set_add(stuck->ids, thread->id);
        }
    }
}
