#include "common/base/error.h"
#include "common/base/shortage.h"
#include "faces/cli/command.h"
#include "node/agent/agent.h"
#include "node/transport/bootstrap.h"
#include "node/transport/local_agent.h"
#include "node/transport/node_proxy.h"

#include <unistd.h>

static bool dial(const char *source, const char *name, GError **error)
{
    RkTicket ticket = {0};
    bool has_file = !g_str_equal(source, "-") && access(source, F_OK) == 0;
    return (has_file ? rk_ticket_load(source, &ticket, error)
                     : rk_ticket_read(STDIN_FILENO, g_get_monotonic_time() + G_TIME_SPAN_MINUTE,
                                      &ticket, error)) &&
           rk_node_proxy_serve(
               &ticket, &(RkNodeProxyOptions){name ? name : g_getenv("SLURMD_NODENAME")}, error);
}

static int run_agent(const RkCommand *command, char **argv, GError **error)
{
    // A local agent's errors go to the front end. If that fails, nobody would read a message.
    if (!argv[1]) {
        rk_shortage_set_last_resort(rk_local_agent_exit_for_shortage, NULL);
        // A job that has used up its processes must still be watched. No library starts any here.
        rk_shortage_tolerate(RK_SHORTAGE_PROCESSES);
        return rk_agent_serve(RK_AGENT_FD, NULL) ? RK_EXIT_DONE : RK_EXIT_UNABLE;
    }
    g_autofree char *source = NULL, *name = NULL, *address = NULL;
    const GOptionEntry entries[] = {
        {"dial", 0, 0, G_OPTION_ARG_FILENAME, &source, "The file with the key; else it is on stdin",
         "FILE"},
        {"as", 0, 0, G_OPTION_ARG_FILENAME, &name, "What the front end calls this host", "NAME"},
        {"join", 0, 0, G_OPTION_ARG_FILENAME, &address,
         "Go into the background, and serve this run", "ADDRESS"},
        {NULL},
    };
    g_auto(GStrv) rest =
        rk_command_parse(command, argv, (const GOptionEntry *[]){entries, NULL}, error);
    bool ok = rest && (source || rk_fail(error, RK_ERROR_USAGE, "--dial is missing")) &&
              (address ? rk_bootstrap_agent(source, address, error) : dial(source, name, error));
    g_prefix_error(error, "%s: ", g_get_host_name());
    return ok ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_agent = {
    .name = "agent",
    .arguments = "",
    .description = "Rankle starts this itself, on each host of a job.\n",
    .run = run_agent,
};
