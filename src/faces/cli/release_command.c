#include "common/base/error.h"
#include "faces/cli/command.h"
#include "faces/cli/where.h"
#include "front_end/stacks/stacks.h"

static int run_release(const RkCommand *command, char **argv, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    g_auto(RkJobLocationOptions) where = {0};
    rk_where_options_init(&where);
    g_auto(GStrv) targets =
        rk_command_parse(command, argv, (const GOptionEntry *[]){where.entries, NULL}, error);
    bool ok = targets && rk_where_options_check(&where, targets, error);
    for (size_t i = 0; ok && targets[i]; i++) {
        ok = rk_stacks_add_target(request, targets[i], NULL) && request->cores->len == 0;
        ok = ok || rk_fail(error, RK_ERROR_USAGE, "'%s' is not a process id", targets[i]);
    }
    RkProgress progress = rk_progress_line_use(&(RkProgressLine){0});
    return ok && rk_stacks_release(request, &where.where, progress, error) ? RK_EXIT_DONE
                                                                           : RK_EXIT_UNABLE;
}

const RkCommand rk_command_release = {
    .name = "release",
    .arguments = "[PID...]",
    .summary = "Have `rankle run` let a job go, so that another debugger can attach",
    .description = "PID is that of the run, the launcher or a rank. With none, it is your one\n"
                   "running job. The job goes on, and is no longer watched.\n",
    .run = run_release,
};
