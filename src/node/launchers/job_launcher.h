/* job_launcher.h: which process launched a job: the user's LAUNCH itself, or a step of a script. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "node/launchers/process_tree.h"

/** Returns the launcher of the rank that began as the process @root, which has an identity. */
RkJobLauncher rk_job_launcher_find(RkProcess *root);

/** Tests whether @launcher is the process @pid. @is_here says that this host has found it. */
bool rk_job_launcher_is(const RkJobLauncher *launcher, bool is_here, pid_t pid);

/** Tests whether the process @pid is a command that starts ranks, and no script of a like name. */
bool rk_process_is_launch_command(pid_t pid);
