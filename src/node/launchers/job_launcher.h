/* job_launcher.h: which process launched a job: the user's LAUNCH itself, or a step of a script. */
#pragma once

#include "common/model/json_fields.h"
#include "node/launchers/process_tree.h"

/** What one host can tell of a job's launcher. */
typedef struct {
    /* The command, such as mpirun, if the ranks descend from it on this host; else 0. Of a serial
     * program, the program. */
    int32_t pid;
    uint32_t port; /* The TCP port on which the command listens, if the ranks know it; else 0. */
    /* Without a pid or port: the patterns of the command's name; or NULL. Interned. */
    const char *commands;
    bool exits_with_one; /* As in RkLauncher. */
} RkJobLauncher;

extern const RkField rk_job_launcher_fields[];

/** Returns the launcher of the rank that began as the process @root, which has an identity. */
RkJobLauncher rk_job_launcher_find(RkProcess *root);

/** Tests whether @launcher is the process @pid. @is_here says that this host has found it. */
bool rk_job_launcher_is(const RkJobLauncher *launcher, bool is_here, pid_t pid);

/** Tests whether the process @pid is a command that starts ranks, and no script of a like name. */
bool rk_process_is_launch_command(pid_t pid);
