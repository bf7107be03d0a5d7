#include "node/launchers/starter.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"

#include <stdint.h>
#include <string.h>

const RkStarter rk_starter_slurm = {
    "srun --jobid={job} --overlap --nodelist={hosts} --nodes={count} --ntasks={count} "
    "--ntasks-per-node=1 --mem=0 --mpi=none --cpu-bind=none --chdir=/ --job-name=rankle "
    "--no-kill --kill-on-bad-exit=0 --wait=0 --quiet",
    .is_fragile = true,
};

const RkStarter rk_starter_ssh = {
    "ssh -T -x -o BatchMode=yes -o LogLevel=ERROR {host}",
    .has_shell = true,
};

RkStarter rk_starter_choose(const RkStarter *usual)
{
    const char *command = g_getenv("RANKLE_AGENT_COMMAND");
    return command && *command ? (RkStarter){command, .needs_file = true} : *usual;
}

bool rk_starter_is_per_host(const RkStarter *starter)
{
    return strstr(starter->command, "{host}") != NULL;
}

char **rk_starter_make_command(const RkStarter *starter, const char *job, const GPtrArray *hosts,
                               char **agent, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(starter->command, NULL, &words, error)) {
        g_prefix_error(error, "RANKLE_AGENT_COMMAND: ");
        return NULL;
    }
    if (!job && strstr(starter->command, "{job}")) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "RANKLE_AGENT_COMMAND has {job}, so give --job");
        return NULL;
    }
    g_autofree char *list = rk_host_list_format(hosts, SIZE_MAX);
    g_autofree char *count = g_strdup_printf("%u", hosts->len);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    for (char **word = words; *word; word++) {
        g_autoptr(GString) text = g_string_new(*word);
        g_string_replace(text, "{host}", hosts->pdata[0], 0);
        g_string_replace(text, "{hosts}", list, 0);
        g_string_replace(text, "{count}", count, 0);
        g_string_replace(text, "{job}", job ? job : "", 0);
        g_strv_builder_add(command, text->str);
    }
    for (char **word = agent; *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        g_strv_builder_add(command, starter->has_shell ? quoted : *word);
    }
    return g_strv_builder_end(command);
}

bool rk_starter_tells_of_dead_host(const char *words)
{
    // These are ssh's and srun's own words.
    return g_regex_match_simple("No route to host|timed out|is unreachable|Host is down|"
                                "Communication connection failure",
                                words, 0, 0);
}

char *rk_starter_remote_path(void)
{
    const char *path = g_getenv("RANKLE_REMOTE_PATH");
    return path && *path ? g_strdup(path) : g_file_read_link("/proc/self/exe", NULL);
}
