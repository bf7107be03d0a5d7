#include "common/base/error.h"
#include "faces/cli/command.h"
#include "front_end/run/run.h"
#include "front_end/watch/launch.h"

static int run_wrap(const RkCommand *command, char **argv, GError **error)
{
    g_auto(GStrv) program = rk_command_parse(command, argv, (const GOptionEntry *[]){NULL}, error);
    bool ok = program && (program[0] || rk_fail(error, RK_ERROR_USAGE,
                                                "give the program: rankle wrap ./app ARGUMENTS"));
    return ok ? rk_launch_wrapped(program, error) : RK_EXIT_OWN_FAILURE;
}

const RkCommand rk_command_wrap = {
    .name = "wrap",
    .arguments = "PROGRAM [ARGUMENT...]",
    .summary = "Make a static program known to `rankle run` before it starts",
    .description = "As in: rankle run -- mpirun -n 4 rankle wrap ./app\n"
                   "Outside `rankle run` it just runs the program.\n",
    .run = run_wrap,
    .takes_launch = true,
};
