#include "faces/cli/where.h"

#include "common/base/error.h"
#include "common/base/host_list.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIRST_SHOW_US (700 * G_TIME_SPAN_MILLISECOND)
#define NEXT_SHOW_US (100 * G_TIME_SPAN_MILLISECOND)
#define CLEAR_LINE "\r\033[K"

void rk_where_options_init(RkJobLocationOptions *options)
{
    *options = (RkJobLocationOptions){
        .entries = {
            {"job", 0, 0, G_OPTION_ARG_FILENAME, &options->where.job,
             "A Slurm job, or one step of it", "ID[.STEP]"},
            {"hosts", 0, 0, G_OPTION_ARG_FILENAME, &options->hosts,
             "Go there by ssh: node[01-16], or the path of a host file", "LIST"},
        }};
}

void rk_where_options_clear(RkJobLocationOptions *options)
{
    g_free(options->where.job);
    g_clear_pointer(&options->where.hosts, g_ptr_array_unref);
    g_free(options->hosts);
}

bool rk_where_options_check(RkJobLocationOptions *options, char **targets, GError **error)
{
    const char *hosts = options->hosts;
    if ((hosts || options->where.job) && targets[0]) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "'%s' is on this host, so leave out either that or --job and --hosts",
                       targets[0]);
    }
    if (!hosts) {
        return true;
    }
    bool is_file = strchr(hosts, '/') || g_file_test(hosts, G_FILE_TEST_IS_REGULAR);
    options->where.hosts =
        is_file ? rk_host_list_read_file(hosts, error) : rk_host_list_parse(hosts, error);
    g_prefix_error(error, "--hosts: ");
    return options->where.hosts != NULL;
}

static void show_progress(uint32_t answered, uint32_t asked, void *data)
{
    RkProgressLine *line = data;
    int64_t now_us = g_get_monotonic_time();
    if (answered == asked) {
        (void)fputs(line->is_shown ? CLEAR_LINE : "", stderr);
        *line = (RkProgressLine){0};
    } else if (!line->show_at_us) {
        line->show_at_us = now_us + FIRST_SHOW_US;
    } else if (now_us >= line->show_at_us) {
        (void)fprintf(stderr, CLEAR_LINE "%u of %u node%s answered", answered, asked,
                      asked == 1 ? "" : "s");
        *line = (RkProgressLine){now_us + NEXT_SHOW_US, true};
    }
}

RkProgress rk_progress_line_use(RkProgressLine *line)
{
    bool is_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (RkProgress){is_terminal ? show_progress : NULL, line};
}
