#include "common/base/error.h"
#include "faces/cli/command.h"
#include "front_end/replay/replayed_process.h"

static int run_replay_rank(const RkCommand *command G_GNUC_UNUSED, char **argv, GError **error)
{
    if (g_strv_length(argv) == 4) {
        rk_replayed_process_become(argv[1], argv[2], argv[3], error);
    } else {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "this is for `rankle replay` to run");
    }
    return RK_EXIT_UNABLE;
}

const RkCommand rk_command_replay_rank = {.name = "replay-rank", .run = run_replay_rank};
