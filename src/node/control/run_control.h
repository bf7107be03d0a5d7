/* run_control.h: resumes and interrupts inferiors. Lists are of RkInferior. */
#pragma once

#include "node/backend/pool.h"
#include "node/backend/run_ops.h"

/** Resumes the stopped @inferiors. Those that cannot be resumed say why. */
void rk_run_control_resume(const GPtrArray *inferiors, const RkResume *request, RkAnswers *answers);

/** Stops @inferior, whose thread @tid is about to end the job, and waits for that. */
void rk_run_control_halt_for_abort(RkInferior *inferior, pid_t tid, RkAbortCause cause);

/** Stops all threads of @inferiors, and waits a few seconds for that. No state changes. */
static inline void rk_inferiors_pause(const GPtrArray *inferiors)
{
    if (inferiors->len > 0) {
        ((RkInferior *)inferiors->pdata[0])->backend->run->pause(inferiors);
    }
}
