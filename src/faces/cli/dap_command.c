#include "common/base/error.h"
#include "common/base/streams.h"
#include "faces/cli/command.h"
#include "faces/dap/server.h"

#include <unistd.h>

static int run_dap(const RkCommand *command, char **argv, GError **error)
{
    g_auto(GStrv) rest = rk_command_parse(command, argv, (const GOptionEntry *[]){NULL}, error);
    rk_reserve_streams();
    bool ok = rest &&
              ((!rest[0] && !isatty(STDIN_FILENO)) ||
               rk_fail(error, RK_ERROR_USAGE,
                       "an editor starts `rankle dap`, with no arguments; in a terminal, use "
                       "`rankle debug`")) &&
              rk_dap_serve(error);
    return ok ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_dap = {
    .name = "dap",
    .arguments = "",
    .summary = "Serve an editor, such as VS Code or Neovim, by the Debug Adapter Protocol",
    .description = "The editor names the job in its launch or attach request.\n",
    .run = run_dap,
};
