#include "support/shell.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/wait.h>

void output_free(Output *output)
{
    g_free(output->out);
    g_free(output->err);
    g_free(output);
}

void suite_init(int *argc, char ***argv)
{
    g_test_init(argc, argv, NULL);
    g_autofree char *scratch = g_dir_make_tmp("rankle-test-XXXXXX", NULL);
    g_assert_nonnull(scratch);
    // Some tests run commands as another user.
    g_assert_no_errno(g_chmod(scratch, 0755));
    g_assert_no_errno(g_chdir(scratch));

    const char *const settings[][2] = {
        {"SCRATCH", scratch},
        {"RANKLE", RK_TEST_BUILD_DIR "/rankle"},
        {"BUILD", RK_TEST_BUILD_DIR},
        {"TESTS", RK_TEST_SOURCE_DIR},
        {"FIXTURES", RK_TEST_SOURCE_DIR "/fixtures"},
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_orte_tmpdir_base", scratch},
        {"OMPI_MCA_btl_vader_backing_directory", scratch},
        {"OMPI_MCA_btl", "self,vader"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_setenv(settings[i][0], settings[i][1], true);
    }
    g_unsetenv("DEBUGINFOD_URLS");
    g_unsetenv("NO_COLOR");
    g_unsetenv("COLUMNS");
}

int suite_run(void)
{
    int status = g_test_run();
    shell_ok("rm -rf \"$SCRATCH\"");
    return status;
}

static Output *run_command(const char *command)
{
    const char *argv[] = {"timeout", "-k", "5", "120", "bash", "-c", command, NULL};
    Output *output = g_new0(Output, 1);
    g_autoptr(GError) error = NULL;
    int status;
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output->out,
                 &output->err, &status, &error);
    g_assert_no_error(error);
    output->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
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
