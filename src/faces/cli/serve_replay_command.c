#include "common/base/error.h"
#include "faces/cli/command.h"
#include "node/reverse/stub.h"

static int run_serve_replay(const RkCommand *command G_GNUC_UNUSED, char **argv, GError **error)
{
    guint64 pid;
    bool ok =
        g_ascii_string_to_unsigned(argv[1] ? argv[1] : "", 10, 1, G_MAXINT, &pid, NULL)
            ? rk_stub_serve((pid_t)pid, error)
            : rk_fail(error, RK_ERROR_USAGE, "serve-replay is only for `rankle replay` to run");
    return ok ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_serve_replay = {
    .name = "serve-replay",
    .arguments = "PID",
    .run = run_serve_replay,
};
