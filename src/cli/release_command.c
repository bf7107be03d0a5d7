#include "base/error.h"
#include "cli/command.h"
#include "session/stacks.h"

static int run_release(const RkCommand *command, char **argv, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    g_auto(GStrv) targets = rk_command_parse(command, argv, (const GOptionEntry *[]){NULL}, error);
    bool ok = targets != NULL;
    for (size_t i = 0; ok && targets[i]; i++) {
        ok = rk_stacks_add_target(request, targets[i], NULL) && request->cores->len == 0;
        ok = ok || rk_fail(error, RK_ERROR_USAGE, "'%s' is not a process id", targets[i]);
    }
    return ok && rk_stacks_release(request, error) ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_release = {
    .name = "release",
    .arguments = "[PID...]",
    .summary = "Have `rankle run` let a job go, so that another debugger can attach",
    .description = "PID is that of the run, the launcher or a rank. With none, it is your one\n"
                   "running job on this host. The job goes on, and is no longer watched.\n",
    .run = run_release,
};
