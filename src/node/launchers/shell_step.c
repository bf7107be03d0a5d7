#include "node/launchers/shell_step.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/slurm.h"

#include <string.h>

typedef struct {
    bool has_launcher, has_program, has_mpi;
} Contents;

static Contents look_under(RkProcess *root)
{
    Contents contents = {0};
    g_autoptr(GPtrArray) subtree = rk_process_list_subtree(root);
    RK_FOREACH (RkProcess, process, subtree) {
        if (rk_program_is_command(process->stat.name) && rk_process_is_launcher(process)) {
            contents.has_launcher |= !rk_process_runs_agent(process);
        } else if (process->stat.state != 'Z' && !rk_process_is_wrapper(process)) {
            contents.has_program = true;
            contents.has_mpi = contents.has_mpi || rk_process_has_mpi(process);
        }
    }
    return contents;
}

static RkStepUse judge_shell(Contents contents)
{
    return contents.has_program && !contents.has_launcher ? RK_STEP_SHELL_WITH_PROGRAM
                                                          : RK_STEP_SHELL;
}

RkStepUse rk_shell_step_use(RkProcess *shell)
{
    return judge_shell(look_under(shell));
}

static bool is_interactive_shell(RkProcess *root)
{
    GBytes *environment = rk_process_environment(root);
    const char *step = rk_slurm_step_name(rk_environment_get(environment, "SLURM_STEP_ID"));
    return rk_program_is_shell(rk_process_program(root)) &&
           (rk_environment_get(environment, "SLURM_PTY_PORT") ||
            step == rk_text_intern("interactive"));
}

static RkStepUse judge_task(RkProcess *root, bool is_only_task)
{
    // A program that is one of several tasks is a rank, whatever it starts.
    if (!is_only_task && !rk_process_is_wrapper(root)) {
        return RK_STEP_JOB;
    }
    Contents contents = look_under(root);
    if (contents.has_mpi && !is_only_task) {
        return RK_STEP_JOB;
    }
    return is_interactive_shell(root) || (contents.has_launcher && !contents.has_mpi)
               ? judge_shell(contents)
               : RK_STEP_JOB;
}

RkStepUse rk_group_step_use(const RkRankGroup *group)
{
    RkStepUse use = group->identity.launcher->is_remote ? RK_STEP_SHELL : RK_STEP_JOB;
    for (size_t i = 0; i < group->roots->len && use != RK_STEP_JOB; i++) {
        RkStepUse task = judge_task(group->roots->pdata[i], group->identity.size <= 1);
        use = MIN(use, task);
    }
    return use;
}

bool rk_launcher_starts_shell(const RkProcess *launcher)
{
    g_autofree char *line = g_str_equal(launcher->stat.name, "srun") && !launcher->is_locked
                                ? rk_proc_command_line(launcher->pid)
                                : NULL;
    g_auto(GStrv) words = g_strsplit(line ? line : "", " ", -1);
    const char *last = NULL;
    for (char **word = words; *word; word++) {
        last = **word && **word != '-' ? *word : last;
    }
    return last && g_strv_contains((const char **)words, "--pty") &&
           rk_program_is_shell(rk_text_basename(last));
}
