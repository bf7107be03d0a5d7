#include "front_end/render/window_phrases.h"

#include "common/base/text.h"

#include <inttypes.h>

const char *rk_phrase_lock_target(int32_t target)
{
    return target == RK_ANY ? "all ranks" : rk_text_intern_printf("rank %d", target);
}

char *rk_phrase_window_target(const RkMpiWait *wait, const char *awaited)
{
    const RkMpiOperation *op = wait->op;
    if (op->unready) {
        return g_strdup_printf("for its own MPI_Pready (%s to rank %d, tag %d, %s)", op->call,
                               op->peer, op->tag, wait->comm_name);
    }
    if (op->kind == RK_OP_LOCK && wait->held_lock) {
        return g_strdup_printf("for %s to unlock (target: %s, %s)", awaited,
                               rk_phrase_lock_target(op->peer), wait->comm_name);
    }
    if (op->kind == RK_OP_LOCK) {
        return g_strdup_printf("for %s to answer (%s)",
                               op->peer == RK_ANY ? "its targets" : rk_phrase_lock_target(op->peer),
                               wait->comm_name);
    }
    if (op->kind != RK_OP_ACCESS && op->kind != RK_OP_EXPOSURE) {
        return NULL;
    }
    const char *lack = wait->match == RK_MATCH_FOUND ? ""
                       : op->kind == RK_OP_ACCESS    ? " to post"
                                                     : " to complete";
    return g_strdup_printf("for rank %d%s (epoch %" PRId64 " on %s)", op->peer, lack, op->number,
                           wait->comm_name);
}
