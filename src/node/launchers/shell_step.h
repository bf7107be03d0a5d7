/* shell_step.h: tells the scheduler's steps that only hold a shell from those that run a job. */
#pragma once

#include "common/protocol/job_messages.h"
#include "node/launchers/rank_groups.h"

/** Tells whether @group is a job, or a shell such as that of `srun --pty bash`. */
RkStepUse rk_group_step_use(const RkRankGroup *group);

/** Tells what the batch script or interactive shell @shell is doing. */
RkStepUse rk_shell_step_use(RkProcess *shell);

/** Tests whether the process @launcher is an srun that has only started an interactive shell. */
bool rk_launcher_starts_shell(const RkProcess *launcher);
