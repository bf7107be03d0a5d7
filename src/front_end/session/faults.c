#include "front_end/session/faults.h"

bool rk_stop_reason_is_fault(RkStopReason reason)
{
    return reason == RK_STOP_SIGNAL || reason == RK_STOP_ABORT || reason == RK_STOP_FAILURE ||
           reason == RK_STOP_UNCAUGHT || reason == RK_STOP_FATAL_SIGNAL ||
           reason == RK_STOP_GPU_FAULT || reason == RK_STOP_DIVERGENCE;
}

bool rk_answer_is_fault(const RkAnswer *answer)
{
    const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
    if (change && change->stop) {
        return rk_stop_reason_is_fault(change->stop->reason);
    }
    const RkEnd *end = change ? change->end : NULL;
    return end &&
           (end->reason == RK_END_SIGNAL || (end->reason == RK_END_EXITED && end->status != 0));
}
