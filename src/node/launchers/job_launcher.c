#include "node/launchers/job_launcher.h"

#include "common/base/text.h"
#include "node/target/tcp.h"

#include <stdlib.h>

// Intel's launchers are shell scripts with these names. A user's mpirun_all.sh is none.
#define LAUNCHER_SCRIPTS "mpirun mpiexec"

static bool is_command(RkProcess *process)
{
    return rk_program_is_command(process->stat.name) && rk_process_is_launcher(process) &&
           (!rk_program_is_shell(rk_process_program(process)) ||
            rk_text_matches(process->stat.name, LAUNCHER_SCRIPTS));
}

bool rk_process_is_launch_command(pid_t pid)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(pid);
    RkProcess *process = rk_process_tree_find(tree, pid);
    return process && is_command(process);
}

static RkProcess *find_command(const RkProcess *root, const RkLauncher *kind)
{
    RkProcess *above = root->parent;
    // A launcher without daemons is the ranks' parent, whatever its name, as with `python -m
    // torch.distributed.run`.
    if (above && kind->commands && !kind->daemons && !rk_process_is_wrapper(above)) {
        return above;
    }
    while (above && rk_text_matches(above->stat.name, kind->daemons)) {
        above = above->parent;
    }
    if (!above || !is_command(above)) {
        return NULL;
    }
    RkProcess *script = above->parent;
    return script && rk_text_matches(script->stat.name, LAUNCHER_SCRIPTS) ? script : above;
}

RkJobLauncher rk_job_launcher_find(RkProcess *root)
{
    const RkLauncher *kind = rk_process_own_identity(root)->launcher;
    RkJobLauncher launcher = {.ended_status = kind->ended_status};
    if (kind->is_remote) {
        // The name proves nothing here, since `srun` and `flux` also start scripts that have steps.
        const char *port =
            kind->port ? rk_environment_get(rk_process_environment(root), kind->port) : NULL;
        launcher.port = port ? strtoul(port, NULL, 10) : 0;
    } else {
        const RkProcess *command = find_command(root, kind);
        launcher.pid = command ? command->pid : 0;
        launcher.commands = rk_text_intern(kind->daemons ? kind->commands : NULL);
    }
    return launcher;
}

bool rk_job_launcher_is(const RkJobLauncher *launcher, bool is_here, pid_t pid)
{
    if (launcher->pid) {
        return is_here && launcher->pid == pid;
    }
    if (launcher->port) {
        return rk_tcp_has_port(pid, launcher->port);
    }
    RkProcStat stat;
    return rk_proc_stat(pid, &stat) && rk_text_matches(stat.name, launcher->commands) &&
           rk_process_is_launch_command(pid);
}
