#include "support/shell.h"

#include <string.h>
#include <sys/wait.h>

int shell_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

void output_free(Output *output)
{
    g_free(output->out);
    g_free(output->err);
    g_free(output);
}

static Output *run_command(const char *command)
{
    // Only against hangs. Four ranks under Valgrind can take minutes beside other tests.
    const char *argv[] = {"timeout", "-k", "5", "300", "bash", "-c", command, NULL};
    Output *output = g_new0(Output, 1);
    g_autoptr(GError) error = NULL;
    int status;
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output->out,
                 &output->err, &status, &error);
    g_assert_no_error(error);
    output->status = shell_status(status);
    return output;
}

Output *shell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = g_strdup_vprintf(format, args);
    va_end(args);
    return run_command(command);
}

char *shell_output(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(Output) output = run_command(command);
    if (output->status != 0) {
        g_error("status %d from: %s\n%s%s", output->status, command, output->out, output->err);
    }
    return g_steal_pointer(&output->out);
}

gint64 test_deadline_us(void)
{
    return g_get_monotonic_time() + 60 * G_TIME_SPAN_SECOND;
}

void check_contains(const char *where, const char *text, const char *part, bool wanted)
{
    if (!text || (strstr(text, part) != NULL) != wanted) {
        g_error("%s: expected %s'%s' in:\n%s", where, wanted ? "" : "no ", part, text);
    }
}

void check_matches(const char *where, const char *text, const char *regex)
{
    if (!text || !g_regex_match_simple(regex, text, G_REGEX_MULTILINE, 0)) {
        g_error("%s: expected a match of /%s/ in:\n%s", where, regex, text);
    }
}

char *jq(const char *file, const char *filter)
{
    g_autofree char *quoted = g_shell_quote(filter);
    return g_strchomp(shell_output("jq -rc %s %s", quoted, file));
}

void check_jq(const char *where, const char *file, const char *filter, const char *expected)
{
    g_autofree char *found = jq(file, filter);
    if (!g_str_equal(found, expected)) {
        g_error("%s: expected '%s' and not '%s' from %s on:\n%s", where, expected, found, filter,
                shell_output("\"$RANKLE\" show %s", file));
    }
}
