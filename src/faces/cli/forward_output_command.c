#include "faces/cli/command.h"
#include "front_end/session/output_forwarder.h"

static int run_forward_output(const RkCommand *command G_GNUC_UNUSED, char **argv, GError **error)
{
    return rk_output_forwarder_run(argv + 1, error) ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_forward_output = {
    .name = "forward-output",
    .arguments = "",
    .run = run_forward_output,
};
