#include "node/launchers/rank_choice.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"

RkProcess *rk_rank_choice_find_root(RkRankChoice choice, RkProcess *process)
{
    RkProcess *root = rk_process_find_rank_root(process);
    return root && !rk_process_is_within(choice.front_end, root) ? root : NULL;
}

bool rk_rank_choice_may_be_rank(RkRankChoice choice, RkProcess *process)
{
    return choice.program ? rk_process_is_named(process, choice.program)
                          : !rk_process_is_wrapper(process);
}

bool rk_rank_choice_is_users_program(RkRankChoice choice, RkProcess *process)
{
    if (!rk_rank_choice_may_be_rank(choice, process)) {
        return false;
    }
    bool is_launch = choice.front_end && process->parent == choice.front_end;
    g_autofree char *executable = rk_proc_read_link(process->pid, "exe");
    return choice.program || is_launch || process == rk_rank_choice_find_root(choice, process) ||
           !rk_path_is_system_program(executable) ||
           rk_program_is_python(rk_process_program(process)) || rk_process_has_mpi(process);
}

bool rk_rank_choice_is_users_executable(RkRankChoice choice, const char *path, bool calls_mpi)
{
    const char *name = rk_text_basename(path);
    return choice.program
               ? g_str_equal(name, rk_text_basename(choice.program))
               : !rk_program_is_wrapper(name) && (calls_mpi || !rk_path_is_system_program(path));
}

bool rk_process_is_python_launcher(const RkProcess *process)
{
    g_autofree char *line = rk_proc_command_line(process->pid);
    return line && g_regex_match_simple("[ /](torchrun|torch\\.distributed\\.(run|launch)) ", line,
                                        G_REGEX_RAW, 0);
}
